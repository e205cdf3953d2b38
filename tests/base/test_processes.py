"""No process outlives a command, and only a job's own running time counts towards its timeout."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from benchmarks.harness import PERFCAST, ROOT, run
from tests.tune.tune_programs import PRODUCT, command, tune, write

RECORDING = ROOT / "tests/fixtures/recording-v1"

# A child that leaves its parent and its session, one that drops its environment, and one that
# ignores SIGTERM.
FAMILY = """\
(setsid sleep 100 & echo $! >> "$1")
env -i sleep 100 & echo $! >> "$1"
trap '' TERM
echo $$ >> "$1"
exec sleep 100
"""


def is_running(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def wait_for(condition):
    for _ in range(1000):
        if condition():
            return
        time.sleep(0.01)
    assert condition()


def family_of(folder):
    return (folder / "ids").read_text().split() if (folder / "ids").exists() else []


def suite(folder, line, *flags, more=""):
    (folder / "suite.toml").write_text(f'members = [{{ name = "a" }}]\nrun = "{line}"\n{more}')
    words = [PERFCAST, "blocks", "--suite", "suite.toml", "--method", "timer", "--json", "-"]
    return [*words, *flags]


def status_of(output):
    return json.loads(output)["runs"][0]["status"]


@pytest.mark.parametrize("verb", ["record", "run", "blocks --method timer", "suite"])
def test_sigkill_leaves_no_process_and_no_temporary_file(verb, tmp_path):
    (tmp_path / "family").write_text(FAMILY)
    (tmp_path / "tmp").mkdir()
    argv = [PERFCAST, *verb.split(), "--", "sh", "family", "ids"]
    if verb == "suite":
        argv = suite(tmp_path, "sh {root}/family {root}/ids")
    variables = {**os.environ, "TMPDIR": str(tmp_path / "tmp")}
    with subprocess.Popen(argv, cwd=tmp_path, env=variables) as process:
        wait_for(lambda: len(family_of(tmp_path)) == 3)
        process.kill()
    wait_for(lambda: not any(map(is_running, family_of(tmp_path))))
    wait_for(lambda: not os.listdir(tmp_path / "tmp"))


def test_a_job_that_times_out_leaves_no_process(tmp_path):
    (tmp_path / "family").write_text(FAMILY)
    argv = suite(tmp_path, "sh {root}/family {root}/ids", more="timeout = 1.5")
    assert status_of(run(*argv, cwd=tmp_path, check=False).stdout) == "timed out"
    assert [is_running(x) for x in family_of(tmp_path)] == [False] * 3


def test_the_queue_does_not_count_towards_a_timeout(tmp_path):
    queue = ["--launcher", """sh -c 'sleep 3; exec "$@"' queue"""]
    argv = suite(tmp_path, "true", *queue, more="timeout = 2.5")
    assert status_of(run(*argv, cwd=tmp_path).stdout) == "ok"


def descendants_of(process):
    rows = [line.split() for line in run("ps", "-e", "-o", "pid=,ppid=").stdout.splitlines()]
    found = [str(process)]
    for parent in found:
        found += [child for child, its_parent in rows if its_parent == parent]
    return [int(x) for x in found]


def suspend(process, seconds):
    family = descendants_of(process.pid)
    for how in (signal.SIGSTOP, signal.SIGCONT):
        run("kill", f"-{how}", *family, check=False)
        time.sleep(seconds if how == signal.SIGSTOP else 0)


def test_a_suspension_does_not_count_towards_a_timeout(tmp_path):
    line = "sh -c 'touch began; until test -e {root}/go; do sleep 0.02; done'"
    argv = suite(tmp_path, line, more="timeout = 3")
    with subprocess.Popen(argv, cwd=tmp_path, stdout=subprocess.PIPE) as process:
        wait_for(lambda: list(tmp_path.glob("*/*/work/began")))
        suspend(process, 3.5)
        time.sleep(0.2)
        (tmp_path / "go").touch()
        assert status_of(process.communicate()[0]) == "ok"


def losing(folder, how):
    """A launcher that loses its first job, and counts them all."""
    script = f'echo >> {folder}/tries; mkdir {folder}/lost 2>/dev/null || exec "$@"\n{how}'
    (folder / "launcher").write_text(script)
    return ["--launcher", f"sh {folder}/launcher", "--jobs", "1"]


NODE_FAILS = "echo node failure >&2; exit 1"


@pytest.mark.parametrize("how", [NODE_FAILS, '"$@" & sleep 0.3; kill $!; wait $!'])
def test_a_suite_s_lost_job_is_tried_again(tmp_path, how):
    done = run(*suite(tmp_path, "sleep 0.6", *losing(tmp_path, how)), cwd=tmp_path)
    assert status_of(done.stdout) == "ok" and (tmp_path / "tries").read_text() == "\n" * 2


def test_a_job_that_fails_by_itself_is_not(tmp_path):
    argv = suite(tmp_path, "false", *losing(tmp_path, 'exec "$@"'))
    assert status_of(run(*argv, cwd=tmp_path, check=False).stdout) == "run failed"
    assert (tmp_path / "tries").read_text() == "\n"


@pytest.mark.parametrize("how", [NODE_FAILS, '"$@" | head -n 1; exit 137'])
def test_a_lost_replay_is_tried_again(tmp_path, how):
    argv = [PERFCAST, "report", RECORDING, "--json", "-"]
    assert run(*argv, *losing(tmp_path, how)).stdout == run(*argv).stdout


def test_a_lost_measurement_is_tried_again_and_never_held_against_a_candidate(tmp_path):
    source = write(tmp_path, PRODUCT)
    flags = ["--evaluations", 1, "--always", *losing(tmp_path, NODE_FAILS)]
    # The probe and the original run, and then the cluster is down.
    (tmp_path / "launcher").write_text(
        f'echo >> {tmp_path}/tries; test $(wc -l < {tmp_path}/tries) -le 2 && exec "$@"; exit 1'
    )
    down = run(*command(tmp_path, source, *flags), check=False)
    assert down.returncode == 1 and "was lost" in down.stderr
    assert (tmp_path / "tries").read_text() == "\n" * (2 + 3)
    losing(tmp_path, NODE_FAILS)
    assert tune(tmp_path, source, *flags).statuses == ["timed"]
