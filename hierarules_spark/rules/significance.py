"""The Poisson significance test, with a Bonferroni correction."""

import math

import numpy as np

SIGNIFICANCE_LEVEL = 0.05


def compute_poisson_tail(count: np.ndarray, expected_count: np.ndarray) -> np.ndarray:
    """Return P(X >= `count`) for a Poisson variable X with mean `expected_count`."""
    from scipy import special  # slow to import, and `explain` does not need it

    return special.gammainc(count, expected_count)


def compute_max_p_value(frequent_node_count: int, size: int) -> float:
    """Return `SIGNIFICANCE_LEVEL` divided by the number of possible rules with `size` items."""
    return SIGNIFICANCE_LEVEL / (max(math.comb(frequent_node_count, size), 1) * 2.0**size)


def is_testable(basket_count: int, frequent_node_count: int) -> bool:
    """Return whether two items that always occur together could be significant in `basket_count` baskets."""
    counts = np.unique(np.geomspace(1, max(basket_count, 1), 64).round())
    min_p_value = compute_poisson_tail(counts, counts**2 / max(basket_count, 1)).min()
    return bool(min_p_value <= compute_max_p_value(frequent_node_count, 2))
