"""No host advice changes a program's results. The judge is the program with its loops swapped."""

import pytest
from benchmarks.harness import PERFCAST, record, result, run

PROGRAM = """#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>
enum { N = 200 };
double a[N][N], b[N][N], flat[N * N], column[N], sum, *rows[N];
long count, whole[N][N];
struct Grid {
  int width;
  std::vector<double> cells;
  double& operator()(int y, int x) { return cells[y * width + x]; }
} grid{N, std::vector<double>(N * N)};
#ifdef SWAPPED
#define LOOPS(first, last) for (int i = first; i < last; i++) for (int j = first; j < last; j++)
#else
#define LOOPS(first, last) for (int j = first; j < last; j++) for (int i = first; i < last; i++)
#endif
typedef double (*Rows)[N];
FUNCTIONS
void (*const all[])(int, int, Rows, Rows, Rows) = {NAMES};
int main(int, char** words) {
  for (int k = 0; k < N * N; k++) {
    a[k / N][k % N] = b[k / N][k % N] = flat[k] = grid.cells[k] = 1.0 / (1 + k % 97);
    whole[k / N][k % N] = k, rows[k / N] = a[k / N];
  }
  all[atoi(words[1])](N, N, a, a, b);
  unsigned long hash = count;
  const auto add = [&](double x) { long bits; memcpy(&bits, &x, 8); hash = hash * 31 + bits; };
  for (int k = 0; k < N * N; k++)
    add(a[k / N][k % N]), add(flat[k]), add(grid.cells[k]), add(column[k % N]), add(sum);
  printf("%lx", hash);
}
"""
INNER = "LOOPS(1, n - 1) "
KEEP_RESULTS = {
    "a_forward_dependence": INNER + "a[i][j] = a[i - 1][j - 1] + a[i][j + 1];",
    "a_sum_for_each_column": INNER + "column[j] += std::sqrt(a[i][j]);",
    "a_sum_of_integers": INNER + "count += whole[i][j];",
    "two_pointers": INNER + "p[i][j] = other[i + 1][j - 1];",
    "flat_indices": INNER + "{ int at = i * n + j; flat[at] += flat[at - n - 1]; }",
    "a_leading_dimension": INNER + "flat[i * stride + j] *= 2;",
    "an_accessor": INNER + "grid(i, j) += 1;",
    "row_pointers": INNER + "rows[i][j] += 1;",
    "a_temporary": "double t; " + INNER + "{ t = b[i][j]; a[i][j] = t * t; }",
}
CHANGE_RESULTS = {
    "a_skewed_dependence": INNER + "a[i][j] = a[i - 1][j + 1] + 1;",
    "a_flat_dependence": INNER + "flat[i * n + j] = flat[(i + 1) * n + j - 1] + 1;",
    "a_row_that_wraps": "LOOPS(0, n) if (i > 0) flat[i * n + j] += flat[i * n + j - 1];",
    "rows_that_overlap": "stride /= 2; "
    + INNER
    + "flat[i * stride + j] += flat[i * stride + j] + i;",
    "an_alias": INNER + "p[i][j] = same[i + 1][j - 1] + 1;",
    "an_alias_in_a_row": INNER + "rows[i][j] = a[i + 1][j - 1] + 1;",
    "a_sum_of_doubles": INNER + "sum += a[i][j] * whole[i][j];",
    "a_running_count": INNER + "a[i][j] = count++;",
    "a_call": INNER + "a[i][j] = rand();",
    "an_early_exit": INNER + "{ if (i + j == 380) return; a[i][j] = 0; }",
    "a_break": INNER + "{ if (i == 190 && j == 5) break; a[i][j] = 0; }",
    "an_accessor_with_a_dependence": INNER + "grid(i, j) = grid(i + 1, j - 1) + 1;",
    "the_last_match": INNER + "if (i + j == n && a[i][j] > 0) sum = i; else a[i][j] = 0;",
    "a_transposition": INNER + "a[i][j] = a[j][i] + 1;",
}
NESTS = KEEP_RESULTS | CHANGE_RESULTS
SMALL = ["--cache", "L1=4K,4,64"]


def build(folder, source, *flags):
    (folder / "m.cpp").write_text(source)
    run(PERFCAST, "cc", "--for", "cache", *flags, "g++", "m.cpp", "-o", "traced", cwd=folder)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nests")
    functions = "\n".join(
        f"void {name}(int n, int stride, Rows p, Rows same, Rows other) {{ {body} }}"
        for name, body in NESTS.items()
    )
    source = PROGRAM.replace("FUNCTIONS", functions).replace("NAMES", ", ".join(NESTS))
    build(folder, source, *(f"--function={name}" for name in NESTS))
    run("g++", "-DSWAPPED", "m.cpp", "-o", "swapped", cwd=folder)
    return folder


@pytest.mark.parametrize("name", NESTS)
def test_a_new_order_is_advised_only_if_it_keeps_the_results(folder, name):
    number = list(NESTS).index(name)
    keeps = run(folder / "traced", number).stdout == run(folder / "swapped", number).stdout
    assert keeps == (name in KEEP_RESULTS)
    host = result("report", record(folder, [folder / "traced", number]), *SMALL)["host"]
    rules = {finding["rule"] for finding in host["advice"]} & {"loop-interchange", "tiling"}
    assert rules == ({"loop-interchange"} if keeps else set())
    if name == "a_sum_of_doubles":
        assert any("must keep their order" in note for note in host["notes"])


def test_a_product_with_a_sum_between_its_loops(tmp_path):
    source = """double a[8][300], b[300][200], c[8][200];
    int main() {
      for (int i = 0; i < 8; i++)
        for (int j = 0; j < 200; j++) {
          double sum = 0;
          for (int k = 0; k < 300; k++) sum += a[i][k] * b[k][j];
          c[i][j] = sum;
        }
    }"""
    build(tmp_path, source)
    (finding,) = result("report", record(tmp_path, [tmp_path / "traced"]), *SMALL)["host"]["advice"]
    assert "Move the `j` loop" in finding["change"] and "becomes an array" in finding["change"]
