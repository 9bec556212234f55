"""The verdicts and their formulas, shared by review and `explain`.

Operands typed `Any` may be numbers, NumPy arrays or Spark columns.
"""

import math
from collections.abc import Callable
from typing import Any

INTERESTING = "interesting"
REDUNDANT = "redundant"
EXPLAINED = "explained"
WEAK = "weak"
VERDICTS = (INTERESTING, REDUNDANT, EXPLAINED, WEAK)  # in display order
# In version 1, a covering rule had to satisfy the thresholds, and only the antecedent was generalized.
VERDICT_VERSION = 2

_STANDARD_DEVIATIONS = 3


def compute_tolerance_bound(expected: Any, tolerance: float) -> Any:
    """Return the largest value that is within `tolerance` of `expected`."""
    return (1 + tolerance) * expected


def is_within_tolerance(observed: Any, expected: Any, tolerance: float) -> Any:
    return observed <= compute_tolerance_bound(expected, tolerance)


def is_weak(count: Any, expected_count: Any, p_value: Any, max_p_value: Any, tolerance: float) -> Any:
    """Return whether `count` is within `tolerance` of `expected_count`, or is not significant."""
    return is_within_tolerance(count, expected_count, tolerance) | (p_value > max_p_value)


def compute_excess_bound(
    expected_count: Any,
    tolerance: float,
    *,
    sqrt: Callable[[Any], Any] = math.sqrt,
    maximum: Callable[[Any, Any], Any] = max,
) -> Any:
    """Return the bound that a count must exceed to "clearly beat" `expected_count` (docs/measures.md).

    For a Spark column, pass `sqrt=F.sqrt` and `maximum=F.greatest`.
    """
    poisson_bound = expected_count + _STANDARD_DEVIATIONS * sqrt(expected_count)
    return maximum(compute_tolerance_bound(expected_count, tolerance), poisson_bound)
