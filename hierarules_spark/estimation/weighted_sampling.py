"""Weighted sampling with known inclusion probabilities, which gives unbiased estimates of totals."""

import numpy as np


def sample_systematic(expected_counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return indices in which i occurs `expected_counts[i]` times, randomly rounded up or down."""
    counts = np.diff(np.floor(np.cumsum(expected_counts) + rng.random()), prepend=0)
    return np.repeat(np.arange(len(expected_counts)), counts.astype(np.int64))


def sample_weighted(
    weights: np.ndarray, max_count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return at most `max_count` distinct indices, and the inclusion probability of each.

    The probabilities are proportional to the positive `weights`, but capped at 1.
    """
    if len(weights) <= max_count:
        return np.arange(len(weights)), np.ones(len(weights))
    partitioned = np.partition(weights, -max_count)
    tail_sums = partitioned[:-max_count].sum() + np.cumsum(np.sort(partitioned[-max_count:]))
    # Weights >= `threshold` have probability 1; the other probabilities sum to the rest of `max_count`.
    threshold = (tail_sums / np.arange(1, max_count + 1)).min()
    probabilities = np.minimum(weights / threshold, 1)
    indices = np.unique(sample_systematic(probabilities, rng))
    return indices, probabilities[indices]
