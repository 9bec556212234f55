"""The kernel that counts the pairs of each prefix, and lists those that could pass the test."""

import math
from typing import NamedTuple

import numpy as np

from hierarules_spark.affinities.counting import find_position
from hierarules_spark.affinities.index import get_row
from hierarules_spark.affinities.strata import Strata
from hierarules_spark.arrays.jit import compile_kernel
from hierarules_spark.arrays.prefetch import prefetch_ragged_row
from hierarules_spark.arrays.ragged import RaggedArray


class CandidateSearch(NamedTuple):
    """The input of `list_candidates`."""

    baskets: RaggedArray
    basket_index: RaggedArray
    strata: Strata
    stratum_index: RaggedArray
    is_eligible: np.ndarray
    overlaps: RaggedArray
    substitute_groups: RaggedArray  # per rank; two ranks can be substitutes only if they share a group
    group_members: RaggedArray  # per group: its ranks, by descending `self_expected_counts`
    alpha: float


class Candidates(NamedTuple):
    """Pairs, sorted by prefix."""

    prefixes: np.ndarray
    partners: np.ndarray
    unsaturated_counts: np.ndarray  # omitting the strata whose every basket contains the prefix
    may_substitute: np.ndarray

    @classmethod
    def allocate(cls, size: int) -> "Candidates":
        return cls(*(np.empty(size, dtype) for dtype in (np.int32, np.int32, np.int64, bool)))


@compile_kernel
def list_candidates(search: CandidateSearch, prefixes: np.ndarray, output: Candidates) -> tuple[int, int]:
    """Write the candidates of `prefixes` to `output` until it may overflow.

    Return the numbers of prefixes processed and candidates written. Every passing pair is a candidate.
    """
    rank_count = len(search.is_eligible)
    counts, touched_ranks = np.zeros(rank_count, np.int64), np.empty(rank_count + 1, np.int32)
    last_prefixes = np.full(rank_count, -1)  # per rank: the last prefix that listed or excluded it
    saturating_prefixes = np.full(len(search.strata.basket_counts), -1)
    self_expected_counts, size = search.strata.self_expected_counts, 0
    for processed_count, prefix in enumerate(prefixes):
        if size + prefix > len(output.prefixes):
            return processed_count, size
        min_count = _mark_saturated_strata(search, prefix, saturating_prefixes)
        touched_count = _count_partners(search, prefix, saturating_prefixes, counts, touched_ranks)
        for rank in get_row(search.overlaps, prefix):
            last_prefixes[rank] = prefix

        # A substitute needs E > -ln(alpha), and by Cauchy-Schwarz E(a, b)^2 <= E(a, a) * E(b, b).
        min_self_expected_count = math.log(search.alpha) ** 2 / self_expected_counts[prefix] * 0.999
        start = size
        for group in get_row(search.substitute_groups, prefix):
            for rank in get_row(search.group_members, group):
                if self_expected_counts[rank] < min_self_expected_count:
                    break
                if rank < prefix and search.is_eligible[rank] and last_prefixes[rank] != prefix:
                    last_prefixes[rank] = prefix
                    output.partners[size], output.may_substitute[size] = rank, True
                    size += 1
        for rank in touched_ranks[:touched_count]:
            if counts[rank] > min_count and search.is_eligible[rank] and last_prefixes[rank] != prefix:
                output.partners[size], output.may_substitute[size] = rank, False
                size += 1

        for pair in range(start, size):
            output.prefixes[pair], output.unsaturated_counts[pair] = prefix, counts[output.partners[pair]]
        for rank in touched_ranks[:touched_count]:
            counts[rank] = 0
    return len(prefixes), size


@compile_kernel
def _mark_saturated_strata(search: CandidateSearch, prefix: int, saturating_prefixes: np.ndarray) -> float:
    """Mark the strata whose every basket contains `prefix`. Return a count that a complement must exceed.

    A marked stratum adds the same to O and E, so a very large basket, alone in its stratum, is never scanned.
    If at least a fraction f of every other stratum has the prefix, k baskets there add at least k * f to E,
    and the p-value is at least f^k / 4.
    """
    strata, min_fraction = search.strata, 1.0
    row_ids = get_row(search.stratum_index, prefix)
    for row_index, stratum in enumerate(row_ids):
        prefetch_ragged_row(strata.ranks, strata.counts, row_ids, row_index)
        start, end = strata.ranks.offsets[stratum], strata.ranks.offsets[stratum + 1]
        count = strata.counts[find_position(strata.ranks.values, start, end, prefix)]
        min_fraction = min(min_fraction, count / strata.basket_counts[stratum])
        if count == strata.basket_counts[stratum]:
            saturating_prefixes[stratum] = prefix
    return math.log(4 * search.alpha) / math.log(min_fraction) if min_fraction < 1 else math.inf


@compile_kernel
def _count_partners(
    search: CandidateSearch,
    prefix: int,
    saturating_prefixes: np.ndarray,
    counts: np.ndarray,
    touched_ranks: np.ndarray,
) -> int:
    """Count the lower ranks in the unsaturated baskets of `prefix`, and return how many are distinct."""
    ranks, touched_count = search.baskets.values, 0
    row_ids = get_row(search.basket_index, prefix)
    for row_index, basket in enumerate(row_ids):
        prefetch_ragged_row(search.baskets, ranks, row_ids, row_index)
        if saturating_prefixes[search.strata.stratum_by_basket[basket]] != prefix:
            for index in range(search.baskets.offsets[basket], search.baskets.offsets[basket + 1]):
                rank = np.uint32(ranks[np.uint64(index)])  # an unsigned index needs no wraparound test
                if rank == prefix:
                    break
                touched_ranks[np.uint32(touched_count)] = rank  # branchless append
                touched_count += counts[rank] == 0
                counts[rank] += 1
    return touched_count
