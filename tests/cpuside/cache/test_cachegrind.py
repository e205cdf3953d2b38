"""A smaller benchmarks/cpuside/cache/cachegrind.py: the misses, without the timing."""

import pytest
from benchmarks.cpuside.cache.cachegrind import (
    L1,
    SIZES,
    build,
    cachegrind,
    kernel_misses,
    perfcast,
)

OTHER_GEOMETRIES = {"jacobi_2d": (2048, 2, 32), "gather": (16384, 1, 128)}


@pytest.mark.parametrize("name", SIZES)
def test_l1_misses_are_within_two_percent_of_cachegrind(name, tmp_path):
    kernel = build(name, tmp_path)
    size = SIZES[name][0]
    for first in {L1, OTHER_GEOMETRIES.get(name, L1)}:
        counts = cachegrind(kernel, size, first)
        theirs = counts["D1mr"] + counts["D1mw"]
        assert theirs > 10_000
        assert kernel_misses(perfcast(kernel, size, first)) == pytest.approx(theirs, rel=0.02)
