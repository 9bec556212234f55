"""A bounded sample of the baskets, as a sparse matrix of 64-bit words.

A row is a block of 64 baskets, with one bit per basket. There is a column per rank, then a column per
segment, and last a column for the eligible baskets: those that intersect every required constraint mask.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from hierarules_spark.baskets.chunks import Chunk
from hierarules_spark.estimation.weighted_sampling import sample_weighted
from hierarules_spark.fpgrowth.ranking import Ranking

MAX_SAMPLED_PAIRS = 12_000_000  # (basket, node) pairs; each uses up to 24 bytes in one worker
TARGET_MIN_COUNT = 20  # at a lower threshold in the sample, sampling error makes many itemsets frequent
_MIN_SAMPLED_SEGMENTS = 16


class SamplePlan(NamedTuple):
    """Both arrays are indexed by segment, and are 0 for a segment that is not sampled."""

    sampling_rates: np.ndarray  # the fraction of the segment's baskets to sample
    segment_weights: np.ndarray  # 1 / the segment's inclusion probability


def plan_sample(ranking: Ranking, rng: np.random.Generator) -> SamplePlan:
    """Plan a sample of about `MAX_SAMPLED_PAIRS` pairs, or of every basket if there are fewer.

    Entire segments are omitted before any segment's threshold in the sample falls below `TARGET_MIN_COUNT`.
    """
    segment_count = len(ranking.baskets_by_band)
    pair_counts = np.bincount(ranking.segment, ranking.count * ranking.is_searched, segment_count) + 1
    min_counts = np.ones(segment_count)
    min_counts[ranking.segment] = ranking.min_count
    rates = np.clip(TARGET_MIN_COUNT / min_counts, min(MAX_SAMPLED_PAIRS / pair_counts.sum(), 1), 1)
    costs = rates * pair_counts
    if costs.sum() <= MAX_SAMPLED_PAIRS:
        max_segments = segment_count
    else:  # segments are sampled in proportion to cost, so their mean cost is sum(cost^2) / sum(cost)
        max_segments = max(int(MAX_SAMPLED_PAIRS * costs.sum() / (costs**2).sum()), _MIN_SAMPLED_SEGMENTS)
    segments, probabilities = sample_weighted(costs, max_segments, rng)
    weights = np.zeros(segment_count)
    weights[segments] = 1 / probabilities
    return SamplePlan(rates * (weights > 0) * min(MAX_SAMPLED_PAIRS / costs[segments].sum(), 1), weights)


def sample_chunk(chunk: Chunk, ranking: Ranking, sampling_rates: np.ndarray) -> sparse.csr_matrix:
    """Return the sample matrix of `chunk`. The random generator is seeded with `chunk.checksum`."""
    rng = np.random.default_rng(chunk.checksum)
    indices = np.flatnonzero(rng.random(len(chunk.segment)) < sampling_rates[chunk.segment])
    indices = indices[np.argsort(chunk.segment[indices], kind="stable")]  # fewer non-zero words per column
    sample_size, segments = len(indices), chunk.segment[indices].astype(np.int64)

    offsets, node_ids = chunk.nodes
    membership = sparse.csr_matrix((np.ones(len(node_ids), bool), node_ids, offsets))[indices].tocoo()
    ranks = _look_up_ranks(ranking, segments[membership.row], membership.col)
    baskets, ranks = membership.row[ranks >= 0], ranks[ranks >= 0]

    is_eligible = np.ones(sample_size, bool)
    for bit in range(ranking.all_constraint_bits.bit_length()):
        has_bit = ranking.direct_constraint_bits[ranks] >> bit & 1 == 1
        is_eligible &= np.bincount(baskets[has_bit], minlength=sample_size) > 0

    column_count = len(ranking) + len(ranking.baskets_by_band) + 1
    baskets = np.concatenate([baskets, np.arange(sample_size), np.flatnonzero(is_eligible)])
    columns = np.concatenate([ranks, len(ranking) + segments, np.full(is_eligible.sum(), column_count - 1)])
    bits = np.uint64(1) << (baskets & 63).astype(np.uint64)
    return sparse.csr_matrix((bits, (baskets >> 6, columns)), shape=(sample_size // 64 + 1, column_count))


def _look_up_ranks(ranking: Ranking, segments: np.ndarray, node_ids: np.ndarray) -> np.ndarray:
    """Return the rank of each (`segments[i]`, `node_ids[i]`), or -1 if it is not searched."""
    searched_ranks = np.flatnonzero(ranking.is_searched)
    keys = pa.array(ranking.segment[searched_ranks].astype(np.int64) << 32 | ranking.node[searched_ranks])
    indices = pc.index_in(segments << 32 | node_ids, keys).fill_null(-1).to_numpy()
    return np.append(searched_ranks, -1)[indices]
