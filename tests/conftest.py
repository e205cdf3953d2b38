import os

import pytest
from benchmarks.harness import BUILD


@pytest.fixture(scope="session", autouse=True)
def own_caches():
    """PoCL's compiled kernels are kept with the build, and nothing in the user's home is used."""
    os.environ["XDG_CACHE_HOME"] = str(BUILD / "tests/cache")
    # As the harness does. A stored result is reused only in the same environment.
    os.environ["PYOPENCL_NO_CACHE"] = "1"
