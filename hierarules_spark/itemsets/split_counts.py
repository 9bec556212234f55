"""Counting the splits of itemsets into an antecedent and a consequent, without generating them.

Each split that satisfies the size limits and the node constraints is a candidate rule. Their number depends
only on the itemset's signature: (size, antecedent-only member count, consequent-only member count).
"""

import math
from functools import cache

import numpy as np

from hierarules_spark.arrays.ragged import RaggedArray
from hierarules_spark.config.settings import Settings
from hierarules_spark.taxonomy.masks import ConstraintMasks


def compute_signatures(itemsets: RaggedArray, masks: ConstraintMasks) -> np.ndarray:
    """Return an array whose row i is the signature of `itemsets[i]`. It is valid for reported itemsets."""
    sizes = itemsets.get_sizes()
    signatures = np.zeros((len(sizes), 3), np.int64)
    signatures[:, 0] = sizes
    if masks.is_restrictive:
        signatures[:, 1] = itemsets.reduce_rows(np.add, ~masks.consequent[itemsets.values])
        signatures[:, 2] = itemsets.reduce_rows(np.add, ~masks.antecedent[itemsets.values])
    return signatures


def count_total_splits(signatures: np.ndarray, settings: Settings) -> int:
    """Return the exact number of splits of all the itemsets that have these `signatures`."""
    distinct_signatures, indices = _deduplicate_signatures(signatures)
    return sum(
        itemset_count * sum(_count_splits(settings, *signature))
        for signature, itemset_count in zip(distinct_signatures, np.bincount(indices).tolist(), strict=True)
    )


def count_splits_by_consequent_size(signatures: np.ndarray, settings: Settings) -> np.ndarray:
    """Return floats: element [i, n] counts the splits of `signatures[i]` with consequent size n."""
    distinct_signatures, indices = _deduplicate_signatures(signatures)
    split_counts = np.zeros((len(distinct_signatures), signatures.max(initial=0) + 1))
    for row, signature in enumerate(distinct_signatures):
        counts = _count_splits(settings, *signature)
        split_counts[row, : len(counts)] = counts
    return split_counts[indices]


def _deduplicate_signatures(signatures: np.ndarray) -> tuple[list[list[int]], np.ndarray]:
    """Return the distinct rows of `signatures`, and each row's index among them.

    Equivalent to `np.unique(axis=0, return_inverse=True)`, but in linear time.
    """
    shape = (signatures.max(initial=0) + 1,) * 3
    codes = np.ravel_multi_index(tuple(signatures.T), shape)
    is_present = np.bincount(codes) > 0
    distinct_signatures = np.column_stack(np.unravel_index(np.flatnonzero(is_present), shape))
    return distinct_signatures.tolist(), (np.cumsum(is_present) - 1)[codes]


@cache
def _count_splits(
    settings: Settings, size: int, antecedent_only_count: int, consequent_only_count: int
) -> tuple[int, ...]:
    """Return the number of splits of one itemset for each consequent size from 0 to `size`."""
    unconstrained_count = size - antecedent_only_count - consequent_only_count
    counts = [0] * (size + 1)
    for consequent_size in settings.get_consequent_sizes(size):
        if consequent_size >= consequent_only_count:
            counts[consequent_size] = math.comb(unconstrained_count, consequent_size - consequent_only_count)
    return tuple(counts)
