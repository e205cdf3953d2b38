"""The app whose functions the roofline report's tests schedule."""

from benchmarks.harness import PERFCAST, run

SOURCE = """\
#include <stdio.h>
#include <stdlib.h>
enum { N = 100 };
double A[N * N] __attribute__((aligned(64))), x[N], y[N];
volatile int taken;
__attribute__((noinline)) void mvm(double* A, double* x, double* y, int n) {
  for (int i = 0; i < n; i++) {
    double c = y[i];
    for (int j = 0; j < n; j++) c += A[i * n + j] * x[j]; // </script><b>sum</b>
    y[i] = c;
  }
}
__attribute__((noinline)) void toss(int n) {
  for (int i = 0; i < n; i++)
    if (rand() & 64) taken = i;
}
int main(int argc, char** argv) {
  volatile int n = N;
  for (int i = 0; i < N * N; i++) A[i] = x[i % N] = 1;
  for (int calls = argc > 1 ? atoi(argv[1]) : 1; calls > 0; calls--) mvm(A, x, y, n);
  toss(40 * n);
  printf("%g\\n", y[0]);
  return argc > 2 ? atoi(argv[2]) : 0;
}
"""
FLAGS = "-O3 -g -fno-vectorize -fno-slp-vectorize -ffp-contract=off".split()


def build_mvm(folder):
    """Its arguments are how often it calls mvm, and its exit status."""
    source, program = folder / "mvm.c", folder / "mvm"
    source.write_text(SOURCE)
    run(PERFCAST, "cc", "--for", "roofline", "clang-19", *FLAGS, source, "-o", program)
    return program
