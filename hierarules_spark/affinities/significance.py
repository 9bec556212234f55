"""The test of an affinity: whether a count clearly differs from an expected or predicted count."""

import numpy as np
from scipy import special

from hierarules_spark.rules.significance import compute_poisson_tail


def compute_complement_limits(counts: np.ndarray, alpha: float, tolerance: float) -> np.ndarray:
    """Return the means that `counts` clearly exceed: exactly those below the result."""
    distinct_counts, indices = np.unique(counts, return_inverse=True)
    return np.minimum(counts / (1 + tolerance), special.gammaincinv(distinct_counts, alpha)[indices])


def compute_substitute_limits(counts: np.ndarray, alpha: float) -> np.ndarray:
    """Return the means that `counts` are clearly below: exactly those above the result."""
    distinct_counts, indices = np.unique(counts, return_inverse=True)
    return np.maximum(2 * counts, special.gammainccinv(distinct_counts + 1, alpha)[indices])


def compute_p_values(counts: np.ndarray, means: np.ndarray, is_complement: np.ndarray) -> np.ndarray:
    """Return the Poisson P(X >= count) for a complement, and P(X <= count) for a substitute."""
    return np.where(is_complement, compute_poisson_tail(counts, means), special.gammaincc(counts + 1, means))


def compute_evidence(counts: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Return the Poisson deviance."""
    return 2 * (special.xlogy(counts, counts / means) - (counts - means))
