import numpy as np
import pytest


@pytest.fixture(autouse=True)
def allow_integer_overflow():
    """The kernels' hashes wrap around, for which NumPy issues a warning when NUMBA_DISABLE_JIT=1."""
    with np.errstate(over="ignore"):
        yield
