"""`perfcast roofline`: its options, its conduct and the forms of its result."""

import json
import re
from xml.etree import ElementTree

import pytest
from benchmarks.harness import PERFCAST, run
from tests.cpuside.roofline.roofline_programs import build_mvm

FIGURES = ("ops", "span", "issue_span", "max_occupancy")
SANDY_BRIDGE = {
    "execution-units-latency": "3,5,22,1,1,1,0,4,4,12,30,100",
    "execution-units-throughput": "1,1,0.22,1,1,1,-1,8,8,32,32,8",
    "execution-units-parallel-issue": "1,1,1,1,1,2,-1,2,1,1,1,1",
    "mem-access-granularity": "8,8,8,64,64,64",
    "memory-word-size": "8",
    "cache-line-size": "64",
    "l1-cache-size": "32768",
    "l2-cache-size": "262144",
    "llc-cache-size": "20971520",
    "instruction-fetch-bandwidth": "4",
    "reservation-station-size": "54",
    "reorder-buffer-size": "168",
    "load-buffer-size": "64",
    "store-buffer-size": "36",
    "line-fill-buffer-size": "10",
    "register-file-size": "0",
    "function": "mvm",
}
SWITCHES = "constraint-ports constraint-ports-x86 constraint-agus x86-memory-model".split()


@pytest.fixture(scope="module")
def mvm(tmp_path_factory):
    return build_mvm(tmp_path_factory.mktemp("roofline"))


def roofline(mvm, *flags, args=(), check=True):
    return run(PERFCAST, "roofline", *flags, "--", mvm, *args, check=check)


def result(mvm, *flags, args=()):
    path = mvm.parent / "result.json"
    roofline(mvm, "--json", path, *flags, args=args)
    return json.loads(path.read_text())


def test_it_gives_the_published_table(mvm):
    found = result(mvm, "--function", "mvm", "-m", "ideal")
    table = {name: [row[key] for key in FIGURES] for name, row in found["resources"].items()}
    assert {name: row for name, row in table.items() if any(row)} == {
        "FP_ADDER": [10000, 100, 100, 100],
        "FP_MULTIPLIER": [10000, 1, 1, 10000],
        "L1_STORE_CHANNEL": [100, 1, 1, 100],
        "MEM_LOAD_CHANNEL": [20100, 1, 1, 20100],
    }
    assert {"FP_DIVIDER", "REGISTER_CHANNEL", "L3", "RS", "ROB", "LB", "SB", "LFB"} < set(table)
    totals = [found[key] for key in ("schema", "flops", "memory_ops", "cycles", "data_set_lines")]
    assert totals == [1, 20000, 20200, 103, 10200]
    assert round(found["flops_per_cycle"], 3) == 194.175
    assert [found["groups"]["computation"], found["groups"]["memory"]] == [101, 2]
    assert found["bottleneck"] == "FP_ADDER latency"
    assert found["pairs"]["resource_resource"]["FP_ADDER"]["FP_MULTIPLIER"]["span"] == 101
    assert found["resources"]["FP_ADDER"]["bounds"]["issue"] == 200
    assert found["lines"][0]["line"] == 9 and found["notes"] == []
    assert sum(line["cycles"] for line in found["lines"]) == 103


def test_the_text_is_one_screen_on_stderr(mvm):
    done = roofline(mvm, "--function", "mvm", "-m", "ideal")
    assert done.stdout == "100\n" and len(done.stderr.splitlines()) <= 24
    for words in ("194.175 flops a cycle", "FP_ADDER latency", "mvm.c:9", "1 call, from cold"):
        assert words in done.stderr
    brief = roofline(mvm, "-function", "mvm", "-m", "ideal", "-report-only-performance").stderr
    assert "194.175" in brief and "Bottleneck" not in brief


def test_the_full_text_has_every_section_within_100_columns(mvm):
    text = roofline(mvm, "--function", "mvm", "-m", "ideal", "--full").stderr
    assert re.search(r"FP_ADDER +10,000 +100 +100 +100 +100\n", text)
    text = roofline(mvm, "-m", "sandybridge,zen3", "--full", "--sensitivity").stderr
    titles = """Reuse distances|Resources|Buffers|Ports|Groups|Resource with resource
        |Issue with stall|Resource with stall|Stall with stall|Group with group|Bottlenecks
        |Time breakdown|Totals|Cycles by source line"""
    for title in titles.split("|"):
        assert len(re.findall(f"^{title.strip()}", text, re.MULTILINE)) == 2
    assert max(map(len, text.splitlines())) <= 100


def test_the_derived_figures_follow_their_definitions(mvm):
    found = result(mvm, "--function", "mvm", "-m", "sandybridge")
    resources = found["resources"]
    memory = resources["MEM_LOAD_CHANNEL"]
    assert memory["bytes"] == 64 * found["data_set_lines"]
    assert memory["breakdown"]["minimum"] == memory["bytes"] // 8
    assert sum(memory["breakdown"].values()) == memory["stall_span"]
    for first, row in found["pairs"]["resource_stall"].items():
        for second, pair in row.items():
            spans = resources[first]["span"], resources[second]["span"]
            assert pair["span"] == round(sum(spans) - pair["overlap"] * min(spans))
    assert found["pairs"]["resource_stall"]
    assert found["bounds"][0]["flops_per_cycle"] >= found["flops_per_cycle"]


@pytest.mark.parametrize(
    "typed",
    [
        lambda name, value: [f"-{name}={value}"],
        lambda name, value: [f"-{name}", value],
        lambda name, value: [f"-{name}={part}" for part in value.split(",")],  # from ={a,b}
    ],
    ids=["equals", "apart", "repeated"],
)
def test_erms_options_turn_the_ideal_machine_into_its_sandy_bridge(mvm, typed):
    words = [word for option in SANDY_BRIDGE.items() for word in typed(*option)]
    words += [f"-{SWITCHES[0]}"] + [f"-{name}=1" for name in SWITCHES[1:]] + ["-warm-cache=0"]
    found = result(mvm, "-m", "ideal", *words)
    expected = result(mvm, "-m", "sandybridge", "--function", "mvm")
    for key in ("cycles", "resources", "port_uses", "agu_uses"):
        assert found[key] == expected[key]


def test_several_machines_give_results_and_sensitivities_are_ranked(mvm):
    flags = "--function", "mvm", "-m", "ideal,sandybridge"
    ideal, real = result(mvm, *flags, "--sensitivity")["results"]
    assert [ideal["machine"]["name"], ideal["cycles"]] == ["ideal", 103]
    speed_ups = [one["speed_up"] for one in real["sensitivities"]]
    assert speed_ups == sorted(speed_ups, reverse=True) and speed_ups[0] > 1.1


def test_a_warm_cache_needs_two_calls(mvm):
    flags = "--function", "mvm", "-m", "sandybridge"
    done = roofline(mvm, *flags, "--warm", check=False)
    assert done.returncode == 1 and "called only once" in done.stderr
    warm = result(mvm, *flags, "-warm-cache", args=[2])
    assert [warm["calls"], warm["warm"], warm["flops"]] == [1, True, 20000]
    assert warm["resources"]["MEM_LOAD_CHANNEL"]["ops"] == 0


def test_what_the_model_leaves_out_is_declared(mvm):
    found = result(mvm, "--function", "toss", "-m", "skylake")
    assert [(call["callee"], call["count"]) for call in found["opaque_calls"]] == [("rand", 4000)]
    assert [branch["line"] for branch in found["irregular_branches"]] == [15]
    text = roofline(mvm, "--function", "toss", "-m", "skylake").stderr
    assert "rand (4,000 calls at mvm.c:15)" in text and "too irregular" in text


def test_the_apps_status_and_arguments_are_its_own(mvm):
    done = roofline(mvm, "-m", "ideal", args=[1, 7, "-function", "nothing"], check=False)
    assert [done.returncode, done.stdout] == [7, "100\n"] and "main on ideal" in done.stderr
    assert roofline(mvm.parent / "absent", "-m", "ideal", check=False).returncode == 127
    done = run(PERFCAST, "roofline", mvm, "1", "-function", "mvm", check=False)
    assert [done.returncode, done.stdout] == [2, ""] and "then --" in done.stderr


@pytest.mark.parametrize(
    "flags, cause",
    [
        ("-m a100", "GPU"),
        ("--set gpu.L1.size=16K", "only a CPU"),
        ("--plot plot.pdf", "plot.pdf"),
        ("--json /absent/result.json", "/absent"),
        ("-reorder-buffer-size=many", "reorder-buffer-size"),
        ("-reorder-bufer-size=1", "reorder-bufer-size"),
        ("--full -report-only-performance", "contradict"),
    ],
)
def test_a_mistake_is_caught_before_the_app_runs(mvm, flags, cause):
    done = roofline(mvm, *flags.split(), check=False)
    assert done.returncode != 0 and done.stdout == "" and cause in done.stderr


def test_the_help_lists_erms_options():
    text = run(PERFCAST, "roofline", "--help").stdout
    assert all(f"-{name}" in text for name in [*SANDY_BRIDGE, *SWITCHES])


def test_the_plot_has_only_the_bounds_that_were_used(mvm, tmp_path):
    plot = tmp_path / "plot.svg"
    found = result(mvm, "--function", "mvm", "-m", "sandybridge", "--plot", plot)
    bounds = {bound["name"]: bound["flops_per_cycle"] for bound in found["bounds"]}
    assert bounds["FP_ADDER peak"] == 2 and not any("FP_DIVIDER" in name for name in bounds)
    assert bounds["MEM_LOAD_CHANNEL peak"] == 20000 / (8 * found["data_set_lines"])
    text = " ".join(ElementTree.parse(plot).getroot().itertext())
    assert "Extended roofline of mvm" in text and f"sandybridge: {found['bottleneck']}" in text
    roofline(mvm, "--function", "toss", "-m", "ideal", "--plot", tmp_path / "none.png")
    assert (tmp_path / "none.png").read_bytes().startswith(b"\x89PNG")
