"""The cycles that `perfcast roofline` and llvm-mca predict for this CPU, beside measured time.

The kernels of kernels.c are built with -O3 -march=native. Pragmas give each loop one element an
iteration, or four vectors of four. The measured time is the least of a batch of uninstrumented
calls, in five turns of 0.2 seconds. perfcast schedules the same batch, after one call that warms
the caches. llvm-mca gets 1,000 iterations of the inner loop's assembly, without the outer loops.
"""

import argparse
import json
import re
import tempfile
from pathlib import Path
from statistics import mean, median

import tomllib
from benchmarks.harness import PERFCAST, ROOT, print_table, run

SOURCE = ROOT / "benchmarks/cpuside/roofline/kernels.c"
FLAGS = ["-O3", "-march=native", "-fno-math-errno", "-fno-slp-vectorize"]
TURNS = 5
DEVELOPED_ON = 19  # the first kernels; the rest are held out


def inner_loop(assembly: str, function: str) -> str:
    """From the label of the function's only innermost loop to the jump back to it."""
    body = assembly.split(f"\n{function}:")[1].split(".Lfunc_end")[0]
    loops = re.findall(r"^((\.LBB\w+):(?:(?!^\.LBB).)*?^\tj\w+\t\2$)", body, re.M | re.S)
    if len(loops) != 1:
        raise RuntimeError(f"{function} was compiled to {len(loops)} inner loops, not one")
    return f"{loops[0][0]}\n"


def mca_cycles(loop: str) -> float:
    """Of one iteration."""
    done = run("llvm-mca-19", "-mcpu=native", "-iterations=1000", "--json", input=loop)
    return int(json.loads(done.stdout)["CodeRegions"][0]["SummaryView"]["TotalCycles"]) / 1000


def predicted_cycles(app: Path, name: str, machine: Path) -> int:
    flags = ["--function", name, "-m", str(machine), "-warm-cache", "--json", "-"]
    done = run(PERFCAST, "roofline", *flags, "--", app, name)
    return int(json.loads(done.stdout)["cycles"])


def print_summary(errors: list[tuple[str, float, float]]) -> None:
    rows = []
    for bound in "latency", "throughput", "memory", "all":
        _, ours, theirs = zip(*(row for row in errors if bound in (row[0], "all")))
        sizes = [[abs(error) for error in tool] for tool in (ours, theirs)]
        figures = [*map(mean, sizes), *map(median, sizes), *map(max, sizes)]
        rows.append([bound, len(ours)] + [f"{figure:.1%}" for figure in figures])
    headings = ["mean error", "llvm-mca's", "median error", "llvm-mca's", "worst", "llvm-mca's"]
    print_table(["bound", "kernels", *headings], rows)


def compare(folder: Path, machine: Path, held_out: bool) -> None:
    clock_ghz = tomllib.loads(machine.read_text(encoding="utf-8"))["core"]["clock_ghz"]
    native, traced = folder / "native", folder / "traced"
    run("clang-19", *FLAGS, SOURCE, "-o", native, "-lm")
    run(PERFCAST, "cc", "--for", "roofline", "clang-19", *FLAGS, SOURCE, "-o", traced, "-lm")
    assembly = run("clang-19", *FLAGS, "-S", SOURCE, "-o", "-").stdout
    kernels = [line.split() for line in run(native).stdout.splitlines()]
    kernels = kernels if held_out else kernels[:DEVELOPED_ON]
    # In turns, so that a busy moment spoils no kernel's best time.
    turns = [[float(run(native, row[0], "0.2").stdout) for row in kernels] for _ in range(TURNS)]
    rows, errors = [], []
    for (name, bound, elements, step), times in zip(kernels, zip(*turns)):
        measured = min(times) * clock_ghz / int(elements)
        ours = predicted_cycles(traced, name, machine) / int(elements)
        theirs = mca_cycles(inner_loop(assembly, name)) / int(step)
        errors.append((bound, ours / measured - 1, theirs / measured - 1))
        rows.append(
            [name, bound, "scalar" if step == "1" else "vector"]
            + [f"{cycles:.3g}" for cycles in (measured, ours, theirs)]
            + [f"{error:+.0%}" for error in errors[-1][1:]]
        )
    headings = ["measured", "perfcast", "llvm-mca", "error", "llvm-mca's"]
    print_table(["kernel", "bound", "code", *headings], rows)
    print_summary(errors[:DEVELOPED_ON])
    if held_out:
        print("Held out:")
        print_summary(errors[DEVELOPED_ON:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--machine", type=Path, help="from --calibrate; else it is measured now")
    parser.add_argument("--held-out", action="store_true", help="add ten that nothing is fitted to")
    options = parser.parse_args()
    machine = options.machine
    with tempfile.TemporaryDirectory() as folder:
        if machine is None:
            machine = Path(folder) / "calibrated.toml"
            run(PERFCAST, "machines", "--calibrate", "-o", machine)
        compare(Path(folder), machine, options.held_out)


if __name__ == "__main__":
    main()
