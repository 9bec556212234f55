"""The decorator that compiles kernels with Numba."""

from collections.abc import Callable
from typing import TypeVar

from numba import njit

Kernel = TypeVar("Kernel", bound=Callable)


def compile_kernel(function: Kernel) -> Kernel:
    """Compile `function` on its first call, and cache the machine code on disk for other Python workers."""
    try:
        return njit(cache=True, nogil=True)(function)
    except RuntimeError:  # neither the installation nor the home directory is writable
        return njit(nogil=True)(function)
