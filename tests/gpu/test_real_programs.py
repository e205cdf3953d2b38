"""A slice of benchmarks/gpu/sweep.py: programs that Debian ships, recorded and replayed."""

import pytest
from benchmarks.gpu.sweep import programs, try_program

SLICE = [
    "pyopencl reduction",
    "pyopencl scan",
    "clblast dot",
    "clblast gemv",
    "clfft 1-D",
    "opencv GaussianBlur",
    "opencv cvtColor",
    "opencv equalizeHist",
    "piglit kernel_exec.cl",
    "piglit calls-struct.cl",
    "piglit image-read-2d.cl",
    "piglit program-scope-arrays.cl",
    "piglit builtin/atomic/atomic_cmpxchg-local.cl",
    "piglit builtin/math/builtin-float-frexp-1.0.generated.cl",
    "piglit vstore/vstorea_half-float-private.cl",
]
PROGRAMS = {f"{program.suite} {program.name}": program for program in programs()}


@pytest.mark.parametrize("name", SLICE)
def test_unharmed_and_verified(name):
    outcome = try_program(PROGRAMS[name], 2)
    assert (outcome.passes_alone, outcome.harm, outcome.reasons) == (True, "", [])
    assert outcome.statuses["verified"] > 0
