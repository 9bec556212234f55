"""Choosing the number of groups, so that each group's shard fits in a worker's memory."""

import numpy as np

from hierarules_spark.fpgrowth.ranking import Ranking
from hierarules_spark.fpgrowth.rows import HEADER_SIZE

MAX_SHARD_BYTES = 384 << 20  # with its postings; the rest of a worker's gigabyte is Python and the arena
_MAX_GROUP_COUNT = 256
_POSTING_BYTES = 8


def choose_group_count(ranking: Ranking, baskets_by_size: np.ndarray, parallelism: int) -> int:
    """Return the lowest multiple of `parallelism` at which a shard is within `MAX_SHARD_BYTES`.

    Four times the groups halve a shard but double the shuffle. So if `_MAX_GROUP_COUNT` groups are too few,
    return `parallelism`, and the shards spill to disk.
    """
    for group_count in range(parallelism, _MAX_GROUP_COUNT + 1, parallelism):
        if estimate_shard_bytes(ranking, baskets_by_size, group_count) <= MAX_SHARD_BYTES:
            return group_count
    return parallelism


def estimate_shard_bytes(ranking: Ranking, baskets_by_size: np.ndarray, group_count: int) -> float:
    """Return the mean size of a group's rows and postings. `baskets_by_size[n]` counts baskets of n items.

    The model gives a basket ranks in proportion to its items, and assigns each rank to a random group.
    """
    sizes = np.arange(len(baskets_by_size))
    occurrence_count = ranking.count[ranking.is_searched].sum()
    lengths = sizes * (occurrence_count / max(sizes @ baskets_by_size, 1))
    row_probabilities = 1 - (1 - 1 / group_count) ** lengths  # that the group has a prefix in the basket
    truncated_lengths = lengths - (group_count - 1) * row_probabilities  # up to the last such prefix
    element_count = baskets_by_size @ (np.maximum(truncated_lengths, 0) + HEADER_SIZE * row_probabilities)
    return element_count * ranking.row_dtype.itemsize + occurrence_count / group_count * _POSTING_BYTES
