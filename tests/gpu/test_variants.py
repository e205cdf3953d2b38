"""`--vary`: the ranking, the variants that are refused, and the forms of the result."""

import csv
import json
import shlex

import pytest
from tests.gpu.predicted import call, seconds
from benchmarks.harness import PERFCAST, Buffer, Launch, app, record, result, run

# Every STRIDE gives the same output, since it is odd and n is a power of two.
SCALE = """
#define STRIDE 1
#define BUG 0
kernel void scale(global const float* in, global float* out, int n) {
  int i = get_global_id(0) * STRIDE % n;
#if BUG == 1
#error no such thing
#elif BUG == 2
  out[i] = 3 * in[i];
#elif BUG == 3
  if (i % 2 == 0) out[i] = 2 * in[i];
#elif BUG == 4
  out[i] = 2 * in[i] + 0 * in[i + n];
#elif BUG == 5
  local float big[1 << 16];
  big[get_local_id(0) * n % 99991 % 65536] = 1;
  barrier(CLK_LOCAL_MEM_FENCE);
  out[i] = 2 * in[i] * big[0];
#elif BUG == 6
  out[i] = 2 * in[i];
  if (i == 0) out[n] = 1;
#else
  out[i] = 2 * in[i];
#endif
}
"""
CALL = "--global n --local 256 --arg n=65536 --arg in=float:n --arg out=float:n+1"
# Each work-item is meant to do WORK rows, but does only ROWS.
LONG = """
kernel void sums(global const float* in, global float* out, int n) {
  for (int row = 0; row < ROWS; ++row) {
    int i = get_global_id(0) * ROWS + row;
    float sum = 0;
    for (int k = FIRST; k < 2048; ++k) sum += in[(i + k * 32) % n];
    out[i] = sum;
  }
}
"""


@pytest.fixture(autouse=True)
def own_state(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def vary(folder, words, source=SCALE, sizes=CALL):
    done = call(folder, source, f"{sizes} {words}")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def by(name, document):
    return {x["parameters"][name]: x for x in document["variants"]}


def test_each_variant_has_the_time_that_predict_gives_it(tmp_path):
    found = vary(tmp_path, "--vary STRIDE=33,1,3")
    assert list(by("STRIDE", found)) == [1, 3, 33]
    for stride, variant in by("STRIDE", found).items():
        assert variant["seconds"] == seconds(tmp_path, SCALE, f"{CALL} -D STRIDE={stride}")
    assert found["launches"][0]["time"]["seconds"] == found["variants"][0]["seconds"]
    assert [x["checked"] for x in found["variants"]] == ["wholly", "wholly", "reference"]


def test_a_variant_that_is_wrong_or_cannot_run_is_listed_and_never_first(tmp_path):
    found = vary(tmp_path, "--vary BUG=1,0,2,3,4,5,6")
    assert found["variants"][0]["parameters"] == {"BUG": 0}
    expected = {
        1: ("not built", "no such thing"),
        2: ("differs", "number 0 of out"),
        3: ("differs", "number 1 of out is 0"),
        4: ("faulty", "out-of-bounds at line 13"),
        5: ("too large", "more local memory"),
        6: ("differs", "number 65536 of out is 1"),
    }
    for bug, (status, reason) in expected.items():
        variant = by("BUG", found)[bug]
        assert (variant["status"], variant["seconds"]) == (status, None), variant
        assert reason in variant["reason"]
    assert by("BUG", vary(tmp_path, "--vary BUG=0,3 --no-check"))[3]["status"] == "ok"


def test_a_sampled_launch_is_checked_too(tmp_path):
    (tmp_path / "list.csv").write_text("WORK,ROWS,FIRST\n1,1,0\n2,2,0\n1,1,1\n2,1,0\n")
    sizes = "--global n/WORK --local 64 --arg n=1048576 --arg in=float:n --arg out=float:n"
    found = vary(tmp_path, "--variants list.csv", LONG, sizes)["variants"]
    assert all(x["estimated"] for x in found)
    assert {tuple(x["parameters"].values()): (x["status"], x["checked"]) for x in found} == {
        (1, 1, 0): ("ok", "reference"),
        (2, 2, 0): ("ok", "partly"),
        (1, 1, 1): ("differs", "no"),
        (2, 1, 0): ("differs", "no"),
    }


def test_where_and_the_legal_local_sizes(tmp_path):
    sizes = "--global 96 --arg n=96 --arg in=float:n --arg out=float:n"
    found = vary(tmp_path, "--vary local-size", sizes=sizes)
    assert sorted(by("local-size", found)) == [32, 48, 96]
    words = "--vary local-size --vary STRIDE=1,5,7 --where 'local_size_x * STRIDE <= 160'"
    found = vary(tmp_path, words, sizes=sizes)["variants"]
    pairs = sorted((x["local_size"][0], x["parameters"]["STRIDE"]) for x in found)
    assert pairs == [(32, 1), (32, 5), (48, 1), (96, 1)]


def test_the_best_across_machines_runs_on_all(tmp_path):
    # The GTX 480 allows 1,024 work-items, and AMD's driver 256.
    found = vary(tmp_path, "-m gtx480,mi100 --vary local-size=512,32,64")
    fermi, amd = (by("local-size", x) for x in found["results"])
    assert fermi[512]["status"] == "ok" and amd[512]["status"] == "too large"
    best = min((32, 64), key=lambda x: fermi[x]["seconds"] * amd[x]["seconds"])
    assert found["best_across"]["parameters"] == {"local-size": best}


def test_a_recorded_launch_is_compared_with_the_app(tmp_path):
    launch = Launch("scale", [4096], [32], [Buffer(4096), Buffer(4097), 4096])
    recording = record(tmp_path, app(tmp_path, SCALE, [launch]))
    found = result("report", recording, "--vary", "BUG=2,0", "--vary", "local-size=64,100")
    statuses = {tuple(x["parameters"].values()): x["status"] for x in found["variants"]}
    assert statuses == {(0, 64): "ok", (2, 64): "differs", (0, 100): "failed", (2, 100): "failed"}


def test_a_recorded_launch_that_is_sampled_is_compared_with_the_app(tmp_path):
    n = 1 << 19
    launch = Launch("sums", [n], [64], [Buffer(n), Buffer(n), n])
    recording = record(tmp_path, app(tmp_path, LONG, [launch], "-DROWS=1 -DFIRST=0"))
    words = ["--vary=FIRST=0,1", "--vary=WORK=1,2", f"--global-size={n}/WORK"]
    found = result("report", recording, *words)["variants"]
    assert [(x["parameters"], x["checked"]) for x in found if x["status"] != "differs"] == [
        ({"FIRST": 0, "WORK": 1}, "partly")
    ]


def test_the_table_and_kernel_tuner_s_cache(tmp_path):
    words = "--vary BUG=0,1,2,5 --vary local-size=64,256 --csv v.csv --kernel-tuner cache.json"
    found = vary(tmp_path, words)["variants"]
    rows = list(csv.DictReader((tmp_path / "v.csv").open()))
    assert [(int(x["BUG"]), float(x["seconds"] or 0) or None) for x in rows] == [
        (x["parameters"]["BUG"], x["seconds"]) for x in found
    ]
    text = (tmp_path / "cache.json").read_text()
    cache = json.loads(text)
    assert text.endswith("}\n}") and cache["problem_size"] == [65536]
    assert cache["tune_params"] == {"BUG": [0, 1, 2, 5], "block_size_x": [64, 256]}
    assert cache["tune_params_keys"] == ["BUG", "block_size_x"]
    best = cache["cache"][f"0,{found[0]['local_size'][0]}"]
    assert best["times"] == [best["time"]] == [pytest.approx(1e3 * found[0]["seconds"])]
    failures = ["CompilationFailedConfig", "RuntimeFailedConfig", "InvalidConfig"]
    assert [cache["cache"][f"{bug},256"]["time"] for bug in (1, 2, 5)] == failures


def test_a_value_stays_text_in_the_table(tmp_path):
    vary(tmp_path, "--vary STRIDE='+1,-(-1)' --csv v.csv")
    rows = csv.DictReader((tmp_path / "v.csv").open())
    assert sorted(x["STRIDE"] for x in rows) == ["'+1", "'-(-1)"]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffSTRIDE,BUG\r\n1,0\r\n3,0\r\n",
        'STRIDE; BUG;;\n\n"1";0;;\n;;;\n3\u00a0;0',
        "sep=;\nMy variants\n;STRIDE;;BUG\n;1;;0\n;3;;0\n",
        "STRIDE\tBUG\n1\t0\nSTRIDE\tBUG\n3\t0\n1\t0\n",
    ],
)
def test_a_list_as_people_save_it(tmp_path, text):
    (tmp_path / "list.csv").write_text(text, newline="")
    found = vary(tmp_path, "--variants list.csv")["variants"]
    assert [x["parameters"] for x in found] == [{"STRIDE": x, "BUG": 0} for x in (1, 3)]


@pytest.mark.parametrize(
    "words, status, message",
    [
        ("--vary STRIDE", 2, "NAME=A,B,C"),
        ("--vary STRIDE=1,,3", 2, "empty"),
        ("--vary STRIDE=1 --vary STRIDE=3", 2, "twice"),
        ("--vary STRIDE=1,024", 2, "octal"),
        ("--vary STRIDE=1,3 --where 'STRIDE > 3'", 2, "none of the 2"),
        ("--vary STRIDE=1,3 --where 'STRIDE = 3'", 2, "'=' cannot stand there"),
        ("--vary STRIDE=1,3 --where 'TILE > 3'", 2, "TILE is not given"),
        ("--vary BUG=0,1 --where '1 / BUG'", 2, "divides by zero for BUG=0"),
        ("--where 1", 2, "need --vary"),
        ("--vary BUG=0 --fail-on all", 2, "for one variant"),
        ("--vary BUG=1", 1, "no such thing"),
        ("--vary BUG=4", 1, "no variant can be recommended"),
        ("--variants k.cl", 1, "k.cl has no header"),
        ("--vary BUG=0 --kernel-tuner k.cl", 2, "k.cl"),
    ],
)
def test_mistakes_are_named(tmp_path, words, status, message):
    done = call(tmp_path, SCALE, f"{CALL} {words}")
    assert done.returncode == status and message in done.stderr, done.stderr
    assert (tmp_path / "k.cl").read_text() == SCALE


@pytest.mark.parametrize("value", ["1 025", "1.025", "1,025", "\uff11"])
def test_a_number_that_c_would_misread_is_refused(tmp_path, value):
    (tmp_path / "list.csv").write_text(f"STRIDE;BUG\n1;0\n{value};0\n")
    done = call(tmp_path, SCALE, f"{CALL} --variants list.csv")
    assert done.returncode == 1 and "list.csv:3: C would misread" in done.stderr


def test_a_bad_local_size_in_a_list_is_named_with_its_line(tmp_path):
    (tmp_path / "list.csv").write_text("STRIDE,local-size\n1,64\n2,128.0\n")
    done = call(tmp_path, SCALE, f"{CALL} --variants list.csv")
    assert done.returncode == 2 and "list.csv:3: the local size 128.0" in done.stderr


def test_the_text_names_the_best_and_a_macro_that_nothing_uses(tmp_path):
    (tmp_path / "k.cl").write_text(SCALE)
    words = shlex.split(f"{CALL} --vary STRIDE=33,1 --vary STRIED=2 --plot v.svg")
    text = run(PERFCAST, "predict", "k.cl", *words, cwd=tmp_path).stdout
    assert text.startswith("Of 2 variants of scale, the fastest on a100 is STRIDE=1 STRIED=2,")
    assert "STRIED is varied, but" in text
    assert "against STRIDE" in (tmp_path / "v.svg").read_text()
