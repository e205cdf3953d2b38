"""`report --launcher` and `--jobs`: launches are spread over jobs, and the result is the same."""

import json
import signal
import subprocess
import time

import pytest
from tests import slurm
from benchmarks.harness import PERFCAST, Buffer, Launch, app, record, run

SOURCE = """
kernel void spread(global int* a, int stride) { a[get_global_id(0) * stride] = 1; }
kernel void hang(volatile global int* a) { while (a[0] >= 0 && get_local_size(0) == 1) {} }
"""
STRIDES = [1, 2, 4, 8, 16, 32]


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    folder = tmp_path_factory.mktemp("launches")
    launches = [Launch("spread", [1024], [64], [Buffer(32768, "int32"), s]) for s in STRIDES]
    launches.append(Launch("hang", [64], [64], [Buffer(1, "int32")]))
    return record(folder, app(folder, SOURCE, launches), "--all")


def report(recording, *flags, **more):
    return run(PERFCAST, "report", recording, "-m", "gtx480,v100", "--json", "-", *flags, **more)


def script(folder, text):
    (folder / "my launcher").write_text(text)
    return ["--launcher", f"sh '{folder}/my launcher'"]


def test_slurm_takes_the_launches_and_changes_nothing(recording, tmp_path):
    log = tmp_path / "jobs"
    (tmp_path / "note").write_text(f'echo $SLURM_JOB_ID >> {log}; exec "$@"')
    with slurm.cluster() as variables:
        flags = ["--launcher", f"srun -n1 sh {tmp_path / 'note'}", "--jobs", 3]
        spread = report(recording, *flags, env=variables)
        twice = report(recording, "--launcher", "srun -n2", "--jobs", 1, env=variables, check=False)
    assert len(set(log.read_text().split())) == 3
    assert spread.stdout == report(recording).stdout
    assert twice.returncode == 2 and "more than once" in twice.stderr and not twice.stdout


def test_local_jobs_and_a_launcher_that_greets_or_waits(recording, tmp_path):
    expected = report(recording).stdout
    assert report(recording, "--jobs", 2).stdout == expected
    # Time in the queue is not a launch's.
    slow = script(tmp_path, 'echo {Welcome}; printf job:; sleep 3; exec "$@"')
    assert report(recording, *slow, "--jobs", 2, "--timeout", 2.5).stdout == expected


@pytest.mark.parametrize(
    "text, message",
    [
        ("echo no such partition >&2; exit 1", "no such partition"),
        ('exec "$@" < /dev/null', "no standard input"),
    ],
)
def test_a_launcher_that_fails_is_named(recording, tmp_path, text, message):
    done = report(recording, *script(tmp_path, text), check=False)
    assert done.returncode == 1 and message in done.stderr and "launcher" in done.stderr


def test_a_launch_that_hangs_costs_no_other(recording, tmp_path):
    flags = [*script(tmp_path, 'exec "$@"'), "--jobs", 1, "--local-size", 1, "--timeout", 3]
    text = run(PERFCAST, "report", recording, *flags).stdout
    rows = [line.split()[2] for line in text.splitlines() if line.split()[1:2] == ["spread"]]
    assert rows == ["verified"] * len(STRIDES) and "cut off after 3" in " ".join(text.split())


def test_a_job_that_is_refused_costs_only_its_own_launches(recording, tmp_path):
    once = script(tmp_path, f'mkdir {tmp_path}/first 2>/dev/null && exec "$@"; echo quota >&2')
    done = report(recording, *once, "--jobs", len(STRIDES) + 1)
    reasons = sorted(x["reason"] for x in json.loads(done.stdout)["results"][0]["launches"])
    assert reasons[0] == "" and all("launcher" in x and "quota" in x for x in reasons[1:])


def test_signals_give_every_job_time_to_cancel(recording, tmp_path):
    log = tmp_path / "log"
    (tmp_path / "job").write_text(
        f"trap 'sleep 0.5; echo cancelled >> {log}; exit' TERM; echo ready >> {log}; sleep 9 & wait"
    )
    flags = script(tmp_path, f"sh {tmp_path}/job; exit")  # as a script around srun
    with subprocess.Popen([PERFCAST, "report", recording, *flags, "--jobs", "6"]) as process:
        while not log.exists() or len(log.read_text().split()) < 6:
            time.sleep(0.05)
        for _ in range(2):
            process.terminate()
            time.sleep(0.1)
        assert process.wait() == -signal.SIGTERM
    assert log.read_text().split() == ["ready"] * 6 + ["cancelled"] * 6
