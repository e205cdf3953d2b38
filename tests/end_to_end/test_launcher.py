"""`report --launcher` and `--jobs`: launches are spread over jobs, and the result is the same."""

import signal
import subprocess
import time
from pathlib import Path

import pytest
import slurm
from harness import PERFCAST, Buffer, Launch, app, record, run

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
    slow = script(tmp_path, 'echo Welcome; sleep 3; exec "$@"')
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


def test_a_signal_ends_the_jobs(recording, tmp_path):
    ids = tmp_path / "ids"
    flags = script(tmp_path, f"echo $$ >> {ids}; exec sleep 600")
    with subprocess.Popen([PERFCAST, "report", recording, *flags, "--jobs", "2"]) as process:
        while not ids.exists() or len(ids.read_text().split()) < 2:
            time.sleep(0.05)
        process.terminate()
        assert process.wait() == -signal.SIGTERM
    for number in ids.read_text().split():
        status = Path(f"/proc/{number}/status")
        assert not status.exists() or "zombie" in status.read_text()
