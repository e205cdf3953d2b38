"""Small programs around a nest, and a quick way to tune them."""

import json
from dataclasses import dataclass
from pathlib import Path

from benchmarks.harness import PERFCAST, run

# It prints every element of every array exactly. With a second argument, b is a.
PROGRAM = """\
#include <math.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#define MIN(x, y) ((x) < (y) ? (x) : (y))
#define SIDE 96
%(before)s
double kernel(int n, int m, double a[SIDE][SIDE], double b[SIDE][SIDE], double* x, double* y) {
  double s = 0.5, t = 2;
  int i, j, k;
#pragma scop
%(nest)s
#pragma endscop
  return s + t;
}

static double memory[4][SIDE][SIDE];

int main(int argc, char** argv) {
  int n = argc > 1 ? atoi(argv[1]) : 21;
  unsigned state = 1;
  for (int v = 0; v < 4; v++)
    for (int p = 0; p < SIDE * SIDE; p++)
      memory[v][p / SIDE][p %% SIDE] = (state = state * 69069 + 1) / 8589934592.0;
  printf("%%a\\n", kernel(n, n + 3, memory[0], memory[argc > 2 ? 0 : 1], *memory[2], *memory[3]));
  for (int v = 0; v < 4; v++)
    for (int p = 0; p < SIDE * SIDE; p++) printf("%%a\\n", memory[v][p / SIDE][p %% SIDE]);
  return 0;
}
"""
FIRST_LINE = 12  # of the nest
PRODUCT = """\
  for (i = 0; i < n; i++)
    for (j = 0; j < n; j++)
      for (k = 0; k < m; k++) a[i][j] += b[i][k] * b[k][j];"""


def write(folder, nest, name="nest.c", before=""):
    (folder / name).write_text(PROGRAM % {"nest": nest, "before": before})
    return folder / name


@dataclass
class Tuned:
    file: Path
    json: dict
    text: str
    messages: str

    @property
    def region(self):
        return self.json["regions"][0]

    @property
    def statuses(self):
        return [trial["status"] for trial in self.region["trials"]]


def command(folder, source, *flags, cflags=()):
    output = folder / f"tuned{source.suffix}"
    files = ["-o", output, "--json", folder / "tuned.json", "--state", folder / "state"]
    compiler = [] if source.suffix == ".jscop" else ["--", "-O1", *cflags]
    return [PERFCAST, "tune", source, *files, "--threads", 2, "--repeats", 1, *flags, *compiler]


def tune(folder, source, *flags, cflags=(), **more):
    done = run(*command(folder, source, *flags, cflags=cflags), **more)
    document = json.loads((folder / "tuned.json").read_text())
    return Tuned(folder / f"tuned{source.suffix}", document, done.stdout, done.stderr)


def outputs(source, runs, compiler="clang-19", flags=()):
    program = source.with_suffix(".out")
    run(compiler, "-O1", "-ffp-contract=off", "-fopenmp", *flags, source, "-lm", "-o", program)
    return [run(program, *words, env={"OMP_NUM_THREADS": "3"}).stdout for words in runs]


def assert_same(source, tuned, runs=([], [0], [5], [40], [21, "aliased"]), **more):
    assert tuned.region["changed"], tuned.region["verdict"]
    assert not {"wrong", "failed"} & set(tuned.statuses), tuned.text
    assert outputs(source, runs, **more) == outputs(tuned.file, runs, **more)
