# flake8: noqa: E501
"""Whole programs under `cc --for roofline`: languages, files, calls, and names that cannot be used.

On `ideal` every latency is 1, so a function's cycles are its longest chain.
"""

import json

import pytest
from benchmarks.harness import PERFCAST, run
from tests.cpuside.roofline.roofline_programs import build_mvm

CC = [PERFCAST, "cc", "--for", "roofline"]
SCALAR = ["-O2", "-fno-vectorize", "-fno-slp-vectorize", "-ffp-contract=off"]


def build(folder, *command, **files):
    for name, text in files.items():
        (folder / name.replace("_", ".")).write_text(text)
    run(*CC, *command, "-o", "app", cwd=folder)


def roofline(folder, function, *flags, check=True):
    command = ["roofline", "--function", function, "-m", "ideal", "--json", "out.json", *flags]
    done = run(PERFCAST, *command, "--", "./app", cwd=folder, check=check)
    return json.loads((folder / "out.json").read_text()) if check else done


CHAINS = """
#include <math.h>
#include <stdio.h>
#include <string.h>
#define KEPT __attribute__((noinline))
double a[64], b[64];
long next[64];
volatile int n = 50;
KEPT void apart(int n) { for (int i = 0; i < n; i++) b[i] = a[i] + 1; }
KEPT void by_memory(double *from, double *to, int n) { for (int i = 0; i < n; i++) to[i] = from[i] + 1; }
KEPT long by_address(int n) { long i = 0; while (n--) i = next[i]; return i; }
KEPT double by_cast(double x, int n) { while (n--) x = (long)x + 1.5; return x; }
KEPT double step(double x) { return x * 1.5; }
KEPT double by_call(double (*f)(double), double x, int n) { while (n--) x = f(step(x)); return x; }
KEPT double deep(double x, int n) { return n == 0 ? x : deep(x + 1, n - 1) * 3; }
KEPT double swaps(double x, double y, int n) { while (n--) { double t = x + 1; x = y; y = t; } return x + y; }
KEPT double outside(double x, int n) { while (n--) x = sin(x) + sqrt(x); return x; }
KEPT void copies(int n) { memcpy(b, a, 8 * n); }
KEPT int coin(unsigned seed, int n) {
  for (int i = 0; i < 100 * n; i++)
    if ((seed = seed * 1664525 + 1013904223) >> 31) b[0] += step(a[0]);
  return seed;
}
double (*volatile chosen)(double) = step;
int main(void) {
  apart(n), by_memory(a, a + 1, n), copies(n), coin(n, n);
  printf("%g\\n", by_address(n) + by_cast(n, n) + by_call(chosen, n, n) + deep(n, n) + swaps(n, n, n) + outside(n, n));
  return 0;
}
"""


@pytest.fixture(scope="module")
def chains(tmp_path_factory):
    folder = tmp_path_factory.mktemp("chains")
    build(folder, "clang-19", *SCALAR, "main.c", "-lm", main_c=CHAINS)
    return folder


@pytest.mark.parametrize(
    "function, flops, cycles",
    [
        ("apart", 50, 3),  # load, add, store
        ("by_memory", 50, 2 * 50 + 1),  # each load issues with the store before it
        ("by_address", 0, 50),
        ("by_cast", 50, 50),
        ("by_call", 100, 100),
        ("deep", 100, 100),
        ("swaps", 51, 25 + 1),  # two chains that take turns
        ("outside", 100, 100),  # sqrt, add; sin costs nothing
        ("copies", 0, 2),
    ],
)
def test_dependences(chains, function, flops, cycles):
    found = roofline(chains, function)
    assert (found["flops"], found["cycles"]) == (flops, cycles)


def test_the_app_is_unharmed_and_what_is_left_out_is_declared(chains):
    run("clang-19", *SCALAR, "main.c", "-lm", "-o", "plain", cwd=chains)
    done = roofline(chains, "main", check=False)
    assert done.stdout == run(chains / "plain").stdout == run(chains / "app").stdout
    assert "sin" in roofline(chains, "outside", check=False).stderr
    assert "predict" in roofline(chains, "coin", check=False).stderr
    assert "mispredict" not in roofline(chains, "apart", check=False).stderr
    assert roofline(chains, "copies")["memory_ops"] == 2 * 50


NAMES = """
#include <cstdio>
#include <stdexcept>
namespace solver {
[[gnu::noinline]] double scale(double x) { return x * 3; }
[[gnu::noinline]] float scale(float x) { return x * 5 + 1; }
}
static double hidden(double x) { return x * 7; }
double shown(double x) { return x * 9; }
double idle(double x) { return x * 11; }
[[gnu::noinline]] double fails(double x) { if (x * 2 > 1) throw std::range_error("x"); return x; }
[[gnu::noinline]] double guarded(double x) { try { return fails(x); } catch (...) { return x * 13; } }
int main(int argc, char**) {
  double x = solver::scale(1.0 * argc) + solver::scale(1.0f * argc) + hidden(argc) + shown(argc);
  try { x += fails(x); } catch (...) { x = guarded(x * 17) * 19; }
  std::printf("%g\\n", x);
}
"""


def test_names(tmp_path):
    build(tmp_path, "clang++-19", *SCALAR, "main.cpp", main_cpp=NAMES)
    for name, words in {
        "scale": ["overloaded", "solver::scale(double)", "solver::scale(float)"],
        "hidden": ["was inlined into main"],
        "shown": ["was inlined into main"],
        "idle": ["never called"],
        "gaurded": ["no function is named", "nearest names are guarded"],
    }.items():
        done = roofline(tmp_path, name, check=False)
        assert done.returncode == 1 and all(word in done.stderr for word in words), done.stderr
    assert roofline(tmp_path, "solver::scale(float)")["flops"] == 2
    assert roofline(tmp_path, "fails")["flops"] == 2 * 2  # each call ends with its exception
    assert roofline(tmp_path, "guarded")["flops"] == 3
    build(tmp_path, "--function", "hidden", "clang++-19", *SCALAR, "main.cpp")
    assert roofline(tmp_path, "hidden")["flops"] == 1


def test_fortran_calls_c_in_a_library_built_from_ir(tmp_path):
    (tmp_path / "twice.c").write_text("double twice(double x) { return x + x; }")
    run("clang-19", "-O2", "-S", "-emit-llvm", "twice.c", cwd=tmp_path)
    run(*CC, "clang-19", "-shared", "-fPIC", "twice.ll", "-o", "libtwice.so", cwd=tmp_path)
    source = """
module sums
  interface
    real(8) function twice(x) bind(c)
      real(8), value :: x
    end function
  end interface
contains
  real(8) function Total(a, n)
    real(8) :: a(n)
    total = 0
    do i = 1, n
      total = twice(total + a(i))
    end do
  end function
end module
program main
  use sums
  real(8) :: a(30) = 1
  print *, total(a, 30)
end program
"""
    flags = [
        "-O2",
        "main.f90",
        "-L.",
        "-ltwice",
        f"-Wl,-rpath,{tmp_path}",
        "-L/usr/lib/llvm-19/lib",
    ]
    build(tmp_path, "--function", "TOTAL", "flang-new-19", *flags, main_f90=source)
    found = roofline(tmp_path, "Total")
    assert (found["flops"], found["cycles"]) == (60, 1 + 60)


def test_a_function_that_crashes_was_still_called(tmp_path):
    build(tmp_path, "clang-19", "main.c", main_c="int main(void) { __builtin_abort(); }")
    done = roofline(tmp_path, "main", check=False)
    assert done.returncode == -6 and "may be missing" in " ".join(done.stderr.split())


def test_wrong_builds(tmp_path):
    (tmp_path / "main.c").write_text("int main(void) { return 0; }")
    refused = run(*CC, "gcc", "main.c", cwd=tmp_path, check=False)
    assert refused.returncode == 2 and "clang-19" in refused.stderr
    run("clang-19", "main.c", "-o", "app", cwd=tmp_path)
    assert "cc --for roofline" in roofline(tmp_path, "main", check=False).stderr


def test_a_second_program_that_is_left_out_is_named(tmp_path):
    program = build_mvm(tmp_path)
    for script, problems in [('"$0"', 0), ('"$0"; "$0"', 1)]:
        flags = ["--function", "mvm", "-m", "skylake", "--json", "-"]
        done = run(PERFCAST, "roofline", *flags, "--", "sh", "-c", script, program)
        assert len(json.loads(done.stdout)["problems"]) == problems
