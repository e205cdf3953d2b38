"""Holds host code's misses and speed against Cachegrind's, on the kernels of examples/host."""

import argparse
import json
import shutil
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median

from benchmarks.harness import PERFCAST, ROOT, Json, Word, peak_bytes, print_table, run

# For each kernel, a size that takes a moment and one that takes Cachegrind some seconds.
SIZES = {
    "triad": (20_000, 2_000_000),
    "matvec": (200, 1800),
    "jacobi_2d": (150, 1000),
    "laplace_3d": (50, 150),
    "matmul_ijk": (128, 450),
    "matmul_ikj": (120, 450),
    "matmul_tiled": (150, 450),
    "transpose": (600, 1500),
    "gather": (10_000, 300_000),
    "particles": (10_000, 400_000),
}
# Size, ways and line. Cachegrind has two levels, so perfcast is given the same two.
Level = tuple[int, int, int]
L1 = (32 << 10, 8, 64)
LAST = (8 << 20, 16, 64)


@dataclass
class Kernel:
    source: Path
    plain: Path
    traced: Path
    recording: Path


def build(name: str, folder: Path, compiler: str = "gcc") -> Kernel:
    source = ROOT / f"examples/host/{name}.c"
    kernel = Kernel(source, folder / name, folder / f"{name}-traced", folder / f"{name}.rec")
    # Cachegrind 3.19 cannot read all of DWARF 5.
    run(compiler, "-O2", "-gdwarf-4", source, "-o", kernel.plain)
    run(PERFCAST, "cc", "--for", "cache", compiler, "-O2", source, "-o", kernel.traced)
    return kernel


def cachegrind(kernel: Kernel, size: int, first: Level = L1) -> dict[str, int]:
    """Its counts for the function `kernel`, by event."""
    output = kernel.plain.with_suffix(".cachegrind")
    levels = {"I1": L1, "D1": first, "LL": LAST}
    flags = [f"--{name}={size},{ways},{line}" for name, (size, ways, line) in levels.items()]
    flags += ["--cache-sim=yes", f"--cachegrind-out-file={output}"]
    run("valgrind", "--tool=cachegrind", *flags, kernel.plain, size)
    counts: dict[str, int] = {}
    inside = False
    for line in output.read_text(encoding="utf-8").splitlines():
        if line.startswith("events:"):
            counts = dict.fromkeys(line.split()[1:], 0)
        elif line.startswith("fn="):
            inside = line == "fn=kernel"
        elif inside and line[:1].isdigit():
            for event, count in zip(counts, line.split()[1:]):
                counts[event] += int(count)
    return counts


def command(kernel: Kernel, size: int, first: Level = L1) -> list[Word]:
    argv: list[Word] = [PERFCAST, "run", "-o", kernel.recording]
    for name, (capacity, ways, line) in ("L1", first), ("L2", LAST):
        argv += ["--cache", f"{name}={capacity},{ways},{line}"]
    return [*argv, "--json", kernel.traced.with_suffix(".json"), "--", kernel.traced, size]


def perfcast(kernel: Kernel, size: int, first: Level = L1) -> Json:
    run(*command(kernel, size, first))
    host: Json = json.loads(kernel.traced.with_suffix(".json").read_bytes())["host"]
    return host


def kernel_misses(host: Json) -> int:
    levels = [site["levels"]["L1"] for site in host["sites"] if site["function"] == "kernel"]
    return sum(level["read_misses"] + level["write_misses"] for level in levels)


def compare(kernel: Kernel, size: int, repeats: int) -> tuple[float, float, list[object]]:
    """The error in misses, the ratio of speeds, and the table's row."""
    their_times, our_times = [], []
    for _ in range(repeats):
        start = time.perf_counter()
        counts = cachegrind(kernel, size)
        middle = time.perf_counter()
        host = perfcast(kernel, size)
        their_times.append(middle - start)
        our_times.append(time.perf_counter() - middle)
    theirs, ours = counts["D1mr"] + counts["D1mw"], kernel_misses(host)
    error = ours / theirs - 1
    ratio = median(their_times) / median(our_times)
    accesses = host["loads"] + host["stores"]
    stored = sum(path.stat().st_size for path in kernel.recording.rglob("*") if path.is_file())
    row: list[object] = [f"`{kernel.source.stem} {size}`", f"{accesses / 1e6:.0f} M"]
    row += [f"{theirs:,}", f"{ours:,}", f"{abs(error):.3%}"]
    row += [f"{median(their_times):.2f}", f"{median(our_times):.2f}", f"{ratio:.1f}"]
    return error, ratio, [*row, f"{stored / accesses:.2g}"]


def memory(folder: Path) -> None:
    """Of `report` alone, since the app's own memory is not ours."""
    rows = []
    for name, sizes in ("matmul_ijk", (450, 970)), ("gather", (300_000, 3_000_000)):
        kernel = build(name, folder)
        for size in sizes:
            host = perfcast(kernel, size)
            peak = peak_bytes(PERFCAST, "report", kernel.recording, "-m", "zen3")
            accesses = host["loads"] + host["stores"]
            rows.append([f"`{name} {size}`", f"{accesses / 1e6:,.0f} M", f"{peak / 2**20:.0f}"])
    print_table(["kernel", "accesses", "peak of `report`, MiB"], rows)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", help=f"of {', '.join(SIZES)}; by default, all")
    parser.add_argument("--cc", default="gcc")
    parser.add_argument("--repeats", type=int, default=3, help="the median time is shown")
    parser.add_argument("--memory", action="store_true", help="measure peak memory instead")
    options = parser.parse_args()
    if unknown := set(options.kernels) - set(SIZES):
        parser.error(f"there is no kernel {min(unknown)}; see --help")
    if options.repeats < 1:
        parser.error("--repeats must be at least 1")
    if not shutil.which("valgrind"):
        parser.error("valgrind is missing; install the package of that name")
    with tempfile.TemporaryDirectory() as folder:
        if options.memory:
            memory(Path(folder))
            return 0
        results = [
            compare(build(name, Path(folder), options.cc), SIZES[name][1], options.repeats)
            for name in options.kernels or SIZES
        ]
    worst = max(abs(error) for error, _, _ in results)
    ratios = [ratio for _, ratio, _ in results]
    rows = [row for _, _, row in results]
    headings = ["kernel", "accesses", "Cachegrind's L1 misses", "ours", "difference"]
    print_table(
        [*headings, "Cachegrind, s", "ours, s", "speed-up", "stored bytes per access"], rows
    )
    print(f"Largest difference: {worst:.3%}.", end=" ")
    print(f"Speed-up: geometric mean {geometric_mean(ratios):.1f}, least {min(ratios):.1f}.")
    return 0 if worst <= 0.02 and min(ratios) >= 1.5 else 1


if __name__ == "__main__":
    sys.exit(main())
