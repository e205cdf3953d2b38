"""Each host rule fires on a bad program, and its advice saves what it promises."""

import json
import re
import shlex
from dataclasses import dataclass

import pytest
from benchmarks.harness import PERFCAST, ROOT, run

CACHES = ["--cache", "L1=32K,8,64", "--cache", "L2=256K,8,64", "--cache", "L3=2M,16,64"]


@dataclass
class Case:
    """The finding is on the line marked HERE. The program is cured when CURED is defined."""

    rule: str
    words: str
    source: str


CASES = {
    "a product down the columns": Case(
        "loop-interchange",
        "Move the `j` loop (line 8) inside the `k` loop (line 9)",
        """double a[20][900], b[900][300], c[20][300];
        int main(void) {
          for (int i = 0; i < 20; i++)
        #ifdef CURED
            for (int k = 0; k < 900; k++)
              for (int j = 0; j < 300; j++)
        #else
            for (int j = 0; j < 300; j++)
              for (int k = 0; k < 900; k++)
        #endif
                c[i][j] += a[i][k] * b[k][j];  // HERE
        }""",
    ),
    "a cube from the outside in": Case(
        "loop-interchange",
        "Move the `z` loop (line 6) inside the `y` loop (line 8)",
        """float u[50][60][70];
        int main(void) {
        #ifdef CURED
          for (int x = 0; x < 50; x++) for (int y = 0; y < 60; y++) for (int z = 0; z < 70; z++)
        #else
          for (int z = 0; z < 70; z++)
            for (int x = 0; x < 50; x++)
              for (int y = 0; y < 60; y++)
        #endif
                u[x][y][z] = x;  // HERE
        }""",
    ),
    "a triangle with flat indices": Case(
        "loop-interchange",
        "Move the `col` loop (line 6) inside the `row` loop (line 7)",
        """double m[1500 * 1500];
        int main(void) {
        #ifdef CURED
          for (int row = 0; row < 1500; row++) for (int col = 0; col <= row; col++)
        #else
          for (int col = 0; col < 1500; col++)
            for (int row = col; row < 1500; row++)
        #endif
              m[col + row * 1500] += 1;  // HERE
        }""",
    ),
    "a transpose": Case(
        "tiling",
        "Split the `i` loop (line 7) and the `j` loop (line 8) into tiles of",
        """double from[1000][1000], to[1000][1000];
        int main(void) {
        #ifdef CURED
          for (int y = 0; y < 1000; y += T) for (int x = 0; x < 1000; x += T)
          for (int i = y; i < y + T && i < 1000; i++) for (int j = x; j < x + T && j < 1000; j++)
        #else
          for (int i = 0; i < 1000; i++)
            for (int j = 0; j < 1000; j++)
        #endif
              to[j][i] = from[i][j];  // HERE
        }""",
    ),
    "a product larger than L2": Case(
        "tiling",
        "with the loops over tiles outside the `i` loop (line 8)",
        """double a[100][288], b[288][288], c[100][288];
        int main(void) {
        #ifdef CURED
          for (int y = 0; y < 288; y += T) for (int x = 0; x < 288; x += T)
          for (int i = 0; i < 100; i++)
          for (int k = y; k < y + T && k < 288; k++) for (int j = x; j < x + T && j < 288; j++)
        #else
          for (int i = 0; i < 100; i++)
            for (int k = 0; k < 288; k++)
              for (int j = 0; j < 288; j++)
        #endif
                c[i][j] += a[i][k] * b[k][j];  // HERE
        }""",
    ),
    "rows of a power of two": Case(
        "padding",
        "Pad each row of `m` from 512 elements to 520 elements",
        """#ifdef CURED
        double m[200][520];
        #else
        double m[200][512];
        #endif
        int main(void) {
          for (int j = 0; j < 512; j++)
            for (int i = 0; i < 200; i++) m[i][j] = i;  // HERE
        }""",
    ),
    "nine arrays in step": Case(
        "padding",
        "Offset each of `a`, `b`, `c`, `d`, `e`, `f`, `g`, `h` and `s` by 64 bytes more",
        """#include <stdlib.h>
        #ifdef CURED
        #define NEW(n) (double*)aligned_alloc(4096, 1 << 20) + 8 * n
        #else
        #define NEW(n) aligned_alloc(4096, 1 << 20)
        #endif
        int main(void) {
          double *a = NEW(0), *b = NEW(1), *c = NEW(2), *d = NEW(3), *e = NEW(4), *f = NEW(5);
          double *g = NEW(6), *h = NEW(7), *s = NEW(8);
          for (int i = 0; i < 100000; i++)
            a[i] = 1, b[i] = 1, c[i] = 1, d[i] = 1, e[i] = 1, f[i] = 1, g[i] = 1, h[i] = 1,  // HERE
            s[i] = 1;
        }""",
    ),
    "two fields of eight": Case(
        "array-of-structs",
        "uses 16 of the 64 bytes of each `body`",
        """_Alignas(64) struct body { double x, vx, rest[6]; } p[50000];
        double x[50000], vx[50000];
        int main(void) {
          for (int step = 0; step < 5; step++)
        #ifdef CURED
            for (int i = 0; i < 50000; i++) x[i] += vx[i];
        #else
            for (int i = 0; i < 50000; i++) p[i].x += p[i].vx;  // HERE
        #endif
        }""",
    ),
    "a counter for each thread": Case(
        "false-sharing",
        "pad each thread's part of `counts` to 64 bytes",
        """#include <pthread.h>
        #ifdef CURED
        _Alignas(64) struct { _Alignas(64) long n; } counts[4];
        #else
        _Alignas(64) struct { long n; } counts[4];
        #endif
        static void* count(void* id) {
          for (int i = 0; i < 200000; i++) counts[(long)id].n += i;  // HERE
          return 0;
        }
        int main(void) {
          pthread_t threads[4];
          for (long id = 0; id < 4; id++) pthread_create(&threads[id], 0, count, (void*)id);
          for (long id = 0; id < 4; id++) pthread_join(threads[id], 0);
        }""",
    ),
    "elements dealt out in turn": Case(
        "false-sharing",
        "Give each thread one contiguous part of `v`",
        """_Alignas(64) float v[1024];
        int main(void) {
        #pragma omp parallel num_threads(4)
          for (int step = 0; step < 200; step++) {
        #ifdef CURED
        #pragma omp for schedule(static)
        #else
        #pragma omp for schedule(static, 1)
        #endif
            for (int i = 0; i < 1024; i++) v[i] += step;  // HERE
          }
        }""",
    ),
}


def analyse(source, folder, *flags, arguments=()):
    program, result = folder / "program", folder / "result.json"
    run(PERFCAST, "cc", "--for", "cache", "gcc", "-O1", "-fopenmp", *flags, source, "-o", program)
    options = ["-o", folder / "rec", *CACHES, "--json", result]
    run(PERFCAST, "run", *options, "--", program, *arguments)
    return json.loads(result.read_bytes())["host"]


def misses(host):
    return host["levels"]["L1"]["read_misses"] + host["levels"]["L1"]["write_misses"]


@pytest.mark.parametrize("name", CASES)
def test_advice_saves_what_it_promises(name, tmp_path):
    case = CASES[name]
    source = tmp_path / "case.c"
    source.write_text(case.source + "\n", encoding="utf-8")
    bad = analyse(source, tmp_path)
    (finding,) = [x for x in bad["advice"] if x["rule"] == case.rule]
    assert "HERE" in case.source.splitlines()[finding["line"] - 1]
    assert case.words in finding["message"]
    tile = [f"-DT={side}" for side in re.findall(r"tiles of (\d+)", finding["message"])]
    cured = analyse(source, tmp_path, "-DCURED", *tile)
    assert case.rule not in [x["rule"] for x in cured["advice"]]
    promised, saved = finding["saving"]["amount"], misses(bad) - misses(cured)
    print(f"\n{case.rule}, {name}: promised {promised:,}, saved {saved:,}\n{finding['message']}")
    assert saved == pytest.approx(promised, rel=0.1)


@pytest.mark.parametrize(
    "name, size",
    [
        ("triad", 100_000),
        ("matvec", 500),
        ("jacobi_2d", 300),
        ("laplace_3d", 70),
        ("matmul_ikj", 120),
        ("matmul_tiled", 250),
        ("gather", 20_000),
    ],
)
def test_good_code_gets_no_advice(name, size, tmp_path):
    host = analyse(ROOT / f"examples/host/{name}.c", tmp_path, arguments=[size])
    assert misses(host) > 100_000
    assert host["advice"] == []


def test_a_nest_in_the_wrong_order_names_a_tune_command_that_works(tmp_path):
    (tmp_path / "it's slow.c").write_text(
        """double a[600][600];
        void sweep(void) { for (int j = 0; j < 600; j++) for (int i = 0; i < 600; i++) a[i][j]++; }
        int main(void) { sweep(); return a[9][9] != 1; }"""
    )
    analyse(tmp_path / "it's slow.c", tmp_path)
    text = run(PERFCAST, "report", tmp_path / "rec", *CACHES).stdout.replace("\\\n", "")
    words = shlex.split(re.search(r"^ *perfcast (tune .*)", text, re.M)[1])
    said = run(PERFCAST, *words, "--always", "--evaluations", 1, cwd=tmp_path).stdout
    assert "sweep, lines 2-2" in said and "Rescheduled" in (tmp_path / "tuned.c").read_text()
