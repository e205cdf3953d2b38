"""Records and replays programs from Debian's packages, and counts the launches that are verified.

Both engines replay each launch, and must give equal counts and verdicts.
Each program also runs without perfcast, and its result and exit status must be the same. Programs
that fail on their own are left out. With cold caches the whole sweep takes 20 minutes or more on
two cores, much of it in PoCL's compiler.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import zip_longest
from os import sched_getaffinity
from pathlib import Path
from typing import Optional, Sequence

from benchmarks.harness import PERFCAST, PYTHON, ROOT, Json, Word, print_table, run
from benchmarks.gpu.library_apps import OPENCV, PYOPENCL

CLBLAST = "dot gemv gemm axpy nrm2 amax ger trsv omatcopy im2col had".split()
PIGLIT_FOLDERS = ["tests/cl/program/execute", "generated_tests/cl"]
COMPLAINT = "perfcast:(?! this CPU took)"
TIMING = r"\d[\d.e+-]*"


@dataclass
class Program:
    suite: str
    name: str
    command: Sequence[Word]
    record_flags: Sequence[str] = ()
    varying: str = r"$^"  # what may differ between two runs' outputs
    success: str = ""  # what the output of a good run holds


@dataclass
class Outcome:
    program: Program
    passes_alone: bool = True
    harm: str = ""
    statuses: Counter[str] = field(default_factory=Counter)
    disagreeing: int = 0  # launches on which the two engines differ
    reasons: list[str] = field(default_factory=list)


def programs() -> list[Program]:
    found = []
    piglit = next(Path("/usr/lib").glob("*/piglit"))
    for folder in PIGLIT_FOLDERS:
        for test in sorted((piglit / folder).rglob("*")):
            if test.suffix in (".cl", ".program_test"):
                command = [piglit / "bin/cl-program-tester", test]
                name = str(test.relative_to(piglit / folder))
                found.append(
                    Program("piglit", name, command, ["--all"], success='PIGLIT: {"result": "pass"')
                )
    found += [Program("clblast", name, [f"clblast_test_x{name}", "-q"]) for name in CLBLAST]
    apps = ROOT / "benchmarks/gpu/library_apps.py"
    found += [Program("pyopencl", name, [PYTHON, apps, name]) for name in PYOPENCL]
    found += [
        Program("opencv", name, [PYTHON, apps, name], ["--as", "v100"], success="OpenCL")
        for name in OPENCV
    ]
    for name, shape in {
        "1-D": "-x 4096",
        "2-D": "-x 120 -y 64",
        "3-D double": "-x 16 -y 16 -z 16 --double",
    }.items():
        found.append(
            Program(
                "clfft",
                name,
                ["clFFT-client", "-c", *shape.split()],
                varying=TIMING,
                success="PASS",
            )
        )
    for name in "global-bandwidth", "compute-sp", "compute-integer", "kernel-latency":
        found.append(Program("clpeak", name, ["clpeak", f"--{name}"], varying=TIMING))
    return found


def disagreements(one: Json, other: Json) -> list[str]:
    """The keys of a launch that differ. Rounding may, and so may the first wrong value."""
    keys = (one.keys() | other.keys()) - {"largest_error", "reason"}
    return sorted(key for key in keys if one.get(key) != other.get(key))


def try_program(program: Program, threads: int) -> Outcome:
    def ending(done: "subprocess.CompletedProcess[str]") -> tuple[int, str, str]:
        return done.returncode, re.sub(program.varying, "", done.stdout), done.stderr

    with tempfile.TemporaryDirectory() as folder:
        # Without perfcast, OpenCV needs telling that a CPU device will do.
        alone = run(
            *program.command, check=False, cwd=folder, env={"OPENCV_OPENCL_DEVICE": ":CPU:"}
        )
        if alone.returncode != 0 or program.success not in alone.stdout:
            return Outcome(program, passes_alone=False)
        recorded = run(
            PERFCAST,
            "record",
            *program.record_flags,
            "--",
            *program.command,
            check=False,
            cwd=folder,
        )
        outcome = Outcome(program)
        # PoCL prints its compiler's warnings only when it has not cached the program.
        if ending(recorded)[:2] != ending(alone)[:2] or re.search(COMPLAINT, recorded.stderr):
            outcome.harm = f"alone {ending(alone)!r:.300}, recorded {ending(recorded)!r:.300}"
        replay: list[Word] = [PERFCAST, "replay", "--json", "-", "-j", threads, "--engine"]
        jit, pocl = (
            json.loads(run(*replay, engine, cwd=folder).stdout)["launches"]
            for engine in ("jit", "pocl")
        )
    absent: Json = {}
    for launch, other in zip_longest(jit, pocl, fillvalue=absent):
        if keys := disagreements(launch, other):
            outcome.disagreeing += 1
            outcome.reasons.append(f"{launch.get('kernel')}: the engines disagree on {keys[:3]}")
    for launch in jit:
        outcome.statuses[launch["status"]] += 1
        if launch["status"] != "verified":
            outcome.reasons.append(f"{launch['kernel']} {launch['status']}: {launch['reason']}")
    return outcome


def sweep(chosen: Sequence[Program], jobs: Optional[int] = None) -> list[Outcome]:
    def one(program: Program) -> Outcome:
        outcome = try_program(program, 1 if program.suite == "piglit" else 2)
        counts = dict(outcome.statuses) if outcome.passes_alone else "fails without perfcast"
        lines = [f"{program.suite} {program.name}: {counts}", *dict.fromkeys(outcome.reasons)]
        lines += [f"CHANGED: {outcome.harm}"] if outcome.harm else []
        print("\n  ".join(lines), file=sys.stderr, flush=True)
        return outcome

    with ThreadPoolExecutor(jobs or len(sched_getaffinity(0))) as pool:
        return list(pool.map(one, chosen))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="only where 'SUITE NAME' matches")
    parser.add_argument("--jobs", type=int, help="programs at a time (one per processor)")
    options = parser.parse_args()
    outcomes = sweep(
        [p for p in programs() if re.search(options.pattern, f"{p.suite} {p.name}")], options.jobs
    )
    rows = []
    for suite in dict.fromkeys(outcome.program.suite for outcome in outcomes):
        own = [x for x in outcomes if x.program.suite == suite and x.passes_alone]
        statuses = sum((x.statuses for x in own), Counter[str]())
        share = f"{statuses['verified'] / max(1, statuses.total()):.2%}"
        counts = [statuses.total(), share, statuses["differs"], statuses["skipped"]]
        counts.append(sum(x.disagreeing for x in own))
        rows.append([suite, len(own), sum(bool(x.harm) for x in own), *counts])
    headings = ["suite", "programs", "changed", "launches", "verified", "differ", "skipped"]
    print_table([*headings, "engines disagree"], rows)
    sys.exit(any(outcome.harm or outcome.disagreeing for outcome in outcomes))


if __name__ == "__main__":
    main()
