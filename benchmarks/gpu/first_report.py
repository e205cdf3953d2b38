"""A first `perfcast report -m a100` against Oclgrind's interpreter, and against an app's first run.

perfcast is timed as a whole command, with every cache folder empty and every access simulated.
Oclgrind is timed for the kernel alone, with all cores, and with no plugin.
"""

import argparse
import json
import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.gpu.kernels import SOURCES, gather, matvec, square
from benchmarks.gpu.library_apps import PYOPENCL
from benchmarks.harness import PERFCAST, PYTHON, ROOT, Word, app, print_table, record, result, run

LAUNCHES = {
    "naive GEMM, 256³": square("gemm", 256, 3),
    "naive transpose, 2048²": square("transpose", 2048),
    "tiled transpose, 2048²": square("tiled_transpose", 2048),
    "stencil, 2048²": square("stencil", 2048),
    "matrix times vector, 1024²": matvec(1024),
    "random gather, 4 Mi": gather(1 << 22),
}


def first_seconds(*command: Word) -> float:
    with tempfile.TemporaryDirectory() as empty:
        caches = {name: empty for name in ("XDG_CACHE_HOME", "POCL_CACHE_DIR", "PERFCAST_CACHE")}
        start = time.perf_counter()
        run(*command, env=caches)
        return time.perf_counter() - start


def report_seconds(recording: Path, runs: int) -> float:
    for launch in result("report", recording, "-m", "a100")["launches"]:
        if launch["status"] != "verified" or launch["estimated"]:
            raise SystemExit(f"{launch['kernel']} is {launch['status']}: {launch['reason']}")
    command: list[Word] = [PERFCAST, "report", recording, "-m", "a100"]
    return statistics.median(first_seconds(*command) for _ in range(runs))


def against_oclgrind(folder: Path, runs: int) -> None:
    rows, ratios = [], []
    for name, launch in LAUNCHES.items():
        command = app(folder, SOURCES[launch.kernel], [launch])
        ours = report_seconds(record(folder, command), runs)
        peer = json.loads(run("oclgrind", *command).stdout)["seconds"]
        ratios.append(peer / ours)
        rows.append([name, f"{ours:.3f}", f"{peer:.2f}", f"{peer / ours:.1f}"])
    print_table(["kernel", "first report, s", "Oclgrind, s", "ratio"], rows)
    print(f"Geometric mean {statistics.geometric_mean(ratios):.1f}, least {min(ratios):.1f}.\n")


def against_the_app(folder: Path, runs: int) -> None:
    rows = []
    for name in PYOPENCL:
        command: list[Word] = [PYTHON, ROOT / "benchmarks/gpu/library_apps.py", name]
        ours, own = report_seconds(record(folder, command), runs), first_seconds(*command)
        rows.append([name, f"{ours:.3f}", f"{own:.2f}", f"{ours / own:.0%}"])
    print_table(["pyopencl", "first report, s", "the app's first run, s", "share"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5, help="of perfcast; the median counts")
    runs = parser.parse_args().runs
    with tempfile.TemporaryDirectory() as folder:
        against_oclgrind(Path(folder), runs)
        against_the_app(Path(folder), runs)


if __name__ == "__main__":
    main()
