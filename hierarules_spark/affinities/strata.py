"""Grouping the baskets of a segment into strata, and counting the nodes in each."""

from typing import NamedTuple

import numpy as np

from hierarules_spark.affinities.schema import MIN_CUSTOMER_BASKETS, MIN_STRATUM_BASKETS
from hierarules_spark.affinities.shards import Shard
from hierarules_spark.arrays.jit import compile_kernel
from hierarules_spark.arrays.ragged import RaggedArray, compute_offsets
from hierarules_spark.baskets.chunks import ANONYMOUS
from hierarules_spark.fpgrowth.spill import allocate_array


class Strata(NamedTuple):
    """Numbered by band, customer and adjustments, so that sums do not depend on the order of the baskets."""

    ranks: RaggedArray  # per stratum: the ranks that its baskets contain, ascending
    counts: np.ndarray  # parallel to `ranks.values`: the baskets of the stratum that contain the rank
    basket_counts: np.ndarray
    substitute_factors: np.ndarray  # 1 - 1 / s
    stratum_by_basket: np.ndarray
    node_counts: np.ndarray  # per rank
    self_expected_counts: np.ndarray  # per rank: the expected count of its pair with itself


class StrataStatistics(NamedTuple):
    customer_count: int
    pooled_basket_count: int
    # The baskets in strata below `MIN_STRATUM_BASKETS`; then the same without each `adjust_for` column.
    sparse_basket_counts: list[int]


def build_strata(shard: Shard, is_item: np.ndarray) -> Strata:
    """Return the strata of `shard`. `is_item` has an element for every rank."""
    stratum_by_basket = _number_groups([shard.bands, _pool_customers(shard.customers), *shard.adjustments.T])
    basket_counts = np.bincount(stratum_by_basket)
    baskets = RaggedArray.from_arrays(compute_offsets(basket_counts), np.argsort(stratum_by_basket))
    bands = shard.bands[baskets.values[baskets.offsets[:-1]]]

    capacity = min(len(shard.ranks.values), len(basket_counts) * len(is_item)) + 1
    ranks = RaggedArray(np.zeros(len(basket_counts) + 1, np.int64), allocate_array(capacity, np.int32))
    counts = allocate_array(capacity, np.int32)
    by_band, self_expected_counts = (
        np.zeros((bands.max() + 1, len(is_item)), np.int64),
        np.zeros(len(is_item)),
    )
    _count_ranks(shard.ranks, baskets, bands, ranks, counts, by_band, self_expected_counts)

    is_in_most_baskets = 2 * by_band > np.bincount(shard.bands)[:, None]
    free_sizes = np.maximum(2 ** np.arange(len(by_band)) - (is_in_most_baskets & is_item).sum(axis=1), 1)
    return Strata(
        ranks=RaggedArray(ranks.offsets, ranks.values[: ranks.offsets[-1]]),
        counts=counts,
        basket_counts=basket_counts,
        substitute_factors=1 - 1 / free_sizes[bands],
        stratum_by_basket=stratum_by_basket,
        node_counts=by_band.sum(axis=0),
        self_expected_counts=self_expected_counts,
    )


def compute_strata_statistics(shard: Shard) -> StrataStatistics:
    customers, adjustments = _pool_customers(shard.customers), list(shard.adjustments.T)
    omitted_indices = [None, *range(len(adjustments))] if adjustments else []
    sparse_basket_counts = []
    for omitted_index in omitted_indices:
        columns = [column for index, column in enumerate(adjustments) if index != omitted_index]
        basket_counts = np.bincount(_number_groups([shard.bands, customers, *columns]))
        sparse_basket_counts.append(int(basket_counts[basket_counts < MIN_STRATUM_BASKETS].sum()))
    return StrataStatistics(
        customer_count=len(np.unique(shard.customers[shard.customers != ANONYMOUS])),
        pooled_basket_count=int((customers == ANONYMOUS).sum()),
        sparse_basket_counts=sparse_basket_counts,
    )


def _pool_customers(customers: np.ndarray) -> np.ndarray:
    _, indices, basket_counts = np.unique(customers, return_inverse=True, return_counts=True)
    return np.where(basket_counts[indices] >= MIN_CUSTOMER_BASKETS, customers, ANONYMOUS)


def _number_groups(columns: list[np.ndarray]) -> np.ndarray:
    """Return each row's index among the sorted, distinct rows of `columns`."""
    order = np.lexsort(columns[::-1])
    is_start = np.zeros(len(order), bool)
    for column in columns:
        is_start[1:] |= np.diff(column[order]) != 0
    group_ids = np.empty(len(order), np.int64)
    group_ids[order] = np.cumsum(is_start)
    return group_ids


@compile_kernel
def _count_ranks(
    basket_ranks: RaggedArray,
    baskets: RaggedArray,
    bands: np.ndarray,
    ranks: RaggedArray,
    counts: np.ndarray,
    by_band: np.ndarray,
    self_expected_counts: np.ndarray,
) -> None:
    """Fill `ranks`, `counts`, `by_band` and `self_expected_counts`.

    `baskets` and `bands` have an element per stratum.
    """
    count_by_rank = np.zeros(len(self_expected_counts), np.int32)
    end = 0
    for stratum in range(len(bands)):
        start = end
        stratum_baskets = baskets.values[baskets.offsets[stratum] : baskets.offsets[stratum + 1]]
        for basket in stratum_baskets:
            for index in range(basket_ranks.offsets[basket], basket_ranks.offsets[basket + 1]):
                rank = basket_ranks.values[index]
                ranks.values[end] = rank  # branchless append: the next write overwrites a duplicate
                end += count_by_rank[rank] == 0
                count_by_rank[rank] += 1
        if len(stratum_baskets) > 1:
            ranks.values[start:end].sort()
        for index in range(start, end):
            rank = ranks.values[index]
            counts[index], count_by_rank[rank] = count_by_rank[rank], 0
            by_band[bands[stratum], rank] += counts[index]
            self_expected_counts[rank] += float(counts[index]) ** 2 / len(stratum_baskets)
        ranks.offsets[stratum + 1] = end
