"""`perfcast tune` against -O3 and Polly on examples/loops, and its genetic search against random.

Every build is timed by the kernel's own clock, in turn, and must print the original's checksum.
"""

import argparse
import json
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import PERFCAST, ROOT, print_table, run

KERNELS = ["gemm", "2mm", "syr2k", "covariance", "jacobi_2d", "seidel_2d", "lu", "mvt"]
FOLDER = ROOT / "examples/loops"
FLAGS = ["-O3", "-march=native"]
POLLY = ["-mllvm", "-polly"]
PEERS: dict[str, list[str]] = {
    "-O3": [],
    "Polly": POLLY,
    "parallel Polly": [*POLLY, "-mllvm", "-polly-parallel", "-lgomp"],
}
THREADS = {"OMP_NUM_THREADS": "2", "OMP_PROC_BIND": "close", "OMP_PLACES": "cores"}
TARGET = 1.2


def measure(
    kernel: str, folder: Path, searches: list[str], seconds: float, rounds: int
) -> tuple[dict[str, float], dict[str, int]]:
    """The median seconds of each build, and how many candidates each search tried."""
    source = FOLDER / f"{kernel}.c"
    builds = {name: (source, flags) for name, flags in PEERS.items()}
    tried = {}
    for search in searches:
        stem = folder / f"{kernel}-{search}"
        options = ["--search", search, "--threads", "2", "--time-limit", str(seconds)]
        files = ["-o", f"{stem}.c", "--json", f"{stem}.json", "--state", str(stem), "--again"]
        run(PERFCAST, "tune", source, *options, *files, "--", *FLAGS)
        tried[search] = json.loads(Path(f"{stem}.json").read_text())["evaluations"]
        builds[search] = (Path(f"{stem}.c"), ["-fopenmp"])
    for name, (file, flags) in builds.items():
        run("clang-19", *FLAGS, "-w", "-I", FOLDER, file, *flags, "-o", folder / name)
    times: dict[str, list[float]] = {name: [] for name in builds}
    sums = {}
    for _ in range(rounds):
        for name in builds:
            done = run(folder / name, env=THREADS)
            times[name].append(float(done.stderr.split()[1]))
            sums[name] = done.stdout
    for search in searches:
        if sums[search] != sums["-O3"]:
            sys.exit(f"{kernel}: the {search} search's output has another checksum")
    return {name: statistics.median(runs) for name, runs in times.items()}, tried


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", default=KERNELS)
    parser.add_argument("--seconds", type=float, default=60, help="of each search")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--searches", default="genetic,random")
    parser.add_argument("--keep", type=Path, help="a folder for the tuned files")
    options = parser.parse_args()
    searches = options.searches.split(",")
    rows = []
    gains: dict[str, list[float]] = {search: [] for search in searches}
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(exist_ok=True)
        for kernel in options.kernels:
            times, tried = measure(kernel, folder, searches, options.seconds, options.rounds)
            row = [kernel, *(f"{1000 * times[peer]:.0f}" for peer in PEERS)]
            for search in searches:
                gains[search].append(min(times[peer] for peer in PEERS) / times[search])
                row.append(f"{1000 * times[search]:.0f} ({tried[search]})")
                row.append(f"{gains[search][-1]:.2f}")
            rows.append(row)
            print(*row, file=sys.stderr, flush=True)
    means = {search: statistics.geometric_mean(gains[search]) for search in searches}
    last = ["geometric mean", *[""] * len(PEERS)]
    headings = ["ms", *PEERS]
    for search in searches:
        headings += [f"{search} (candidates)", "gain"]
        last += ["", f"{means[search]:.2f}"]
    print_table(headings, [*rows, last])
    return 0 if means[searches[0]] >= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
