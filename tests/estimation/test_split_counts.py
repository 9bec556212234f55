"""The constraint test and the split counts that the estimator shares with the search task."""

from itertools import combinations

import numpy as np
import pytest

from hierarules_spark.arrays.ragged import RaggedArray, compute_offsets
from hierarules_spark.config.settings import Settings
from hierarules_spark.itemsets.split_counts import (
    compute_signatures,
    count_splits_by_consequent_size,
    count_total_splits,
)
from hierarules_spark.taxonomy.masks import ConstraintMasks

NODE_COUNT = 6
ITEMSETS = [itemset for size in range(1, NODE_COUNT + 1) for itemset in combinations(range(NODE_COUNT), size)]


def count_splits_by_enumeration(itemset, masks, consequent_size):
    return sum(
        all(masks.consequent[node] if node in consequent else masks.antecedent[node] for node in itemset)
        and any(masks.involved[node] for node in itemset)
        for consequent in combinations(itemset, consequent_size)
    )


@pytest.mark.parametrize("allowed_probability", [0, 0.4, 0.7, 1])
@pytest.mark.parametrize("max_consequent", [2, NODE_COUNT])
def test_split_counts_match_enumeration(allowed_probability, max_consequent):
    rng = np.random.default_rng(0)
    settings = Settings(item="item", max_items=None, max_consequent=max_consequent)
    itemsets = RaggedArray.from_arrays(compute_offsets(list(map(len, ITEMSETS))), np.concatenate(ITEMSETS))
    for _ in range(10):
        masks = ConstraintMasks(*rng.random((3, NODE_COUNT)) < allowed_probability)
        expected = np.zeros((len(ITEMSETS), NODE_COUNT + 1))
        for row, itemset in enumerate(ITEMSETS):
            for consequent_size in range(1, min(len(itemset), max_consequent + 1)):
                expected[row, consequent_size] = count_splits_by_enumeration(itemset, masks, consequent_size)

        is_reported = masks.is_reported(itemsets)
        if max_consequent == NODE_COUNT:  # without a size limit, reported means that some split is valid
            assert (is_reported == expected.any(axis=1))[itemsets.get_sizes() > 1].all()
        signatures = compute_signatures(itemsets, masks)[is_reported]
        split_counts = count_splits_by_consequent_size(signatures, settings)
        assert (split_counts == expected[is_reported, : split_counts.shape[1]]).all()
        assert count_total_splits(signatures, settings) == expected.sum()


def test_total_split_count_is_exact_beyond_int64():
    settings = Settings(item="item", max_items=None)
    assert count_total_splits(np.array([[70, 0, 0]] * 3), settings) == 3 * (2**70 - 2)
