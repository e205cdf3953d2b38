"""`perfcast report -m v100` against Oclgrind's interpreter, on a naive float GEMM.

perfcast is timed as a whole command: start-up, Clang, replay, verification and simulation of every
access. Oclgrind is timed for the kernel alone, with all cores, and with no plugin.
"""

import argparse
import json
import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.gpu.kernels import SOURCES
from benchmarks.harness import PERFCAST, Buffer, Launch, app, print_table, record, result, run

STAGES = {
    "replay": "replay",
    "coalescing": "lockstep and coalescing",
    "first_level": "warp scheduler and L1",
    "shared_levels": "L2",
}


def gemm(n: int, rows: int) -> list[Launch]:
    return [Launch("gemm", [n, rows], [16, 16], [Buffer(n * n), Buffer(n * n), Buffer(n * n), n])]


def report_seconds(recording: Path) -> float:
    start = time.perf_counter()
    run(PERFCAST, "report", recording, "-m", "v100")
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
        recording = record(folder, app(folder, SOURCES["gemm"], gemm(n, n)))
        launch = result("report", recording, "-m", "v100", "--profile")["launches"][0]
        accesses = launch["global"]["loads"] + launch["global"]["stores"]
        if launch["status"] != "verified" or accesses != n * n * (2 * n + 1):
            raise SystemExit(f"the launch is {launch['status']}, with {accesses} accesses")
        times = [report_seconds(recording) for _ in range(options.runs)]
        peer = run("oclgrind", *app(folder, SOURCES["gemm"], gemm(n, peer_rows)))

    seconds, peer_seconds = statistics.median(times), json.loads(peer.stdout)["seconds"]
    peer_accesses = accesses * peer_rows // n
    rate, peer_rate = accesses / seconds, peer_accesses / peer_seconds
    print_table(
        ["tool", "accesses", "seconds", "million accesses a second"],
        [
            ["perfcast", f"{accesses:,}", f"{seconds:.2f}", f"{rate / 1e6:.1f}"],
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
