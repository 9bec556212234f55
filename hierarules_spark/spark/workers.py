"""Keeping Spark's reused Python workers fast."""

import gc
from functools import cache


@cache
def freeze_heap() -> None:
    """Exclude this process's current objects from garbage collection. Only the first call has an effect.

    A worker collects garbage after each task, which takes 0.15 s once Numba is loaded.
    """
    gc.collect()
    gc.freeze()
