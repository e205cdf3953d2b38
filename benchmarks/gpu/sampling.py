"""How far sampled traffic is from that of a whole simulation, on twelve unlike kernels.

Each runs through `perfcast predict`, which chooses the sample. A launch that it would simulate
whole gets `--sample 10%`. A figure passes if it is within 5%, or inside an interval that is at most
15% wide.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.gpu.kernels import SOURCES
from benchmarks.harness import Json, print_table, result

MATRICES = "a=float:n*n b=float:n*n c=float:n*n"
SQUARES = "in=float:n*n out=float:n*n"
# The global size, the local size, and the arguments.
CALLS = {
    "gemm": ("n,n", "16,16", f"n=1024 {MATRICES}"),
    "tiled_gemm": ("n,n", "16,16", f"n=1280 {MATRICES}"),
    "transpose": ("n,n", "16,16", f"n=4096 {SQUARES}"),
    "tiled_transpose": ("n,n", "16,16", f"n=4096 {SQUARES}"),
    "stencil": ("n,n", "32,8", f"n=4096 {SQUARES}"),
    "stencil_3d": ("n,n,n", "32,4,2", "n=320 in=float:n*n*n out=float:n*n*n"),
    "matvec": ("n", "64", "n=8192 a=float:n*n x=float:n y=float:n"),
    "gather": ("1<<23", "256", "index=int:1<<23:random in=float:1<<23 out=float:1<<23"),
    "saxpy": ("1<<24", "256", "x=float:1<<24 y=float:1<<24 a=2"),
    "reduce": ("1<<24", "256", "in=float:1<<24 out=float:1<<16"),
    "histogram": ("1<<23", "256", "in=@values.npy bins=int:1<<16"),
    "ragged_rows": ("1<<22", "128", "lengths=@lengths.npy in=float:1<<26 out=float:1<<22"),
}
READS_AND_WRITES = ["read_hits", "read_misses", "write_hits", "write_misses"]


def predict(folder: Path, kernel: str, machine: str, *flags: str) -> Json:
    size, local, arguments = CALLS[kernel]
    words = [f"--arg={word}".replace("@", f"@{folder}/") for word in arguments.split()]
    words += ["-m", machine, "--global", size, "--local", local, "--timeout", "1000", *flags]
    launch: Json = result("predict", folder / f"{kernel}.cl", *words)["launches"][0]
    return launch


def traffic(launch: Json, level: str) -> int:
    if level == "DRAM":
        return sum(launch["dram"].values())
    return sum(launch["levels"][level][key] for key in READS_AND_WRITES)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", default=CALLS)
    parser.add_argument("--machine", default="a100")
    options = parser.parse_args()
    rows, failures = [], 0
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        random = np.random.default_rng(1)
        np.save(folder / "values.npy", random.integers(0, 1 << 16, 1 << 23, np.int32))
        np.save(folder / "lengths.npy", random.integers(1, 17, 1 << 22, np.int32))
        for kernel in options.kernels:
            (folder / f"{kernel}.cl").write_text(SOURCES[kernel])
            part = predict(folder, kernel, options.machine)
            if part["estimated"]:
                whole = predict(folder, kernel, options.machine, "--sample", "100%")
            else:
                whole, part = part, predict(folder, kernel, options.machine, "--sample", "10%")
            if not part["estimated"]:
                raise SystemExit(f"{kernel} is too short to be sampled on {options.machine}")
            cut = f", {part['loop_limit']} iterations" if part["loop_limit"] else ""
            rows.append([kernel, f"{part['simulated_groups'] / part['groups']:.0%}{cut}"])
            for level in "L1", "L2", "DRAM":
                true, estimate = max(1, traffic(whole, level)), max(1, traffic(part, level))
                low, high = part["intervals"]["traffic"][level]
                if high == 0 and true == 1:
                    rows[-1].append("none")
                    continue
                width = (high - low) / estimate
                error = estimate / true - 1
                passes = abs(error) <= 0.05 or (low <= true <= high and width <= 0.15)
                failures += not passes
                rows[-1].append(
                    f"{error:+.1%} ({low / estimate - 1:+.0%} to {high / estimate - 1:+.0%})"
                )
                rows[-1][-1] += "" if passes else ", fails"
    print_table(["kernel", "sample", "L1", "L2", "DRAM"], rows)
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
