"""How well `perfcast blocks` finds known shares of a program's time, and what sampling costs."""

import json
import shutil
import statistics
import tempfile
import time
from pathlib import Path
from typing import Sequence

from benchmarks.harness import PERFCAST, ROOT, Json, Word, print_table, run

METHODS = ("perf", "timer")
LOOPS = ("first", "second", "third")
CASES = ("plain", "threads", "child", "exec", "library")
COMPILE = (
    "clang-19",
    "-O1",
    "-fno-omit-frame-pointer",
    ROOT / "benchmarks/cpuside/blocks/known_shares.c",
)


def build(folder: Path) -> Path:
    run(*COMPILE, "-o", folder / "shares")
    run(*COMPILE, "-shared", "-fPIC", "-o", folder / "second.so")
    shutil.copy(folder / "second.so", folder / "third.so")
    return folder / "shares"


def command(app: Path, case: str, seconds: float) -> list[Word]:
    if case == "exec":
        return ["sh", "-c", '"$0" plain "$1"; true', app, str(seconds)]
    return [app, case, str(seconds), app.with_name("second.so"), app.with_name("third.so")]


def blocks(*words: Word, under: Sequence[Word] = ()) -> tuple[Json, str]:
    """The profile, and what was printed."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "profile.json"
        done = run(*under, PERFCAST, "blocks", "--json", file, *words)
        return json.loads(file.read_text()), done.stdout


def worst_error(profile: Json, printed: str) -> float:
    """In points, between a loop's weight and its share by the app's own clock."""
    lines = [line.split() for line in printed.splitlines()]
    seconds = {x[0]: float(x[1]) for x in lines if len(x) == 2 and x[0] in LOOPS}
    weights = {
        x: sum(f["weight"] for f in profile["functions"] if f["function"] == x) for x in LOOPS
    }
    return 100 * max(float(abs(weights[x] - seconds[x] / sum(seconds.values()))) for x in LOOPS)


def accuracy(app: Path) -> None:
    rows = []
    for method in METHODS:
        runs = [blocks("--method", method, "--", *command(app, case, 1)) for case in CASES]
        rows.append([method, *(f"{worst_error(*one):.2f}" for one in runs)])
    print_table(["worst error, points", *CASES], rows)


def overhead(app: Path, rounds: int = 11) -> None:
    ways: dict[str, list[Word]] = {"alone": [], "alone again": []}
    for method in METHODS:
        ways[method] = [PERFCAST, "blocks", "--method", method, "--"]
        ways[f"{method} -g"] = [PERFCAST, "blocks", "--method", method, "-g", "--"]
    inside: dict[str, list[float]] = {way: [] for way in ways}
    whole: dict[str, list[float]] = {way: [] for way in ways}
    for _ in range(rounds):
        for way, before in ways.items():
            start = time.monotonic()
            inside[way].append(float(run(*before, app, "work", 1000).stdout.split()[0]))
            whole[way].append(time.monotonic() - start)
    rows = []
    for way in ways:
        ratio = statistics.median(a / b for a, b in zip(inside[way], inside["alone"]))
        around = statistics.median(a - b for a, b in zip(whole[way], inside[way]))
        seconds = statistics.median(inside[way])
        rows.append([way, f"{seconds:.3f}", f"{ratio - 1:+.1%}", f"{1000 * around:.0f}"])
    print_table(["run", "app's seconds", "overhead", "ms before and after"], rows)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        app = build(Path(folder))
        accuracy(app)
        overhead(app)


if __name__ == "__main__":
    main()
