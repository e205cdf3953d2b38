"""The forms in which `perfcast blocks` shows a profile, and its command line."""

import json
import random
import re
import signal

import pytest
from tests.cpuside.blocks.blocks_programs import IMUL, NAME, STORE, TEXT, sampled
from benchmarks.harness import PERFCAST, run


def blocks(*words, **more):
    return run(PERFCAST, "blocks", *words, **more)


def mca_cycles(assembly, cpu):
    """By each region's rank."""
    done = run("llvm-mca-19", f"-mcpu={cpu}", "-all-views=0", "-summary-view", assembly)
    found = re.findall(r"Code Region - b(\d+)_.*?Total Cycles: +(\d+)", done.stdout, re.S)
    return {int(rank): int(cycles) / 100 for rank, cycles in found}


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    return sampled(tmp_path_factory.mktemp("blocks"))


def test_json_has_every_block_and_one_entry_for_the_rest(samples):
    result = json.loads(blocks("--input", samples, "--top", 1, "--json", "-").stdout)
    assert (result["schema"], result["samples"], result["runs"]) == (1, 100, [])
    assert [(b["function"], b["address"], b["hex"], b["weight"]) for b in result["blocks"]] == [
        ("first", TEXT, IMUL * 2 + "75f6", pytest.approx(0.4)),
        (NAME, TEXT + 11, IMUL * 2 + "c3", pytest.approx(0.25)),
        ("store", TEXT + 20, STORE + "c3", pytest.approx(0.2)),
        ("first", TEXT + 10, "c3", pytest.approx(0.05)),
        ("[unattributed]", 0, "", pytest.approx(0.1)),
    ]
    top = result["blocks"][0]
    assert top["instructions"][0].split() == ["imulq", "%rax,", "%rax"]
    assert [(one["line"], one["samples"]) for one in top["details"]] == [(4, 10), (5, 30), (6, 0)]
    assert result["functions"][0]["weight"] == pytest.approx(0.45)
    assert [part["samples"] for part in result["unattributed"]] == [10]


def test_the_text_says_what_weights_mean_and_how_sure_they_are(samples):
    text = blocks("--input", samples, "--cpu", "skylake", "--top", 2).stdout
    assert max(map(len, text.splitlines())) <= 100
    words = " ".join(text.split())
    for expected in [
        "not execution counts",
        f"50% is right within {196 * (0.25 / 100) ** 0.5:.2f} points",
        "first known.so 2 45.0%",
        "the heaviest 2 of 4, with 65.0% of the weight",
        f"1. 40.0% in first, at {TEXT:#x} of known.so source known.s:4-6 mix 1 branch, 2 integer",
        "imulq %rax, %rax 30",
        "Not attributed: 10.0%",
        "perfcast roofline --function first -- APP",
    ]:
        assert expected in words
    assert re.search(r"cycles 6\.0\d on skylake", words)  # two dependent multiplications of 3


def test_bhive_merges_equal_bodies_and_says_what_it_left_out(samples):
    done = blocks("--input", samples, "--bhive", "-")
    rows = [line.split(",") for line in done.stdout.splitlines()]
    assert [(code, float(weight)) for code, weight in rows] == [(IMUL * 2, 0.65), (STORE, 0.2)]
    assert "--bhive leaves out 15.0% of the weight" in done.stderr


def test_a_name_is_no_marker_for_llvm_mca(samples, tmp_path):
    blocks("--input", samples, "--asm", tmp_path / "out.s")
    assert list(mca_cycles(tmp_path / "out.s", "skylake")) == [1, 2, 3]


@pytest.mark.parametrize("cpu", ["skylake", "znver3"])
def test_llvm_mca_gives_our_cycles_for_gzip(tmp_path, cpu):
    data, assembly, document = tmp_path / "data", tmp_path / "out.s", tmp_path / "out.json"
    data.write_text(random.Random(1).randbytes(3_000_000).hex())
    blocks("--cpu", cpu, "--asm", assembly, "--json", document, "--", "gzip", data)
    found = json.loads(document.read_text())["blocks"]
    assert sum(block["weight"] for block in found) == pytest.approx(1)
    ours = {rank: b["cycles"] for rank, b in enumerate(found, 1) if b["cycles"] is not None}
    assert len(ours) >= 10 and mca_cycles(assembly, cpu) == pytest.approx(ours)


def test_the_plot_is_a_png(samples, tmp_path):
    blocks("--input", samples, "--plot", tmp_path / "plot.png")
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_no_samples_are_said_plainly_in_every_form(tmp_path):
    forms = ["--json=a.json", "--html=a.html", "--bhive=a.csv", "--asm=a.s", "--plot=a.svg"]
    done = blocks("-F", 1, *forms, "--", "true", cwd=tmp_path)
    assert "There are no samples" in done.stderr and "%" not in done.stderr
    result = json.loads((tmp_path / "a.json").read_text())
    assert result["samples"] == 0 and [b["weight"] for b in result["blocks"]] == [0]
    assert (tmp_path / "a.csv").read_text() == ""


def test_the_apps_output_and_end_are_its_own():
    done = blocks("--", "sh", "-c", "echo mine; exit 3", check=False)
    assert (done.stdout, done.returncode) == ("mine\n", 3) and "The app failed" in done.stderr
    assert blocks("--", "sh", "-c", "kill $$", check=False).returncode == -signal.SIGTERM
    assert blocks("--", "./no-such-app", check=False).returncode == 127


@pytest.mark.parametrize(
    "flags, message",
    [
        ("--cpu skylack", "skylack"),
        ("--plot a.gif", "a.gif"),
        ("--asm missing/a.s", "cannot write"),
        ("--json a --bhive a", "two outputs"),
        ("-F 99 --period 1000", "--period"),
        ("--event nonsense", "nonsense"),
        ("--input a", "give one of"),
    ],
)
def test_mistakes_are_caught_before_the_app_runs(tmp_path, flags, message):
    done = blocks(*flags.split(), "--", "echo", "ran", check=False, cwd=tmp_path)
    assert done.returncode != 0 and done.stdout == "" and message in done.stderr


def test_the_input_is_never_overwritten(samples):
    before = samples.read_text()
    assert blocks("--input", samples, "--bhive", samples, check=False).returncode == 2
    assert samples.read_text() == before


def test_a_large_page_drops_the_lightest_blocks_and_says_so(tmp_path):
    count, name = 6000, "long" * 500  # 12 MB of names alone
    (tmp_path / "a.s").write_text(
        f".type {name}, @function\n{name}:\n.fill {count}, 1, 0xc3\n.size {name}, {count}\n"
    )
    run("gcc", "-shared", "-nostdlib", f"-Wl,-Ttext={TEXT:#x}", "a.s", "-o", "a.so", cwd=tmp_path)
    (tmp_path / "list").write_text("".join(f"a.so {TEXT + i:#x} {i + 1}\n" for i in range(count)))
    page = blocks("--input", tmp_path / "list", "--html", "-").stdout
    left_out = int(re.search(f"leaves out the last (\\d+) of {count} blocks", page)[1])
    assert len(page) < 10_000_000
    assert f'"{TEXT + left_out:#x}"' in page and f'"{TEXT + left_out - 1:#x}"' not in page


def test_a_machine_stands_for_its_cpu_in_llvm(samples):
    by_preset = blocks("--input", samples, "-m", "zen3", "--json", "-").stdout
    assert by_preset == blocks("--input", samples, "--cpu", "znver3", "--json", "-").stdout
    assert "core.llvm" in blocks("--input", samples, "-m", "ideal", check=False).stderr
