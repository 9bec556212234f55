"""A search that raises its own support threshold, so that its output stays within a budget."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from hierarules_spark.arrays.ragged import RaggedArray
from hierarules_spark.config.settings import Settings
from hierarules_spark.itemsets.split_counts import compute_signatures, count_splits_by_consequent_size
from hierarules_spark.taxonomy.masks import ConstraintMasks

if TYPE_CHECKING:
    from hierarules_spark.fpgrowth.search import Search


def limit_search(
    search: "Search", budget: int, masks: ConstraintMasks, settings: Settings
) -> Iterator[tuple[RaggedArray, np.ndarray]]:
    """Yield the batches of `search`, raising its threshold whenever the itemsets above it exceed `budget`.

    An itemset costs 1, plus its number of candidate rules. The output has every itemset that reaches the
    final `search.raised_min_count`, and some that reached only an earlier one.
    """
    counts, costs = np.empty(0, np.int64), np.empty(0)  # the total cost of each distinct count, ascending
    for itemsets, counters in search:
        batch_counts = search.sum_eligible_counts(counters)
        batch_costs = _compute_costs(itemsets, budget, masks, settings)
        counts, indices = np.unique(np.concatenate([counts, batch_counts]), return_inverse=True)
        costs = np.bincount(indices, np.concatenate([costs, batch_costs]))
        is_over_budget = np.cumsum(costs[::-1])[::-1] > budget
        if is_over_budget.any():
            search.raise_min_count(int(counts[is_over_budget][-1]) + 1)
            counts, costs = counts[~is_over_budget], costs[~is_over_budget]
        is_kept = batch_counts >= search.raised_min_count
        if is_kept.any():
            yield itemsets.filter_rows(is_kept), counters[is_kept]


def _compute_costs(
    itemsets: RaggedArray, budget: int, masks: ConstraintMasks, settings: Settings
) -> np.ndarray:
    # An itemset of size k implies at least 2^(k - 1) itemsets, so a larger one alone exceeds the budget.
    is_oversized = itemsets.get_sizes() > budget.bit_length()
    is_split = masks.is_reported(itemsets) & ~is_oversized
    costs = np.where(is_oversized, np.inf, 1)
    signatures = compute_signatures(itemsets, masks)[is_split]
    costs[is_split] += count_splits_by_consequent_size(signatures, settings).sum(axis=1)
    return costs
