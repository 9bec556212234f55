"""Load balancing: the assignment of prefixes to groups of about equal estimated cost."""

import heapq
from dataclasses import dataclass

import numpy as np

from hierarules_spark.arrays.hashing import compute_spark_hash
from hierarules_spark.arrays.ragged import RaggedArray, compute_offsets
from hierarules_spark.fpgrowth.ranking import Ranking

_ROW_ACCESS_COST = 12  # the cost of fetching a row, in units of reading one rank
_MAX_PART_COST_FRACTION = 0.25  # of the mean cost of a group; a prefix that exceeds it is split
# Beyond three nodes, correlations make a prefix cost up to seven times its estimate, so parts are smaller.
_MAX_DEEP_PART_COST_FRACTION = 1 / 16
_KEY_CANDIDATES_PER_GROUP = 64


@dataclass(frozen=True)
class Plan:
    """The prefixes that each group searches. An expensive prefix is split into parts by its second rank."""

    groups: RaggedArray  # per rank: the group of each of its parts
    partition_keys: np.ndarray  # per group: a partition key that `repartition` maps to the group's index
    row_dtype: np.dtype

    def __len__(self) -> int:
        return len(self.partition_keys)

    def get_prefixes(self, group: int) -> np.ndarray:
        """Return a row of (rank, part index, part count) for each part that is assigned to `group`."""
        ranks, part_counts = self.groups.get_row_indices(), self.groups.get_sizes()
        parts = np.stack([ranks, self.groups.get_positions(), part_counts[ranks]], axis=1)
        return parts[self.groups.values == group]


def plan_groups(ranking: Ranking, max_size: int | None, group_count: int) -> Plan:
    """Distribute the searched ranks over `group_count` groups, for itemsets of up to `max_size` nodes."""
    scan_costs, growth_costs = _estimate_costs(ranking, max_size)
    fraction = _MAX_PART_COST_FRACTION if max_size and max_size <= 3 else _MAX_DEEP_PART_COST_FRACTION
    max_part_cost = max((scan_costs + growth_costs).sum() / group_count * fraction, 1)
    # Every part repeats the scan, so splitting divides only the growth cost.
    part_counts = np.ceil(growth_costs / np.maximum(max_part_cost, scan_costs))
    part_counts = np.clip(part_counts, 1, group_count).astype(int) * ranking.is_searched
    part_costs = np.repeat(scan_costs + growth_costs / np.maximum(part_counts, 1), part_counts)
    return Plan(
        groups=RaggedArray.from_arrays(compute_offsets(part_counts), assign_groups(part_costs, group_count)),
        partition_keys=find_partition_keys(group_count),
        row_dtype=ranking.row_dtype,
    )


def assign_groups(costs: np.ndarray, group_count: int) -> np.ndarray:
    """Return a group for each of `costs`, by longest-processing-time-first scheduling."""
    groups = np.empty(len(costs), np.int32)
    load_heap = [(0.0, group) for group in range(group_count)]
    for index in np.argsort(-costs, kind="stable").tolist():
        load, group = load_heap[0]
        groups[index] = group
        heapq.heapreplace(load_heap, (load + costs[index], group))
    return groups


def _estimate_costs(ranking: Ranking, max_size: int | None) -> tuple[np.ndarray, np.ndarray]:
    """Return, per rank, the ranks read to scan its conditional base and to grow longer itemsets from it.

    The model assumes that nodes are independent within each band.
    """
    ranks = np.arange(len(ranking))
    first_ranks = ranking.segment_offsets[ranking.segment]
    basket_counts = np.maximum(ranking.baskets_by_band[ranking.segment], 1)
    probabilities = ranking.by_band / basket_counts * ranking.is_searched[:, None]
    # `cumulative[end] - cumulative[start]` is the expected number of the ranks start:end in a basket.
    cumulative = np.vstack([np.zeros((1, ranking.band_count)), np.cumsum(probabilities, axis=0)])
    row_costs = _ROW_ACCESS_COST + cumulative[ranks] - cumulative[first_ranks]
    scan_costs = (ranking.by_band * row_costs).sum(axis=1) * ranking.is_searched
    if max_size is not None and max_size <= 2:
        return scan_costs, np.zeros(len(ranks))

    projected_lengths = cumulative[_find_frequent_ends(ranking, probabilities)] - cumulative[first_ranks]
    growth_costs = ranking.by_band * projected_lengths * (_ROW_ACCESS_COST + projected_lengths / 2)
    depth_factor = 1 if max_size == 3 else 1 + np.log2(ranking.count / ranking.min_count)
    # The base is scanned twice: to count it, and to project it.
    return 2 * scan_costs, growth_costs.sum(axis=1) * depth_factor * ranking.is_searched


def _find_frequent_ends(ranking: Ranking, probabilities: np.ndarray) -> np.ndarray:
    """Return, per rank, the end of the lower ranks that are expected to form a frequent pair with it.

    Binary search applies because `probabilities` decrease, approximately, with the rank.
    """
    low, high = ranking.segment_offsets[ranking.segment], np.arange(len(ranking))
    while (low < high).any():
        middle = (low + high) // 2
        is_frequent = (ranking.by_band * probabilities[middle]).sum(axis=1) >= ranking.min_count
        low, high = np.where(is_frequent & (low < high), middle + 1, low), np.where(is_frequent, high, middle)
    return low


def find_partition_keys(group_count: int) -> np.ndarray:
    """Return an integer that Spark hashes to each partition. The group indices themselves would collide."""
    partitions = compute_spark_hash(np.arange(_KEY_CANDIDATES_PER_GROUP * group_count)) % group_count
    _, partition_keys = np.unique(partitions, return_index=True)
    assert len(partition_keys) == group_count
    return partition_keys.astype(np.int32)
