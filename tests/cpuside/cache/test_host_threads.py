"""However a program starts its threads and children, their work is counted, or its loss is said."""

import json
import shutil

import pytest
from benchmarks.harness import PERFCAST, record, result, run

STARTS = """#define _GNU_SOURCE
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <threads.h>
#include <unistd.h>
_Alignas(64) long cells[800];
char stack[1 << 20];
int work(void *unused) { for (int i = 0; i < 800; i++) cells[i] = i; return -7; }
int main(void) {
  int status = 0;
  thrd_t thread;
  for (int step = 0; step < 3; step++) { START; }
  return 0;
}
"""
WAYS = {
    "C11": "thrd_create(&thread, work, 0); thrd_join(thread, &status); if (status != -7) abort()",
    "_Fork": "if (_Fork() == 0) _exit(work(0)); wait(0)",
    "clone": "clone(work, stack + sizeof stack, SIGCHLD, 0); wait(0)",
}


def traced(folder, start, *flags):
    (folder / "m.c").write_text(STARTS.replace("START", start))
    run(PERFCAST, "cc", "--for", "cache", "gcc", "-O1", *flags, "m.c", "-o", "app", cwd=folder)
    return record(folder, [folder / "app"])


def host_of(recording):
    return result("report", recording, "-m", "skylake")["host"]


@pytest.mark.parametrize("way, flags", [(way, []) for way in WAYS] + [("C11", ["-static"])])
def test_every_store_is_counted_and_reaches_memory(tmp_path, way, flags):
    host = host_of(traced(tmp_path, WAYS[way], *flags))
    assert (host["stores"], host["problems"]) == (3 * 800, [])
    # Threads follow one another on one core. Each process has its own memory.
    copies = 1 if way == "C11" else 3
    assert host["levels"]["L1"]["write_misses"] == copies * 100
    assert host["dram"]["write_bytes"] == copies * 800 * 8


def test_a_task_without_a_buffer_is_a_problem(tmp_path):
    recording = traced(tmp_path, WAYS["clone"].replace("SIGCHLD", "SIGCHLD | CLONE_VM"))
    assert "clone" in host_of(recording)["problems"][0]


def test_a_missing_process_is_noticed(tmp_path):
    whole = traced(tmp_path, WAYS["_Fork"])
    for number in (0, 2, 3):
        part = shutil.copytree(whole, tmp_path / f"without-{number}")
        (part / f"host/{number}.trace").unlink()
        assert "1 of its 4 processes" in host_of(part)["problems"][0]
    for trace in whole.glob("host/*.trace"):
        trace.unlink()
    assert "4 of its 4" in run(PERFCAST, "report", whole, check=False).stderr


def test_a_lackey_trace_without_its_end_is_a_problem(tmp_path):
    trace = tmp_path / "t.txt"
    for end, problems in (("", 1), ("==1==\n", 0)):
        trace.write_text("==1== Lackey, an example Valgrind tool\n L 40,8\n" + end)
        assert len(host_of(trace)["problems"]) == problems


SCALE = """#include <pthread.h>
#include <stdio.h>
double v[4000];
void *half(void *unused) { for (int i = 0; i < 2000; i++) v[i] *= 3; return 0; }
__attribute__((noinline)) void by_tasks(void) {
  for (int part = 0; part < 8; part++)
#pragma omp task
    for (int i = 500 * part; i < 500 * part + 500; i++) v[i] *= 3;
#pragma omp taskwait
}
__attribute__((noinline)) void by_team(void) {
#pragma omp parallel for
  for (int i = 0; i < 4000; i++) v[i] *= 3;
}
__attribute__((noinline)) void by_thread(void) {
  pthread_t thread;
  pthread_create(&thread, 0, half, 0);
  pthread_join(thread, 0);
}
int main(void) {
#pragma omp parallel num_threads(3)
#pragma omp single
  by_tasks();
  by_team(), by_thread();
  return printf("not JSON %g", v[1]) < 0;
}
"""


def test_the_roofline_has_all_the_work_or_says_so(tmp_path, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    (tmp_path / "m.c").write_text(SCALE)
    run(PERFCAST, "cc", "--for", "roofline", *"clang-19 -O1 -fopenmp m.c".split(), cwd=tmp_path)

    def roofline(function):
        words = f"roofline --function {function} -m ideal --json - -- ./a.out".split()
        done = run(PERFCAST, *words, cwd=tmp_path)
        assert "not JSON" in done.stderr
        return json.loads(done.stdout)

    assert roofline("by_tasks")["flops"] == 4000
    team = roofline("by_team")
    assert (team["flops"], team["problems"]) == (4000, [])
    assert "Other threads" in roofline("by_thread")["problems"][0]


SHARES = """#include <stdlib.h>
#include <threads.h>
#include <time.h>
volatile long sink;
#define SPIN(ns) do { \\
  struct timespec now; \\
  do { for (int i = 0; i < 50000; i++) sink++; clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now); } \\
  while (now.tv_nsec < ns); } while (0)
int brief(void *unused) { SPIN(800000); return 0; }
int lasting(void *unused) { SPIN(400000000); return 0; }
int main(int count, char **words) {
  thrd_t thread;
  if (count > 1) return lasting(0);
  for (int i = 0; i <= 500; i++) thrd_create(&thread, i ? brief : lasting, 0), thrd_join(thread, 0);
  return system("env -u LD_PRELOAD ./a.out alone");
}
"""


def test_the_timer_weighs_brief_threads_and_what_it_cannot_see(tmp_path):
    (tmp_path / "m.c").write_text(SHARES)
    run("gcc", "-O1", "m.c", cwd=tmp_path)
    done = run(PERFCAST, *"blocks --method timer --json r.json -- ./a.out".split(), cwd=tmp_path)
    found = json.loads((tmp_path / "r.json").read_text())
    weights = {one["function"]: one["weight"] for one in found["functions"]}
    weights |= {one["object"]: one["weight"] for one in found["unattributed"]}
    # Each has 0.4 s by its threads' own clocks.
    for name in ("brief", "lasting", "[not sampled]"):
        assert weights.get(name) == pytest.approx(1 / 3, abs=0.12), done.stderr
