"""Host code in every form of the report. The page's tests are in test_page.py."""

import csv
import json
import os
import re
from pathlib import Path

import pytest
from benchmarks.harness import EXAMPLE, PERFCAST, record, result, run
from tests.cpuside.cache.report_programs import LINES, MIXED, RANKS, SWEEPS, THREADS, N, build

SMALL = ["--cache", "L1=4K,4,64", "--cache", "L2=1M,8,64"]
MPIRUN = """mpirun --oversubscribe --allow-run-as-root --mca btl self,vader
            --mca oob_tcp_if_include lo --mca pml ob1 --mca mpi_yield_when_idle 1""".split()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("host")


@pytest.fixture(scope="module")
def sweeps(folder):
    return record(folder, [build(folder, "sweeps", SWEEPS)])


@pytest.fixture(scope="module")
def mixed(folder):
    return record(folder, [build(folder, "mixed", MIXED, "-lOpenCL")])


def report(*words, **more):
    return run(PERFCAST, "report", *words, **more)


def misses(counts, level="L1"):
    return counts["levels"][level]["read_misses"] + counts["levels"][level]["write_misses"]


def test_json_sums_by_line_object_and_function(sweeps):
    document = result("report", sweeps, *SMALL)
    host = document["host"]
    assert document["launches"] == [] and document["machine"] == host["machine"]
    assert (host["loads"], host["stores"]) == (N * N, N * N)
    walk, fill = host["sites"]
    assert (fill["line"], walk["line"]) == (LINES["fill"], LINES["walk"])
    assert "grid[j * N + i]" in walk["source"]
    # Along the rows each line misses once. A column is 128 lines, and L1 holds 64.
    assert (misses(fill), misses(walk)) == (N * N * 8 // 64, N * N)
    assert misses(host, "L2") == host["levels"]["L2"]["cold"] == N * N * 8 // 64
    assert host["dram"]["read_bytes"] == N * N * 8
    [grid] = host["objects"]
    assert (grid["name"], grid["line"], grid["bytes"]) == ("grid", LINES["allocate"], N * N * 8)
    assert [function["name"] for function in host["functions"]] == ["by_columns", "main"]
    assert [thread["loads"] for thread in host["threads"]] == [N * N]
    assert LINES["untraced"] in [entry["line"] for entry in host["untraced"]]
    assert "processes" not in host and host["rank"] is None


def test_the_text_has_no_gpu_and_needs_no_driver(sweeps, tmp_path):
    text = report(sweeps, *SMALL, env={"OCL_ICD_VENDORS": str(tmp_path)}).stdout
    assert not re.search("a100|launch|work-item", text)
    assert max(map(len, text.splitlines())) <= 100
    parts = ["L1 misses", f"sweeps.c:{LINES['walk']}  ", f"sweeps.c:{LINES['fill']}  ", "object"]
    places = [text.index(part) for part in [*parts, "Not traced"]]
    assert places == sorted(places)
    assert re.search(rf"sweeps.c:(\d+, )*{LINES['untraced']}\b", text[places[-1] :])


def test_several_cpus_give_results(sweeps):
    results = result("report", sweeps, "-m", "skylake,zen3", "--set", "L2.prefetch=stride")
    assert [one["machine"]["name"] for one in results["results"]] == ["skylake", "zen3"]
    assert all(one["host"]["levels"]["L2"]["prefetches"] > 0 for one in results["results"])


def test_a_machine_of_the_wrong_kind_is_refused(sweeps, tmp_path):
    kernels = record(tmp_path, [EXAMPLE, "transpose", 32])
    for words, message in [
        (["report", sweeps, "-m", "v100"], "-m v100 is a GPU, but"),
        (["report", sweeps, "--set", "gpu.sms=1"], "--set gpu.sms=1 changes a GPU, but"),
        (["report", sweeps, "--set", "sms=1"], "sms: unknown key"),
        (["report", kernels, "-m", "v100,zen3"], "holds no host code; build the app with"),
        (["replay", sweeps, "-m", "zen3"], "replay runs only kernels"),
        (["machines", "zen3", "--set", "gpu.sms=1"], "no GPU is named"),
        (["record", "--as", "zen3", "--", "true"], "zen3 is a CPU, and a GPU is needed"),
        (["run", "--set", "L2.prefetch=x", "--", "echo", "ran"], "is not one of none, next-line"),
    ]:
        done = run(PERFCAST, *words, check=False, cwd=tmp_path)
        assert (done.returncode, done.stdout) == (2, "") and message in done.stderr, words


def test_host_is_what_linux_describes_and_loads_back(tmp_path):
    sizes = {}
    for cache in Path("/sys/devices/system/cpu/cpu0/cache").glob("index*"):
        if (cache / "type").read_text() != "Instruction\n":
            level, size = [(cache / name).read_text().strip("K\n") for name in ("level", "size")]
            sizes[f"L{level}"] = int(size) * 1024
    (tmp_path / "mine.toml").write_text(run(PERFCAST, "machines", "host", "--toml").stdout)
    [mine] = result("machines", tmp_path / "mine.toml")["machines"]
    assert {name: level["size"] for name, level in mine["levels"].items()} == sizes
    assert re.search(r"^zen3 .* 32 MiB$", run(PERFCAST, "machines").stdout, re.M)


def test_kernels_and_host_code_give_one_report(mixed):
    document = result("report", mixed)
    [launch] = document["launches"]
    assert (launch["status"], launch["global"]["stores"]) == ("verified", 1024)
    filled = next(site for site in document["host"]["sites"] if "data[i] = i" in site["source"])
    assert filled["stores"] == 1024
    assert (document["machine"]["name"], document["host"]["machine"]["name"]) == ("a100", "host")
    text = report(mixed, "-m", "v100,gtx480,zen3").stdout
    assert (text.count("Launch 1: twice"), text.count("Host code:")) == (2, 1)


@pytest.mark.parametrize(
    "flags, changed",
    [
        (["--set", "L2.policy=fifo"], ("fifo", "lru")),
        (["--set", "L2.policy=fifo", "-m", "zen3"], ("lru", "fifo")),
        (["--set", "L2.policy=fifo", "-m", "v100,zen3"], ("fifo", "lru")),
        (["--set", "cpu.L2.policy=fifo", "--set", "L2.policy=mru"], ("mru", "fifo")),
    ],
)
def test_set_goes_to_the_kind_that_is_named_or_else_the_gpu(mixed, flags, changed):
    document = result("report", mixed, *flags)
    machines = document["machine"], document["host"]["machine"]
    assert tuple(machine["levels"]["L2"]["policy"] for machine in machines) == changed


def test_each_rank_has_a_result(folder):
    flags = run("mpicc", "--showme:compile").stdout + run("mpicc", "--showme:link").stdout
    program = build(folder, "ranks", RANKS, *flags.split())
    recording = record(folder, [*MPIRUN, "-np", 2, program])
    host = result("report", recording)["host"]
    assert [(one["rank"], one["stores"]) for one in host["processes"]] == [(0, 1000), (1, 2000)]
    assert host["stores"] == host["sites"][0]["stores"] == 3000
    assert host == result("report", recording, "-j", 1)["host"]
    assert re.search(r"rank 0 +1,000 .*\n +rank 1 +2,000 ", report(recording).stdout)


def test_threads_have_rows_and_false_sharing_fails_the_gate(folder):
    recording = record(folder, [build(folder, "threads", THREADS, "-pthread")])
    done = report(recording, "--fail-on", "false-sharing", check=False)
    assert done.returncode == 3 and "failed: host: false-sharing: " in done.stderr
    assert re.search(r"thread 1 +200,000 .*\n +thread 2 +200,000 ", done.stdout)
    assert re.search(r"1\. \S*threads.c:\d+: false-sharing: ", done.stdout)


def test_a_gate_needs_something_to_check(sweeps, folder):
    assert "the gate passed" in report(sweeps, "--fail-on", "false-sharing").stderr
    idle = record(
        folder, [build(folder, "idle", "int main(int n, char **a) { return n > 1 && *a; }")]
    )
    for recording, rule in [(idle, "all"), (sweeps, "uncoalesced")]:
        assert report(recording, "--fail-on", rule, check=False).returncode == 3


def test_diff_sees_the_interchange(sweeps, folder, tmp_path):
    fixed = record(folder, [build(folder, "fixed", SWEEPS.replace("j * N + i", "i * N + j"))])
    slow, fast, other = [tmp_path / f"{name}.json" for name in ("slow", "fast", "other")]
    report(sweeps, *SMALL, "--json", slow)
    report(fixed, *SMALL, "--json", fast)
    report(fixed, "-m", "zen3", "--json", other)
    text = run(PERFCAST, "diff", slow, fast, "--fail-on", "l1-misses=0%").stdout
    assert re.search(rf"l1-misses +{N * N // 8 + N * N:,} +{N * N // 4:,} ", text)
    for before, after in [(fast, slow), (slow, other)]:
        done = run(PERFCAST, "diff", before, after, "--fail-on", "l1-misses=5%", check=False)
        assert done.returncode == 3
    assert "different settings" in done.stderr


def test_csv_has_a_row_for_each_access_and_untraced_line(sweeps, mixed):
    rows = list(csv.DictReader(report(sweeps, *SMALL, "--csv", "-").stdout.splitlines()))
    [walk] = [row for row in rows if row["operation"] == "load"]
    assert (walk["buffer"], walk["function"]) == ("grid", "by_columns")
    assert walk["accesses"] == walk["L1_read_misses"] == str(N * N)
    assert str(LINES["untraced"]) in [row["line"] for row in rows if row["status"] == "untraced"]
    header, *rows = csv.reader(report(mixed, "--csv", "-").stdout.splitlines())
    assert {len(row) for row in rows} == {len(header)}
    assert {row[header.index("kernel")] for row in rows} == {"twice", "host"}


def test_callgrind_annotates_the_users_file(sweeps, mixed, folder):
    report(sweeps, *SMALL, "--callgrind", "host.out", cwd=folder)
    done = run("callgrind_annotate", "--auto=no", "host.out", "sweeps.c", cwd=folder)
    assert re.search(rf"^ *{N * N:,} .*grid\[j \* N \+ i\]", done.stdout, re.M) and not done.stderr
    report(mixed, "--callgrind", "both.out", cwd=folder)
    text = run("callgrind_annotate", "both.out", cwd=folder).stdout
    assert re.search(r"^ *1,024 .*data\[i\] = i", text, re.M)
    assert re.search(r"^ *2,048 .*get_global_id", text, re.M)


def test_the_plot_is_the_miss_rate_curve(sweeps, mixed, tmp_path):
    for words, curve in [([sweeps], True), ([mixed], False), ([mixed, "-m", "zen3"], True)]:
        report(*words, "--plot", tmp_path / "plot.svg")
        assert ("Miss rate against cache size" in (tmp_path / "plot.svg").read_text()) == curve


def test_a_din_trace_has_every_form(tmp_path):
    trace = tmp_path / "lines.din"
    trace.write_text("".join(f"0 {64 * (i % 100):x}\n" for i in range(1000)) + "1 0\n")
    forms = ["--html", "p.html", "--csv", "t.csv", "--callgrind", "c.out", "--plot", "p.png"]
    done = report(trace, "-m", "zen3", "--json", "-", *forms, cwd=tmp_path)
    host = json.loads(done.stdout)["host"]
    assert (host["loads"], host["stores"], misses(host)) == (1000, 1, 100)
    assert all(os.path.getsize(tmp_path / name) > 0 for name in forms[1::2])
    piped = report("/dev/stdin", "-m", "zen3", "--json", "-", input=trace.read_text())
    assert json.loads(piped.stdout)["host"]["levels"] == host["levels"]
