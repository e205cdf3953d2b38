"""`perfcast roofline` beside LLVM's interpreter on the same IR, and its memory as a run grows."""

import json
import tempfile
import time
from pathlib import Path

from benchmarks.harness import PERFCAST, Word, peak_bytes, print_table, run

# Without libc, most of which the interpreter cannot call.
PROGRAM = """
double a[N][N], b[N][N], c[N][N];
long next[N * N];
void mvm(void) {
  for (int i = 0; i < N; i++) {
    double sum = c[0][i];
    for (int j = 0; j < N; j++) sum += a[i][j] * b[0][j];
    c[0][i] = sum;
  }
}
void stencil(void) {
  for (int i = 1; i < N - 1; i++)
    for (int j = 1; j < N - 1; j++)
      b[i][j] = 0.2 * (a[i][j] + a[i - 1][j] + a[i + 1][j] + a[i][j - 1] + a[i][j + 1]);
}
void scatter(void) {
  for (unsigned long i = 0, k = 1; i < N * N; i++) next[k = (k * 69069 + 1) % (N * N)] += i;
}
__attribute__((noinline)) void work(void) {
  for (volatile int pass = 0; pass < PASSES; pass++) KERNEL();
}
int main(void) { work(); return 0; }
"""


def build(folder: Path, kernel: str, passes: int) -> list[Word]:
    (folder / "main.c").write_text(PROGRAM)
    flags = ["-O3", "-fno-vectorize", "-fno-slp-vectorize", "-ffp-contract=off"]
    sizes = ["-DN=1024", f"-DKERNEL={kernel}", f"-DPASSES={passes}"]
    run("clang-19", *flags, *sizes, "-S", "-emit-llvm", "main.c", cwd=folder)
    run(PERFCAST, "cc", "--for", "roofline", "clang-19", "main.ll", "-o", "app", cwd=folder)
    options: list[Word] = ["--function", "work", "-m", "sandybridge", "--json", folder / "out.json"]
    return [PERFCAST, "roofline", *options, "--", folder / "app"]


def seconds(*argv: Word) -> float:
    start = time.perf_counter()
    run(*argv)
    return time.perf_counter() - start


def nodes(folder: Path) -> int:
    return int(json.loads((folder / "out.json").read_text())["nodes"])


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rows: list[list[object]] = []
        for kernel in ("mvm", "stencil", "scatter"):
            command = build(folder, kernel, 3)
            ours = min(seconds(*command) for _ in range(3))
            theirs = min(
                seconds("lli-19", "-force-interpreter", folder / "main.ll") for _ in range(3)
            )
            rate = f"{nodes(folder) / ours / 1e6:.0f} M"
            times = [f"{theirs:.2f} s", f"{ours:.2f} s", f"{theirs / ours:.1f}"]
            rows.append([kernel, f"{nodes(folder):,}", *times, rate])
        print_table(["kernel", "nodes", "lli", "perfcast", "ratio", "nodes a second"], rows)
        rows = []
        for passes in (2, 20, 100):
            peak = peak_bytes(*build(folder, "mvm", passes))
            rows.append([f"{nodes(folder):,}", f"{peak / 2**20:.0f} MiB"])
        print_table(["nodes of mvm", "peak memory"], rows)


if __name__ == "__main__":
    main()
