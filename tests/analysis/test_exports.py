"""--callgrind, --csv and --timeline, read back by callgrind_annotate and Python's own parsers."""

import csv
import io
import json
import os
import re

import pytest
from benchmarks.harness import EXAMPLE, PERFCAST, ROOT, Buffer, Launch, app, record, run

ITEMS = 64 * 64
WARPS = ITEMS // 32
TRACE = ROOT / "tests/fixtures/transpose-v1.trace"
BODY = b"int x = get_global_id(0), y = get_global_id(1); out[x * n + y] = in[y * n + x];"
HEAD = b"kernel void transpose_naive(global const float* in, global float* out, int n) {\n"


@pytest.fixture(scope="module")
def transpose(tmp_path_factory):
    return record(tmp_path_factory.mktemp("transpose"), [EXAMPLE, "transpose", "64"])


def export(kind, recording, *flags, **more):
    return run(PERFCAST, "report", recording, f"--{kind}", "-", *flags, **more).stdout


def rows_of(recording, *flags):
    return list(csv.DictReader(io.StringIO(export("csv", recording, *flags)), strict=True))


def annotate(profile, *flags, cwd="/"):
    done = run("callgrind_annotate", "--show-percs=no", *flags, profile, cwd=cwd)
    assert done.stderr == "" and "could not be found" not in done.stdout
    assert "WARNING" not in done.stdout
    return done.stdout


def counts_at(annotated, source):
    (line,) = [line for line in annotated.split("\n") if source in line]
    return [int(word.replace(",", "")) for word in re.match(r"[ \d,]*", line)[0].split()]


def slices(timeline, kind):
    return [event for event in timeline["traceEvents"] if event.get("cat") == kind]


def test_callgrind_annotate_shows_the_source_from_any_folder(transpose, tmp_path):
    run(PERFCAST, "report", transpose, "--callgrind", "my profile", cwd=tmp_path)
    for folder in ["/", tmp_path]:
        show = "--show=Accesses,Requests,Sectors,Wavefronts,Wasted"
        text = annotate(tmp_path / "my profile", show, cwd=folder)
        # A warp reads 4 sectors and writes 32, of which 28 are wasted.
        naive = [2 * ITEMS, 2 * WARPS, 36 * WARPS, 0, 28 * 32 * WARPS]
        assert counts_at(text, "transpose_naive [launch 1]") == naive
        assert counts_at(text, "transpose_tiled [launch 2]")[2:] == [8 * WARPS, 2 * WARPS, 0]
        assert re.search(r"8,192 +256 +4,608 +0 +114,688 +if \(x < n && y < n\) out\[", text)
        assert counts_at(text, "PROGRAM TOTALS")[0] == 6 * ITEMS


def test_callgrind_on_stdout_keeps_machines_apart(transpose, tmp_path):
    profile = export("callgrind", transpose, "-c", "1", "-m", "v100,mi100", cwd=tmp_path)
    assert not list(tmp_path.iterdir())
    (tmp_path / "out").write_text(profile)
    text = annotate(tmp_path / "out", "--show=v100_Requests,mi100_Requests")
    assert counts_at(text, "out[x * n + y]") == [2 * ITEMS // 32, 2 * ITEMS // 64]


def test_callgrind_replaces_no_other_file(transpose, tmp_path):
    folder = tmp_path / "p.sources"
    folder.mkdir()
    (folder / "transpose_naive.cl").write_text("precious")
    (folder / "transpose_naive-2.cl").symlink_to(tmp_path / "elsewhere")
    for _ in range(2):
        run(PERFCAST, "report", transpose, "-c", "1", "--callgrind", tmp_path / "p")
    assert (folder / "transpose_naive.cl").read_text() == "precious"
    assert len(list(folder.iterdir())) == 3 and not (tmp_path / "elsewhere").exists()
    assert counts_at(annotate(tmp_path / "p"), "out[x * n + y]")[0] == 2 * ITEMS
    (tmp_path / "q.sources").touch()
    refused = run(PERFCAST, "report", TRACE, "--callgrind", tmp_path / "q", check=False)
    assert refused.returncode == 1 and "q.sources: it is not a folder" in refused.stderr


def test_callgrind_annotates_a_header_as_it_was_recorded(tmp_path):
    header = tmp_path / "get.h"
    header.write_text("float get(global float* a, int i) {\n  return a[i];\n}\n")
    source = '#include "get.h"\nkernel void k(global float* a) {\n  int i = get_global_id(0);\n'
    source += "  a[i] = get(a, i) + get(a, i + 64);\n}\n"
    command = app(tmp_path, source, [Launch("k", [64], [64], [Buffer(128)])], f"-I {tmp_path}")
    recording = record(tmp_path, command)
    header.write_text("changed")
    run(PERFCAST, "report", recording, "--callgrind", tmp_path / "p")
    text = annotate(tmp_path / "p")
    assert (counts_at(text, "return a[i]")[0], counts_at(text, "a[i] = get")[0]) == (128, 64)
    assert header.read_text() == "changed"


def test_csv_has_a_row_for_each_machine_line_buffer_and_operation(transpose):
    rows = rows_of(transpose, "-m", "v100,a100")
    keys = ["launch", "line", "buffer", "operation", "accesses", "sectors", "wavefronts"]
    expected = [
        ["1", "4", "in", "load", ITEMS, 4 * WARPS, ""],
        ["1", "4", "out", "store", ITEMS, 32 * WARPS, ""],
        ["2", "13", "in", "load", ITEMS, 4 * WARPS, ""],
        ["2", "13", "tile", "store", ITEMS, "", WARPS],
        ["2", "17", "out", "store", ITEMS, 4 * WARPS, ""],
        ["2", "17", "tile", "load", ITEMS, "", WARPS],
    ]
    assert [[row[key] for key in keys] for row in rows] == 2 * [list(map(str, x)) for x in expected]
    assert [row["machine"] for row in rows] == 6 * ["v100"] + 6 * ["a100"]
    assert int(rows[0]["L1_read_misses"]) == 4 * WARPS  # each sector is read once


def test_odd_names_and_sources_stay_text(transpose, tmp_path):
    name = os.fsdecode(b'=cmd|"a",\n<b>\xff.cl')
    line = b'+ 0; /* </script> "q", \xe9 */ ' + BODY
    (tmp_path / name).write_bytes(HEAD + line + b"\n}\n")
    outputs = ["--csv", "c", "--json", "j", "--timeline", "t", "--callgrind", "p"]
    run(PERFCAST, "report", transpose, "-c", "1", "--source", name, *outputs, cwd=tmp_path)
    shown = line.decode(errors="replace")
    raw = (tmp_path / "c").read_bytes().decode()
    assert raw.count("\r\n") == raw.count("\n") == 3
    for row in csv.DictReader(io.StringIO(raw, newline=""), strict=True):
        assert (row["file"], row["source"]) == ('\'=cmd|"a", <b>\ufffd.cl', "'" + shown)
        assert row["accesses"] == str(ITEMS)
    (site,) = json.loads((tmp_path / "j").read_bytes().decode())["launches"][0]["sites"]
    assert (site["file"], site["source"]) == ('=cmd|"a",\n<b>\ufffd.cl', shown)
    assert slices(json.loads((tmp_path / "t").read_bytes().decode()), "launch")
    assert re.search(r"8,192 .*\+ 0; /\* </script>", annotate(tmp_path / "p"))


@pytest.mark.parametrize("word", ["skipped", "estimated"])
def test_each_export_marks_a_launch_that_is_not_exact(tmp_path, word):
    transpose = record(tmp_path, [EXAMPLE, "transpose", "512"])
    (tmp_path / "broken.cl").write_bytes(HEAD + b"undeclared; }")
    flags = ["--source", "broken.cl"] if word == "skipped" else ["-m", "gtx480", "--sample", "25%"]
    outputs = ["--csv", "c", "--timeline", "t", "--callgrind", "p"]
    run(PERFCAST, "report", transpose, "-c", "1", *flags, *outputs, cwd=tmp_path, check=False)
    row = next(csv.DictReader(io.StringIO((tmp_path / "c").read_text())))
    first, second = slices(json.loads((tmp_path / "t").read_text()), "launch")
    if word == "skipped":
        assert (row["status"], row["accesses"]) == ("skipped", "") and "undeclared" in row["notes"]
        assert first["args"]["status"] == "skipped"
    else:
        assert row["estimated"] == "true" and " of 1,024 work-groups" in row["notes"]
        assert first["args"]["estimated"]
    assert second["args"]["status"] == "not analysed"
    assert f"transpose_naive [launch 1, {word}]" in run("callgrind_annotate", tmp_path / "p").stdout


QUEUED = """
import sys, numpy as np, pyopencl as cl
context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
source = "kernel void k(global int* a) { a[get_global_id(0)] += 1; }"
kernel = cl.Program(context, source).build().k
buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE, 1 << 20)
cl.enqueue_copy(queue, buffer, np.zeros(1 << 18, np.int32))
gate = cl.UserEvent(context)
events = [kernel(queue, (1 << 18,), (64,), buffer, wait_for=[gate]) for _ in range(20)]
gate.set_status(cl.command_execution_status.COMPLETE)
queue.finish()
print([event.profile.end - event.profile.start for event in events])
for _ in range(int(sys.argv[1])):
    cl.Buffer(context, cl.mem_flags.READ_WRITE, 4)
"""


def test_the_timeline_lays_queued_commands_end_to_end(tmp_path):
    done = run(PERFCAST, "record", "--", "/usr/bin/python3", "-c", QUEUED, "0", cwd=tmp_path)
    timeline = json.loads(export("timeline", tmp_path / "perfcast.rec", "-c", "1"))
    launches = slices(timeline, "launch")
    assert [round(event["dur"] * 1000) for event in launches] == json.loads(done.stdout)
    (write,) = slices(timeline, "write")
    assert write["args"]["bytes"] == 1 << 20 and write["tid"] != launches[0]["tid"]
    for before, after in zip([write, *launches], launches):
        begin = max(after["args"]["enqueued_us"], before["ts"] + before["dur"])
        assert after["ts"] == pytest.approx(begin, abs=1e-3)
    assert len({event["tid"] for event in launches}) == 1
    assert "in-order queue" in slices(timeline, "note")[0]["name"]


def test_the_timeline_says_what_it_lacks(tmp_path):
    recording = record(tmp_path, ["/usr/bin/python3", "-c", QUEUED, "10000"])
    timeline = json.loads(export("timeline", recording, "-c", "1"))
    # A build, a buffer, a write and 20 launches came before the 10,000 buffers.
    assert timeline["otherData"]["unlogged_events"] == 23
    assert any("capped: 23 later" in note["name"] for note in slices(timeline, "note"))
    notes = json.loads(export("timeline", TRACE))["otherData"]["notes"]
    assert "A trace file holds none" in notes[0]


def test_each_process_has_its_own_tracks(tmp_path):
    twice = ["sh", "-c", '"$0" transpose 64; "$0" transpose 64', EXAMPLE]
    timeline = json.loads(export("timeline", record(tmp_path, twice)))
    for build in slices(timeline, "build"):  # the app builds before it does anything else
        created = min(x["ts"] for x in slices(timeline, "create") if x["pid"] == build["pid"])
        assert 0 <= build["ts"] <= created - build["dur"] + 1e-3
    launches = slices(timeline, "launch")
    assert [event["pid"] - launches[0]["pid"] for event in launches] == [0, 0, 1, 1]
    assert [event["args"]["launch"] for event in launches] == [1, 2, 3, 4]
