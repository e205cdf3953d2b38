"""The search of `tune`: its verdicts, its files, resuming, and Slurm."""

import csv
import json
import shutil
import signal
import subprocess
import time

import pytest
from tests import slurm
from benchmarks.harness import PYTHON, ROOT, run
from tests.tune.tune_programs import PRODUCT, assert_same, command, tune, write

STENCIL = """\
  for (k = 0; k < 5; k++)
    for (i = 1; i < n; i++)
      for (j = 1; j < m; j++) a[i][j] = 0.3 * (a[i - 1][j] + a[i][j - 1] + a[i + 1][j]);"""

# A compiler that first changes the generated loops.
SPOILER = """\
import os, sys
for name in (word for word in sys.argv if word.endswith(".source")):
    head, mark, tail = open(name).read().partition("Rescheduled by")
    if mark:
        open(name, "w").write(head + mark + tail.replace(%r, %r, 1))
os.execvp("clang-19", ["clang-19", *sys.argv[1:]])
"""


def spoiling(folder, old, new):
    (folder / "cc.py").write_text(SPOILER % (old, new))
    return ["--cc", f"{PYTHON} {folder / 'cc.py'}"]


def test_the_result_has_its_keys_baselines_files_and_plot(tmp_path):
    source = write(tmp_path, PRODUCT)
    flags = ["--baseline", "-mllvm -polly", "--plot", tmp_path / "plot.svg", "--always"]
    tuned = tune(tmp_path, source, "--evaluations", 14, *flags)
    assert_same(source, tuned)
    assert tuned.json["schema"] == 1 and tuned.json["evaluations"] == 14 and tuned.json["validated"]
    assert tuned.json["baseline_seconds"] == tuned.region["original"]["median"]
    assert tuned.json["best_seconds"] == tuned.region["best"]["median"]
    assert tuned.region["sizes"] == {"n": 21, "m": 24}
    assert "441 finite values of 441 on random data" in tuned.region["validation"]
    assert [x["name"] for x in tuned.region["baselines"]] == ["-mllvm -polly"]
    assert "<svg" in (tmp_path / "plot.svg").read_text()
    (folder,) = [path.parent for path in tmp_path.glob("state/*/runs")]
    assert len(list(folder.glob("schedules/*.jscop"))) == 14
    generation = json.loads((folder / "generation-1.json").read_text())
    rows = list(csv.DictReader((folder / "generation-1.csv").open(), delimiter="\t"))
    assert len(rows) == len(generation["schedules"]) == 6 + 4
    assert rows[0]["schedule"] == generation["schedules"][0]["schedule"]["schedule"]
    assert (
        float(rows[0]["t0par"]) == generation["schedules"][0]["evalResult"]["executionTimesPar"][0]
    )


def test_the_original_is_kept_if_nothing_is_faster(tmp_path):
    source = write(tmp_path, PRODUCT)
    spoiler = spoiling(tmp_path, "*/", "*/ extern int usleep(unsigned); usleep(300000);")
    tuned = tune(tmp_path, source, "--evaluations", 2, *spoiler)
    assert tuned.statuses == ["slow", "slow"] and "The original is kept" in tuned.text
    assert tuned.file.read_bytes() == source.read_bytes()
    assert tuned.json["best_seconds"] == tuned.json["baseline_seconds"]


def test_a_wrong_result_is_caught_in_its_last_bit(tmp_path):
    source = write(tmp_path, STENCIL)
    spoiler = spoiling(tmp_path, "0.3 *", "0.30000000000000004 *")
    tuned = tune(tmp_path, source, "--evaluations", 1, "--always", *spoiler)
    assert tuned.statuses == ["wrong"] and tuned.file.read_bytes() == source.read_bytes()


def test_a_wrong_schedule_is_caught_and_a_right_one_is_imported(tmp_path):
    source = write(tmp_path, STENCIL)
    tune(tmp_path, source, "--evaluations", 1)
    jscop = json.loads(next(tmp_path.glob("state/*/schedules/0.jscop")).read_text())
    file = tmp_path / "mine.jscop"
    jscop["statements"][0]["schedule"] = "{ S0[k, i, j] -> [i, k, j] }"
    file.write_text(json.dumps(jscop))
    done = run(*command(tmp_path, source, "--import", file), check=False)
    assert done.returncode == 1 and "mine.jscop: its schedule is not legal: S0" in done.stderr
    jscop["statements"][0]["schedule"] = "{ S0[k, i, j] -> [k, i + j, j] }"
    file.write_text(json.dumps(jscop))
    tuned = tune(tmp_path, source, "--import", file, "--always", "--evaluations", 1)
    assert tuned.region["trials"][0]["origin"] == "imported" and "i + j" in tuned.region["loops"][0]
    assert_same(source, tuned)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_search_times_nothing_twice(tmp_path, how):
    source = write(tmp_path, PRODUCT)
    flags = ["--evaluations", 14, "--always"]

    def measured():
        return {path: path.stat().st_mtime_ns for path in tmp_path.glob("state/*/runs/*.json")}

    with subprocess.Popen([str(word) for word in command(tmp_path, source, *flags)]) as first:
        while len(measured()) < 6:
            assert first.poll() is None
            time.sleep(0.002)
        first.send_signal(how)
    before = measured()
    assert first.returncode == -how and not (tmp_path / "tuned.c").exists()
    resumed = tune(tmp_path, source, *flags)
    after = measured()
    assert before.items() < after.items() and resumed.json["evaluations"] == 14
    again = tune(tmp_path, source, *flags)
    assert measured() == after and again.region["recalled"] == 14
    assert again.region["trials"] == resumed.region["trials"]


def test_other_sizes_are_measured_anew_and_a_failing_program_is_quoted(tmp_path):
    source = write(tmp_path, PRODUCT)
    text = source.read_text().replace("argc > 1 ? atoi(argv[1]) : 21;", 'atoi(getenv("SIZE"));')
    source.write_text(
        text.replace("unsigned state", 'if (!n) puts("no size"), exit(4); unsigned state')
    )
    for size in (8, 30):
        tuned = tune(tmp_path, source, "--evaluations", 1, env={"SIZE": str(size)})
        assert tuned.region["sizes"]["n"] == size and tuned.region["recalled"] == 0
    done = run(*command(tmp_path, source), env={"SIZE": "0"}, check=False)
    assert done.returncode == 1 and "exit status 4" in done.stderr and "no size" in done.stderr


def test_other_data_or_another_environment_is_measured_anew(tmp_path):
    reads = '__attribute__((constructor)) static void f(void) { fgetc(fopen("data", "r")); }'
    source = write(tmp_path, PRODUCT, before=reads)

    def recalled(data, **variables):
        (tmp_path / "data").write_text(data)
        tuned = tune(tmp_path, source, "--evaluations", 1, cwd=tmp_path, env=variables)
        return tuned.region["recalled"]

    assert [recalled("a"), recalled("b"), recalled("a"), recalled("a", MODE="x")] == [0, 0, 1, 0]


def test_a_state_folder_never_takes_other_files(tmp_path):
    (tmp_path / "state/build").mkdir(parents=True)
    done = run(*command(tmp_path, write(tmp_path, PRODUCT)), check=False)
    assert "not from a search" in done.stderr and (tmp_path / "state/build").exists()


def test_a_search_of_version_1_resumes(tmp_path):
    fixture = ROOT / "tests/fixtures/tune-state-v1"
    shutil.copytree(fixture, tmp_path, dirs_exist_ok=True)
    (generation,) = tmp_path.glob("state/*/generation-0.json")
    stored = json.loads(generation.read_text())["schedules"]
    flags = ["--properties", tmp_path / "search.properties", "--evaluations", len(stored)]
    tuned = tune(tmp_path, tmp_path / "product.jscop", *flags, "--import", generation)
    assert tuned.region["recalled"] == len(stored) == 3
    seconds = [entry["evalResult"]["executionTimesPar"] for entry in stored]
    assert [trial["seconds"] for trial in tuned.region["trials"]] == seconds


def test_slurm_runs_every_measurement(tmp_path):
    log = tmp_path / "jobs"
    (tmp_path / "note").write_text(f'echo $SLURM_JOB_ID >> {log}; exec "$@"')
    source = write(tmp_path, PRODUCT)
    with slurm.cluster() as variables:
        launcher = f"srun -n1 sh {tmp_path / 'note'}"
        flags = ["--launcher", launcher, "--jobs", 2, "--always", "--evaluations", 4]
        tuned = tune(tmp_path, source, *flags, env=variables)
    jobs = [int(line) for line in log.read_text().split()]
    assert len(set(jobs)) == len(jobs) == len(list(tmp_path.glob("state/*/runs/*.json")))
    assert tuned.statuses == ["timed"] * 4
    assert_same(source, tuned)
