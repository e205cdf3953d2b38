"""The ways in which `perfcast blocks` gets its samples."""

import errno
import os
import re
import shutil
import signal
import struct
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.cpuside.blocks.sampling import (
    CASES,
    COMPILE,
    LOOPS,
    METHODS,
    blocks,
    build,
    command,
    worst_error,
)
from benchmarks.harness import PERFCAST, run

# Runs a command as a container does: only its own perf_event_open fails.
WITHOUT_PERF = r"""
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
int main(int count, char** words) {
  struct sock_filter steps[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
                                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | atoi(words[1])),
                                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  struct sock_fprog filter = {4, steps};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0) execv(words[2], words + 2);
  return 99;
}
"""

# What daemons do to their signals and descriptors.
DAEMON = """
import os, resource, signal, time
def spin():
    end = time.thread_time() + 0.1
    while time.thread_time() < end: sum(range(10000))
every = signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}
for number in every: signal.signal(number, signal.SIG_DFL)
os.closerange(3, 1000)
spin()
got = []
for number in every: signal.signal(number, lambda number, _: got.append(number))
spin()
signal.raise_signal(signal.SIGRTMAX - 5)
assert got == [signal.SIGRTMAX - 5], got
signal.pthread_sigmask(signal.SIG_BLOCK, every)
spin()
assert signal.sigtimedwait(every, 0) is None
signal.pthread_sigmask(signal.SIG_UNBLOCK, every)
resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
spin()
assert len(got) == 1, got
"""


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    return build(tmp_path_factory.mktemp("with space"))


@pytest.fixture(scope="module")
def perf():
    done = run(PERFCAST, "blocks", "--method", "perf", "--", "true", check=False)
    if "forbidden" in done.stderr:
        pytest.skip(done.stderr)


@pytest.fixture(params=METHODS)
def method(request):
    if request.param == "perf":
        request.getfixturevalue("perf")
    return request.param


def refusal(*words, under=()):
    done = run(*under, PERFCAST, "blocks", *words, check=False)
    assert done.returncode > 0
    return done.stderr


def notes(profile):
    return " ".join(profile["notes"])


def callers_of_first(profile):
    heaviest = next(x for x in profile["blocks"] if x["function"] == "first")
    return [x["function"] for x in heaviest["callers"]]


@pytest.mark.parametrize("case", CASES)
def test_known_shares(app, method, case):
    profile, printed = blocks("--method", method, "--", *command(app, case, 0.8))
    assert profile["method"] == method
    assert worst_error(profile, printed) < 3
    if case == "library":
        places = {(x["function"], x["object"].split("/")[-1]) for x in profile["functions"]}
        assert {x for x in places if x[0] in LOOPS} == {
            ("first", "shares"),
            ("second", "second.so"),
            ("third", "third.so"),
        }


def test_callers(app, method):
    profile, _ = blocks("--method", method, "-g", "--", app, "threads", "0.2")
    assert callers_of_first(profile) == ["spend"]
    assert "frame pointers" in notes(profile)


def test_a_period_sets_the_number_of_samples(app, method):
    words = ["--method", method, "--event", "cpu-clock", "--period", 20_000_000]
    profile, _ = blocks(*words, "--", app, "plain", "0.4")
    assert profile["samples"] == pytest.approx(0.4 / 0.02, abs=5)


def test_a_crash_keeps_the_samples(app, method, tmp_path):
    script = '"$0" plain 0.2; kill -KILL $$'
    words = ["--method", method, "--json", tmp_path / "json", "--", "sh", "-c", script, app]
    assert run(PERFCAST, "blocks", *words, check=False).returncode == -signal.SIGKILL
    assert '"first"' in (tmp_path / "json").read_text()


def test_two_at_once_with_no_memory_to_lock(app, perf):
    # Root may lock any amount, unless it gives that right up.
    under = ["prlimit", "--memlock=0"]
    if os.geteuid() == 0:
        under += ["setpriv", "--bounding-set=-ipc_lock"]
    words = ["--method", "perf", "-F", 20_000, "-g", "--", app, "plain", "0.5"]
    with ThreadPoolExecutor() as pool:
        for profile, _ in pool.map(lambda _: blocks(*words, under=under), range(2)):
            assert callers_of_first(profile)[0] == "spend"


def test_the_timer_takes_over_where_perf_is_forbidden(app, tmp_path):
    helper = tmp_path / "without_perf"
    run("clang-19", "-xc", "-", "-o", helper, input=WITHOUT_PERF)
    for error in (errno.EPERM, errno.EACCES, errno.ENOSYS):
        profile, _ = blocks("--", app, "plain", "0.1", under=[helper, error])
        assert profile["method"] == "timer" and profile["functions"][0]["function"] == "first"
        assert "forbidden" in notes(profile) and os.strerror(error) in notes(profile)
    under = [helper, errno.EPERM]
    assert "forbidden" in refusal("--method", "perf", "--", "true", under=under)
    assert "use cpu-clock" in refusal("--event", "cycles", "--", "true", under=under)


def test_the_timer_does_not_harm_a_daemon():
    profile, _ = blocks("--method", "timer", "-g", "--", sys.executable, "-c", DAEMON)
    assert profile["samples"] >= 20  # 0.3 s, at the slowest kernel's 100 ticks a second


def test_the_timer_names_a_static_program(tmp_path):
    run(*COMPILE, "-static", "-o", tmp_path / "app")
    assert "static" in refusal("--method", "timer", "--", tmp_path / "app", "plain", "0.01")


def test_an_unknown_event():
    assert "branch-misses" in refusal("--event", "cylces", "--", "true")


def perf_record(file, *words):
    # Some kernels refuse an ordinary user's -g unless it leaves out the kernel's frames.
    flags = ["--no-buildid-cache", "--no-bpf-event", "--user-callchains"]
    run("perf", "record", *flags, "-o", file, *words)
    return file


@pytest.mark.parametrize(
    "flags", ["", "-g --buildid-mmap", "-e task-clock:u -d --sample-cpu", "-g -e dummy:u -c 999999"]
)
def test_perf_data_agrees_with_perf(app, perf, tmp_path, flags):
    words = ["-e", "cpu-clock:u", *flags.split(), "--", *command(app, "library", 0.2)]
    file = perf_record(tmp_path / "perf.data", *words)
    profile, _ = blocks("--input", file)
    script = run("perf", "script", "-i", file, "-G", "-F", "event,ip,sym").stdout
    theirs = [x.split()[-1] for x in script.splitlines() if "cpu-clock" in x]
    assert (profile["event"], profile["samples"]) == ("cpu-clock:u", len(theirs))
    for loop in LOOPS:
        ours = sum(x["samples"] for x in profile["blocks"] if x["function"] == loop)
        assert ours == theirs.count(loop) > 0
    assert ("task-clock:u are left out" in notes(profile)) == ("task-clock" in flags)
    assert callers_of_first(profile) == (["spend"] if "-g" in flags else [])


@pytest.mark.parametrize("flags", [[], ["--buildid-mmap"]])
def test_perf_data_of_a_rebuilt_program(perf, tmp_path, flags):
    run(*COMPILE, "-Wl,--build-id", "-o", tmp_path / "app")
    file = perf_record(tmp_path / "data", *flags, "--", tmp_path / "app", "plain", "0.1")
    run(*COMPILE, "-Wl,--build-id", "-O2", "-o", tmp_path / "app")
    assert "rebuilt" in blocks("--input", file)[0]["unattributed"][0]["reason"]


def test_perf_data_that_cannot_be_read(app, perf, tmp_path):
    file = tmp_path / "perf.data"
    assert "without -z" in refusal("--input", perf_record(file, "-z", "--", app, "plain", "0.05"))
    whole = perf_record(file, "--", app, "plain", "0.05").read_bytes()
    piped = subprocess.run(["perf", "record", "-o", "-", "true"], capture_output=True).stdout
    for content, cause in [
        (piped, "pipe"),
        (whole[:50], "cut short"),
        (whole[: len(whole) // 2], "cut short"),
        (whole[:48] + struct.pack("Q", 0) + whole[56:], "did not finish"),
        (b"2ELIFREP" + whole[8:], "big-endian"),
        (app.read_bytes(), "neither a perf.data"),
        (b"# list\rapp 10\r", "bare CR"),
        (b"", "no samples"),
    ]:
        file.write_bytes(content)
        message = refusal("--input", file)
        assert cause in message and str(file) in message


def test_a_list(app):
    symbols = run("nm", app).stdout
    first, second = (re.search(rf"(\w+) T {x}\n", symbols)[1] for x in LOOPS[:2])
    shutil.copy(app, app.with_name("my app 2"))
    file = app.with_name("list.txt")
    for text in [
        f"my app 2 {first} 2\nmy app 2 {first}\nmy app 2 {second}\n",
        f"\ufeff# a list\r\n\r\n  my app 2\t0X{first.upper()}  3 # hot\r\n./my app 2 0x{second} ",
    ]:
        file.write_text(text, encoding="utf-8")
        found = blocks("--input", file)[0]["functions"]
        assert [(x["function"], x["weight"]) for x in found] == [("first", 0.75), ("second", 0.25)]
    for line in ["shares", "shares 12g4", "shares 1040 -1", "shares 1040 1.5", "absent 1040"]:
        file.write_text(f"shares {first}\n\n{line}\n")
        assert f"line 3, '{line}'" in refusal("--input", file)
