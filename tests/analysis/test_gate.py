"""`perfcast diff`, and the gates on metrics and on rules."""

import copy
import json
import shutil

import pytest
from benchmarks.harness import EXAMPLE, PERFCAST, ROOT, Buffer, Launch, app, record, result, run

FIXTURES = ROOT / "tests/fixtures"
SOURCE = """\
kernel void gather(global const int* in, global int* out) {
  out[get_global_id(0)] = in[get_global_id(0) * STRIDE];
}
kernel void fill(global int* out) { out[get_global_id(0)] = 1; }
"""
ITEMS = 1024
SECTORS = ITEMS * 4 // 32  # of one packed access by every work-item


def recording(folder, stride, inputs):
    launches = [
        Launch("gather", [ITEMS], [64], [Buffer(inputs, "int32"), Buffer(ITEMS, "int32")]),
        Launch("fill", [ITEMS], [64], [Buffer(ITEMS, "int32")]),
    ]
    return record(folder, app(folder, SOURCE, launches, f"-DSTRIDE={stride}"))


@pytest.fixture(scope="module")
def packed(tmp_path_factory):
    return recording(tmp_path_factory.mktemp("packed"), 1, ITEMS)


@pytest.fixture(scope="module")
def overrun(tmp_path_factory):
    """Its last work-item reads just past the buffer."""
    return recording(tmp_path_factory.mktemp("overrun"), 1, ITEMS - 1)


@pytest.fixture(scope="module")
def base(packed):
    return result("report", packed)


@pytest.fixture
def edited(base):
    return copy.deepcopy(base)


@pytest.fixture
def diff(tmp_path):
    def compare(before, after, *flags):
        for name, content in (("a.json", before), ("b.json", after)):
            data = content if isinstance(content, bytes) else json.dumps(content).encode()
            (tmp_path / name).write_bytes(data)
        return run(PERFCAST, "diff", "a.json", "b.json", *flags, check=False, cwd=tmp_path)

    return compare


@pytest.fixture
def gate(diff):
    """The (kernel, check) of what failed, and the problems of whole documents."""

    def judge(before, after, limit="sectors=5%", *flags):
        done = diff(before, after, "--fail-on", limit, "--json", "-", *flags)
        verdict = json.loads(done.stdout)["gate"]
        failed = [(x["kernel"], x["check"]) for x in verdict["failures"] if not x["waived"]]
        assert done.returncode == (3 if failed or verdict["problems"] else 0)
        return failed + verdict["problems"]

    return judge


def test_a_stride_fails_the_gate_and_its_cure_passes(base, diff, gate, tmp_path):
    strided = result("report", recording(tmp_path, 8, 8 * ITEMS))
    done = diff(base, strided, "--fail-on", "sectors=5%")
    assert done.returncode == 3
    # Each load now has a sector of its own.
    assert f"gather (launch 1): sectors: 256 to {ITEMS + SECTORS:,} (+350.0%" in done.stderr
    assert ["sectors", "256", "1,152", "+350.0%"] in [x.split() for x in done.stdout.split("\n")]
    assert "No change: fill" in done.stdout
    assert gate(base, strided, "global.store_sectors=0%,requests=0%") == []
    assert gate(base, strided, "wasted=1000%") == [("gather", "wasted")]  # from zero
    assert gate(strided, base) == []
    assert gate(strided, base, "sectors=-5%") == [("gather", "sectors")]
    plain = diff(base, strided, "--json", "-")
    document = json.loads(plain.stdout)
    assert (plain.returncode, document["schema"]) == (0, 1)
    assert document["launches"][0]["metrics"]["global.load_sectors"] == {
        "before": SECTORS,
        "after": ITEMS,
        "change": 7,
    }


@pytest.mark.parametrize("after, passes", [(129, True), (130, False)])
def test_the_limit_itself_passes(edited, gate, after, passes):
    edited["launches"][0]["global"]["load_sectors"] = 100
    before = copy.deepcopy(edited)
    edited["launches"][0]["global"]["load_sectors"] = after
    assert (gate(before, edited, "global.load_sectors=29%") == []) == passes


def test_the_text_leads_with_the_largest_change(base, edited, diff):
    edited["launches"][0]["global"]["load_sectors"] += 1
    edited["launches"][1]["global"]["store_sectors"] *= 2
    before = copy.deepcopy(base)
    advice = {"file": "k.cl", "line": 2, "message": "word \x1b[2J " * 30}
    before["launches"][0]["advice"] = [{**advice, "rule": x} for x in ("misaligned", "local-reuse")]
    edited["launches"][0]["advice"] = [
        {**advice, "rule": x, "line": 9} for x in ("local-reuse", "uncoalesced")
    ]
    text = diff(before, edited).stdout
    assert text.index("fill") < text.index("gather")
    assert "appeared: uncoalesced at k.cl:9" in text and "went away: misaligned at k.cl:2" in text
    assert "local-reuse" not in text and "\x1b" not in text
    assert max(map(len, text.split("\n"))) <= 100


def test_launches_are_matched_by_kernel_and_range(base, edited, gate):
    gather, fill = edited["launches"]
    larger = {**copy.deepcopy(gather), "global_size": [2 * ITEMS]}
    larger["global"]["load_sectors"] *= 2

    def of(*launches):
        return {**base, "launches": launches}

    assert gate(of(gather, larger, fill), of(fill, larger, gather)) == []
    assert gate(of(gather, fill), of({**gather, "local_size": [128]}, fill)) == []
    assert gate(of(gather, gather), of(gather)) == [("gather", "vanished")]
    assert gate(of(gather), of(gather, fill)) == [("fill", "new")]
    assert gate(of(gather), of(gather, fill), "sectors=5%", "--waive", "fill:new") == []
    assert gate(of(larger), of(gather)) == [("gather", "range")]
    assert gate(of(gather), of(larger), "sectors=5%", "--waive", "gather:range") == [
        ("gather", "sectors")
    ]
    assert gate(of(), of()) == ["a.json has no launches", "b.json has no launches"]


def test_more_launches_than_were_recorded(base, edited, gate):
    next(x for x in edited["launch_totals"] if x["kernel"] == "fill")["launches"] = 50
    assert gate(base, edited, "launches=0%") == [("fill", "launches")]


def test_skipped_and_differing_launches_fail(base, edited, gate):
    edited["launches"][0]["status"] = "differs"
    assert gate(base, edited) == [("gather", "differs")]
    assert gate(edited, base) == []
    assert gate(base, edited, "sectors=5%", "--waive", "gather:differs") == []
    kept = ("kernel", "global_size", "local_size")
    edited["launches"][0] = {"status": "skipped", **{x: base["launches"][0][x] for x in kept}}
    for pair in (base, edited), (edited, base), (edited, edited):
        assert gate(*pair) == [("gather", "skipped")]


@pytest.mark.parametrize(
    "flags, said",
    [
        (["-m", "gtx480"], "machine: a100 in a.json, gtx480 in b.json"),
        (["--order", "seq"], "order: gpu in a.json, seq in b.json"),
        (["--set", "L1.size=64K"], "--set L1.size=64K in b.json"),
    ],
)
def test_results_that_were_not_made_alike(flags, said, diff):
    trace = FIXTURES / "recording-v1"
    before, after = result("report", trace), result("report", trace, *flags)
    assert said in " ".join(diff(before, after).stdout.split())
    done = diff(before, after, "--fail-on", "loads=1000%")
    assert done.returncode == 3 and said in done.stderr


def test_a_sample_is_only_compared_with_its_like(diff, gate, tmp_path):
    # More work-groups than the machine holds at once, or all of them would be simulated.
    large = record(tmp_path, [EXAMPLE, "transpose", "512"], "-k", "naive")
    whole = result("report", large, "-m", "gtx480")
    sample = result("report", large, "-m", "gtx480", "--sample", "25%")
    assert "100% of the work-groups were simulated before" in diff(whole, sample).stdout
    assert ("transpose_naive", "sampling") in gate(whole, sample)
    assert gate(sample, sample) == [("transpose_naive", "skipped")]  # its outputs are unchecked
    alike = diff(sample, sample, "--fail-on", "sectors=5%", "--waive", "transpose_naive:skipped")
    assert "b.json is estimated" in alike.stderr
    assert "leaves out kernels that the app ran: transpose_tiled" in alike.stderr
    assert alike.returncode == 0


def test_machines_are_matched_by_name(packed, base, diff, gate):
    both = result("report", packed, "-m", "a100,gtx480")
    turned = {"schema": 1, "results": copy.deepcopy(both["results"][::-1])}
    assert gate(both, turned, "time-bound=0%") == []
    assert gate(both, base) == ["the machine gtx480 is only in a.json"]
    turned["results"][0]["launches"][1]["global"]["store_sectors"] *= 2
    assert "fill (launch 2) on gtx480" in diff(both, turned, "--fail-on", "sectors=5%").stderr


def test_a_missing_metric_fails(packed, gate):
    counted = result("replay", packed, "--count")
    assert gate(counted, counted, "loads=0%") == []
    for metric in "sectors", "levels.L2.read_misses":
        assert gate(counted, counted, f"{metric}=5%") == [("gather", metric), ("fill", metric)]


def test_host_code_is_one_more_entry(base, gate):
    def with_host(misses):
        levels = {"L1": {"read_misses": misses, "write_misses": 0}, "L3": {"read_misses": misses}}
        return {"schema": 1, "host": {"loads": 99, "stores": 0, "levels": levels, "advice": []}}

    few, many = with_host(10), with_host(20)
    assert gate(few, many, "loads=0%") == []
    for metric in "l1-misses", "levels.L3.read_misses":
        assert gate(few, many, f"{metric}=5%") == [("host", metric)]
    assert gate(few, many) == ["host code has no metric sectors"]
    assert gate({**base, **few}, {**base, **many}) == []
    assert gate({**base, **few}, base) == [("host", "vanished")]


def test_host_code_that_was_not_traced_fails(gate):
    def leaving_out(*reasons):
        untraced = [{"reason": x} for x in reasons]
        return {"schema": 1, "host": {"loads": 99, "stores": 0, "untraced": untraced}}

    partial, parsing = leaving_out("a bit-field"), leaving_out("inside strtol")
    assert gate(partial, partial, "loads=0%") == [("host", "untraced")]
    assert gate(partial, partial, "loads=0%", "--waive", "host:untraced") == []
    assert gate(parsing, parsing, "loads=0%") == []
    sorting = leaving_out("inside strtol", "inside qsort")
    assert gate(parsing, sorting, "loads=0%") == [("host", "untraced")]


def test_a_gate_looks_for_races_in_every_work_group(tmp_path):
    source = """kernel void race(global int* out) {
      local int slots[32];
      slots[get_group_id(0) == 40 ? 0 : get_local_id(0)] = get_local_id(0);
      barrier(CLK_LOCAL_MEM_FENCE);
      out[get_global_id(0)] = slots[0] < 0;
    }"""
    launch = Launch("race", [64 * 32], [32], [Buffer(64 * 32, "int32")])
    racy = record(tmp_path, app(tmp_path, source, [launch]))
    done = run(PERFCAST, "report", racy, "--fail-on", "local-race", check=False)
    assert done.returncode == 3 and "race (launch 1): local-race" in done.stderr


def test_waivers(base, edited, diff, gate):
    edited["launches"][0]["global"]["load_sectors"] *= 2
    waivers = ["--waive", "gather:sectors", "--waive", "gahter", "--waive", "fill:dram"]
    done = diff(base, edited, "--fail-on", "sectors=5%", *waivers)
    assert done.returncode == 0 and "waived: gather (launch 1): sectors" in done.stderr
    assert "gahter matches nothing" in done.stderr and "fill:dram matches nothing" in done.stderr
    assert gate(base, edited, "sectors=5%", "--waive", "gather:dram") == [("gather", "sectors")]
    assert gate(base, edited, "sectors=5%", "--waive", "gather,fill:sectors") == [
        "nothing was checked, as everything is waived"
    ]


@pytest.mark.parametrize(
    "flags, said",
    [
        (["--fail-on", "sector=5%"], "l1-misses"),
        (["--fail-on", "global.load_sector=5%"], "global.load_sectors"),
        (["--fail-on", ""], "empty value"),
        (["--fail-on", "sectors"], "sectors=5%"),
        (["--fail-on", "sectors=5"], "sectors=5%"),
        (["--fail-on", "sectors=nan%"], "sectors=5%"),
        (["--fail-on", "sectors=5%", "--waive", "fill:sector"], "no metric"),
        (["--waive", "fill"], "add --fail-on"),
        (["--json", "./a.json"], "would overwrite"),
    ],
)
def test_wrong_calls(base, diff, flags, said):
    done = diff(base, base, *flags)
    assert done.returncode == 2 and said in done.stderr


def test_files_as_they_are_saved(base, edited, diff):
    text = json.dumps(base, indent=2)
    saved = text.replace("\n", "\r\n").encode("utf-8-sig")
    assert diff(base, saved).stdout == diff(base, base).stdout
    edited["launches"][1]["global"]["store_sectors"] = "128"
    for content, said in [
        (text.encode("utf-16"), "UTF-8"),
        (text[:500].encode(), "cut short"),
        (b"", "empty"),
        ([], "not a perfcast result"),
        ({"schema": 1, "machines": []}, "neither launches nor host"),
        ({**base, "schema": 2}, "schema is 2"),
        ({**base, "launches": 3}, "launches should be a list"),
        (edited, "launches[1].global.store_sectors should be a number"),
    ]:
        done = diff(base, content, "--fail-on", "sectors=5%")
        assert done.returncode == 1 and done.stderr.startswith("perfcast: b.json ")
        assert said in done.stderr


def check(verb, source, *flags):
    return run(PERFCAST, verb, source, "--fail-on", "out-of-bounds", *flags, check=False)


@pytest.mark.parametrize("verb", ["report", "replay"])
def test_a_rule_fails_the_gate(verb, packed, overrun):
    assert check(verb, packed).returncode == 0
    done = check(verb, overrun, "--waive", "gather:differs")
    assert done.returncode == 3
    assert "failed: gather (launch 1): out-of-bounds: gather.cl:2" in done.stderr
    waived = check(verb, overrun, "--waive", "gather")
    assert waived.returncode == 0 and "waived: gather (launch 1): out-of-bounds" in waived.stderr


def test_a_gate_on_rules_never_passes_by_default(packed, gate, tmp_path):
    cut = tmp_path / "cut.trace"
    cut.write_bytes((FIXTURES / "transpose-v1.trace").read_bytes()[:-100])
    damaged = shutil.copytree(FIXTURES / "recording-v1", tmp_path / "damaged")
    with open(damaged / "processes/0.jsonl", "a", encoding="utf-8") as log:
        log.write('{"cut')
    for done, said in [
        (check("report", cut), "damaged"),
        (check("report", damaged), "damaged"),
        (check("report", record(tmp_path, ["true"])), "no launches"),
        (check("report", packed, "--local-size", "7"), "skipped"),
        (check("replay", packed, "--count"), "checks no rules"),
        (check("report", packed, "--waive", "gather", "--waive", "fill"), "everything is waived"),
    ]:
        assert done.returncode == 3 and said in done.stderr
    partial = result("report", cut)
    assert all("damaged" in x for x in gate(partial, partial) or [""])


def test_run_checks_the_rule_before_it_starts_the_app(tmp_path):
    command = ["--", EXAMPLE, "transpose", "64"]
    wrong = run(PERFCAST, "run", "--fail-on", "slow", *command, check=False, cwd=tmp_path)
    assert (wrong.returncode, wrong.stdout) == (2, "") and "bank-conflict" in wrong.stderr
    right = run(PERFCAST, "run", "--fail-on", "out-of-bounds", *command, cwd=tmp_path)
    assert "the gate passed" in right.stderr
    slow = run(PERFCAST, "run", "--fail-on", "all", *command, check=False, cwd=tmp_path)
    assert slow.returncode == 3 and "transpose_naive (launch 1): uncoalesced" in slow.stderr
