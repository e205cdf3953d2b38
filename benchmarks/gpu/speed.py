"""`perfcast report -m v100` against Oclgrind's interpreter, on a naive float GEMM.

perfcast is timed as a whole command: start-up, Clang, replay, verification and simulation of every
access. Only the driver's compiled kernel is cached, and for a first report not even that. Oclgrind
is timed for the kernel alone, with all cores, and with neither its counters nor its race detector.
"""

import argparse
import json
import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.harness import PERFCAST, Buffer, Launch, app, print_table, record, result, run

SOURCE = """
kernel void gemm(global const float* a, global const float* b, global float* c, int n) {
  int column = get_global_id(0), row = get_global_id(1);
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + column];
  c[row * n + column] = sum;
}
"""
STAGES = {
    "replay": "replay",
    "coalescing": "lockstep and coalescing",
    "first_level": "warp scheduler and L1",
    "shared_levels": "L2",
}


def gemm(n: int, rows: int) -> list[Launch]:
    return [Launch("gemm", [n, rows], [16, 16], [Buffer(n * n), Buffer(n * n), Buffer(n * n), n])]


def report_seconds(recording: Path, variables: dict[str, str]) -> float:
    start = time.perf_counter()
    run(PERFCAST, "report", recording, "-m", "v100", env=variables)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=512, help="a multiple of 16")
    parser.add_argument("--peer-rows", type=int, help="let Oclgrind compute only this many rows")
    parser.add_argument("--runs", type=int, default=7, help="of perfcast; the median counts")
    options = parser.parse_args()
    n, peer_rows = options.size, options.peer_rows or options.size

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        recording = record(folder, app(folder, SOURCE, gemm(n, n)))
        launch = result("report", recording, "-m", "v100", "--profile")["launches"][0]
        accesses = launch["global"]["loads"] + launch["global"]["stores"]
        if launch["status"] != "verified" or accesses != n * n * (2 * n + 1):
            raise SystemExit(f"the launch is {launch['status']}, with {accesses} accesses")
        times = [report_seconds(recording, {}) for _ in range(options.runs)]
        firsts = [
            report_seconds(recording, {"POCL_CACHE_DIR": str(folder / f"cache{i}")})
            for i in range(options.runs)
        ]
        peer = run("oclgrind", *app(folder, SOURCE, gemm(n, peer_rows)))

    seconds, peer_seconds = statistics.median(times), json.loads(peer.stdout)["seconds"]
    first = statistics.median(firsts)
    peer_accesses = accesses * peer_rows // n
    rate, peer_rate = accesses / seconds, peer_accesses / peer_seconds
    print_table(
        ["tool", "accesses", "seconds", "million accesses a second"],
        [
            ["perfcast", f"{accesses:,}", f"{seconds:.2f}", f"{rate / 1e6:.1f}"],
            ["its first report", f"{accesses:,}", f"{first:.2f}", f"{accesses / first / 1e6:.1f}"],
            ["Oclgrind", f"{peer_accesses:,}", f"{peer_seconds:.1f}", f"{peer_rate / 1e6:.2f}"],
        ],
    )
    stages = launch["profile"]
    print_table(
        ["stage", "processor seconds", "share"],
        [
            [label, f"{stages[key]:.2f}", f"{stages[key] / sum(stages.values()):.0%}"]
            for key, label in STAGES.items()
        ],
    )
    print(f"perfcast's runs took {min(times):.2f} to {max(times):.2f} s.")
    print(f"It handles {rate / peer_rate:.0f} times as many accesses a second as Oclgrind.")


if __name__ == "__main__":
    main()
