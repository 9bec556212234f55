"""Kernels that compute the observed and expected counts of listed pairs of ranks.

A pair's *prefix* is its higher rank, and its *partner* the lower. Pairs are sorted by prefix.
"""

from typing import NamedTuple

import numpy as np

from hierarules_spark.affinities.index import build_index, count_occurrences, get_row, split_prefixes
from hierarules_spark.affinities.shards import Shard
from hierarules_spark.affinities.strata import Strata
from hierarules_spark.arrays.jit import compile_kernel
from hierarules_spark.arrays.prefetch import prefetch_ragged_row
from hierarules_spark.arrays.ragged import RaggedArray
from hierarules_spark.baskets.chunks import ANONYMOUS, VALUE_SCALE

_BINARY_SEARCH_COST = 32  # in units of scanning one rank


class PairTotals(NamedTuple):
    """Totals over the baskets that contain both ranks of each pair."""

    counts: np.ndarray
    customer_counts: np.ndarray
    first_values: np.ndarray
    second_values: np.ndarray


def sum_pair_totals(shard: Shard, first: np.ndarray, second: np.ndarray) -> PairTotals:
    """Return the totals of the pairs of ranks (`first`, `second`), which may be in any order and repeat."""
    prefixes, partners, indices = sort_pairs(first, second)
    order = np.argsort(shard.customers, kind="stable")
    counts, values = np.zeros((len(prefixes), 2), np.int64), np.zeros((len(prefixes), 2))
    for is_prefix in split_prefixes(count_occurrences(shard.ranks.values, np.bincount(prefixes) > 0)):
        pairs, index = is_prefix[prefixes], build_index(shard.ranks, is_prefix, order)
        counts[pairs], values[pairs] = _sum_totals(
            shard.ranks, shard.values, shard.customers, index, prefixes[pairs], partners[pairs]
        )
        del index
    values = values[indices] / VALUE_SCALE
    first_values, second_values = np.where(first >= second, values.T, values.T[::-1])
    return PairTotals(counts[indices, 0], counts[indices, 1], first_values, second_values)


def sort_pairs(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the prefixes and partners of the distinct pairs, and the index of each input pair among them."""
    keys = np.maximum(first, second).astype(np.int64) << 32 | np.minimum(first, second)
    keys, indices = np.unique(keys, return_inverse=True)
    return (keys >> 32).astype(np.int32), keys.astype(np.int32), indices


@compile_kernel
def sum_expected_counts(
    strata: Strata, index: RaggedArray, prefixes: np.ndarray, partners: np.ndarray
) -> np.ndarray:
    """Return three columns per pair: its expected count, that for substitutes, and its saturated count.

    The last counts the baskets with both in the strata whose every basket contains the prefix. `index` is
    that of `strata.ranks`.
    """
    sums = np.zeros((len(prefixes), 3))
    pair_by_rank = np.full(len(index.offsets), -1)
    matches = np.empty((len(index.offsets), 2), np.int64)
    end = 0
    while end < len(prefixes):
        start, prefix = end, prefixes[end]
        end = _select_prefix(prefixes, partners, start, pair_by_rank)
        row_ids = get_row(index, prefix)
        for row_index, stratum in enumerate(row_ids):
            prefetch_ragged_row(strata.ranks, strata.counts, row_ids, row_index)
            row_start = strata.ranks.offsets[stratum]
            position = find_position(
                strata.ranks.values, row_start, strata.ranks.offsets[stratum + 1], prefix
            )
            prefix_count, basket_count = float(strata.counts[position]), strata.basket_counts[stratum]
            factor, is_saturated = strata.substitute_factors[stratum], prefix_count == basket_count
            for match in range(
                _match_row(
                    strata.ranks.values, row_start, position, partners, start, end, pair_by_rank, matches
                )
            ):
                pair, partner_count = matches[match, 0], strata.counts[matches[match, 1]]
                term = prefix_count * partner_count / basket_count
                sums[pair, 0] += term
                sums[pair, 1] += term * factor
                sums[pair, 2] += partner_count * is_saturated
    return sums


@compile_kernel
def find_position(ranks: np.ndarray, start: int, end: int, rank: int) -> int:
    """Return the last position in the sorted `ranks[start:end]` whose value is at most `rank`, or `start`."""
    length = end - start
    while length > 1:
        half = length >> 1
        start += half * (ranks[start + half] <= rank)
        length -= half
    return start


@compile_kernel
def _sum_totals(
    baskets: RaggedArray,
    values: np.ndarray,
    customers: np.ndarray,
    index: RaggedArray,
    prefixes: np.ndarray,
    partners: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return per pair (baskets, customers) and (prefix value, partner value). `index` is by customer."""
    counts, value_sums = np.zeros((len(prefixes), 2), np.int64), np.zeros((len(prefixes), 2))
    last_customers = np.full(len(prefixes), ANONYMOUS)
    pair_by_rank = np.full(len(index.offsets), -1)
    matches = np.empty((len(index.offsets), 2), np.int64)
    end = 0
    while end < len(prefixes):
        start, prefix = end, prefixes[end]
        end = _select_prefix(prefixes, partners, start, pair_by_rank)
        row_ids = get_row(index, prefix)
        for row_index, basket in enumerate(row_ids):
            prefetch_ragged_row(baskets, values, row_ids, row_index)
            row_start, customer = baskets.offsets[basket], customers[basket]
            position = find_position(baskets.values, row_start, baskets.offsets[basket + 1], prefix)
            for match in range(
                _match_row(baskets.values, row_start, position, partners, start, end, pair_by_rank, matches)
            ):
                pair = matches[match, 0]
                counts[pair, 0] += 1
                counts[pair, 1] += (customer == ANONYMOUS) | (customer != last_customers[pair])
                last_customers[pair] = customer
                if len(values):
                    value_sums[pair, 0] += values[position]
                    value_sums[pair, 1] += values[matches[match, 1]]
    return counts, value_sums


@compile_kernel
def _select_prefix(prefixes: np.ndarray, partners: np.ndarray, start: int, pair_by_rank: np.ndarray) -> int:
    """Store the pairs of the prefix at `start` in `pair_by_rank`, and return the end of those pairs."""
    end = start
    while end < len(prefixes) and prefixes[end] == prefixes[start]:
        pair_by_rank[partners[end]] = end
        end += 1
    return end


@compile_kernel
def _match_row(
    ranks: np.ndarray,
    row_start: int,
    prefix_position: int,
    partners: np.ndarray,
    start: int,
    end: int,
    pair_by_rank: np.ndarray,
    matches: np.ndarray,
) -> int:
    """Write (pair, position) to `matches` for each of `partners[start:end]` in a row, and return their count.

    A long row is searched instead of scanned, so that a very large basket or stratum is not quadratic.
    """
    match_count = 0
    if prefix_position - row_start > _BINARY_SEARCH_COST * (end - start):
        for pair in range(start, end):
            position = find_position(ranks, row_start, prefix_position + 1, partners[pair])
            matches[match_count, 0], matches[match_count, 1] = pair, position
            match_count += ranks[position] == partners[pair]
    else:
        for position in range(row_start, prefix_position + 1):
            pair = pair_by_rank[np.uint32(ranks[position])]  # below `start` if it is of an earlier prefix
            matches[np.uint32(match_count), 0], matches[np.uint32(match_count), 1] = pair, position
            match_count += pair >= start
    return match_count
