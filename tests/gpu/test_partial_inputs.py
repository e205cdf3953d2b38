"""A recording or a trace with a part missing says so, and a whole one opens after any copy."""

import json
import os
import resource
import shutil

import pytest
from benchmarks.harness import BUILD, PERFCAST, ROOT, record, result, run
from tests.gpu.opencl_apps import command

APP = BUILD / "tests/recorded_app"


@pytest.fixture(scope="module", name="whole")
def three_processes(tmp_path_factory):
    return record(tmp_path_factory.mktemp("whole"), ["sh", "-c", f"'{APP}' repeat 1;" * 3])


def gate(recording):
    done = run(PERFCAST, "report", recording, "--fail-on", "all", "--json", "-", check=False)
    return done.returncode, json.loads(done.stdout)["problems"]


def test_a_zip_of_it_is_whole(whole, tmp_path):
    shutil.unpack_archive(shutil.make_archive(tmp_path / "a", "zip", whole), tmp_path / "rec")
    for file in (tmp_path / "rec").rglob("*.*"):
        file.chmod(0o444)
    assert gate(tmp_path / "rec") == (0, [])


@pytest.mark.parametrize(
    "lost, words",
    [
        ("processes/1.*", "process 1,"),
        ("processes/2.*", "process 2,"),
        ("processes/*", "process 0 to process 2"),
        ("processes/2.jsonl", "process 2"),
        ("processes/0.totals", "process 0"),
        ("blobs/*", "damaged"),
    ],
)
def test_a_lost_file_fails_the_gate(whole, tmp_path, lost, words):
    copy = shutil.copytree(whole, tmp_path / "rec")
    for file in copy.glob(lost):
        file.unlink()
    status, problems = gate(copy)
    assert status == 3 and words in problems[0]


def test_an_early_recording_without_its_processes(tmp_path):
    copy = shutil.copytree(ROOT / "tests/fixtures/recording-v1", tmp_path / "rec")
    shutil.rmtree(copy / "processes")
    assert "whose log is missing" in gate(copy)[1][0]


def test_a_trace_knows_what_it_and_its_recording_lack(whole, tmp_path):
    copy = shutil.copytree(whole, tmp_path / "rec")
    for file in copy.glob("processes/2.*"):
        file.unlink()
    trace = tmp_path / "trace"
    run(PERFCAST, "replay", copy, "--trace", trace)
    assert "process 2" in gate(trace)[1][0]
    content = trace.read_bytes()
    end = content.index(b"\n") + 1
    for _ in ("body", "header"):
        end += 8 + int.from_bytes(content[end : end + 8], "little")  # noqa: E203
    trace.write_bytes(content[: end + 32])
    assert "1 of its 2 launches" in gate(trace)[1][0]


def test_a_trace_that_cannot_be_written_leaves_the_old_one(whole, tmp_path):
    trace = tmp_path / "trace"
    run(PERFCAST, "replay", whole, "--trace", trace)
    trace.write_text("old")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    source = "kernel void scatter(global int* o) { uint x = get_global_id(0);"
    source += (
        " for (int i = 0; i < 99; ++i) x = x * x + 0x9e3779b9 * i >> 3 ^ x, o[x % 99991] = 1; }"
    )
    large = record(tmp_path, command(source, "scatter(queue, (16384,), (64,), zeros(99991))"))
    done = run(PERFCAST, "replay", large, "--trace", trace, check=False, preexec_fn=limit)
    assert done.returncode == 1 and "File too large" in done.stderr
    assert trace.read_text() == "old"


def test_a_launch_that_is_pending_at_exec(tmp_path):
    script = """
        cl.enqueue_barrier(queue, wait_for=[cl.UserEvent(context)])
        fill(queue, (8,), (8,), data := zeros(8))
        os.execlp("true", "true")
    """
    source = "kernel void fill(global int* o) { o[get_global_id(0)] = 1; }"
    status, problems = gate(record(tmp_path, command(source, script)))
    assert status == 3 and "before 1 of its launches" in problems[0]


def test_a_command_buffer_is_named_and_voids_advice_on_transfers(tmp_path):
    document = result("report", record(tmp_path, [APP, "command-buffer"]))
    assert document["problems"] == [
        "This result leaves out 3 launches of (command buffer), since perfcast cannot record such "
        "commands."
    ]
    assert [x["advice"] for x in document["launches"]] == [[]]


def test_the_drivers_cache_is_private_or_temporary(whole, tmp_path):
    (tmp_path / "tmp").mkdir()
    nowhere = {"HOME": "/dev/null", "XDG_CACHE_HOME": "", "POCL_CACHE_DIR": "/dev/null/pocl"}
    done = run(PERFCAST, "replay", whole, env=nowhere | {"TMPDIR": str(tmp_path / "tmp")})
    assert "3 verified" in done.stdout and os.listdir(tmp_path / "tmp") == []
    run(PERFCAST, "replay", whole, env=nowhere | {"HOME": str(tmp_path / "home")})
    assert os.listdir(tmp_path / "home/.cache") == ["perfcast"]
    assert (tmp_path / "home/.cache/perfcast/pocl").stat().st_mode & 0o077 == 0
