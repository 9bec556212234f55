"""The worker task that searches a shard and builds the rows of the support table."""

import math
import time
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from hierarules_spark.arrays.ragged import RaggedArray
from hierarules_spark.config.settings import Settings
from hierarules_spark.fpgrowth.plan import Plan
from hierarules_spark.fpgrowth.ranking import Ranking
from hierarules_spark.itemsets.budget import limit_search
from hierarules_spark.itemsets.keys import compute_itemset_keys
from hierarules_spark.itemsets.split_counts import compute_signatures, count_total_splits
from hierarules_spark.spark.statistics_column import build_statistics_type
from hierarules_spark.taxonomy.masks import ConstraintMasks

if TYPE_CHECKING:
    from hierarules_spark.fpgrowth.search import Search

_CANDIDATES_PER_EMITTED_ITEMSET = 8  # converts a candidate count to the unit of `emit_limit`


@dataclass
class GroupStatistics:
    """The totals of one group's search."""

    itemset_count: int = 0
    reported_count: int = 0
    candidate_count: int = 0
    max_size: int = 0
    max_infrequent_count: int = 0
    raised_min_count: int = 0  # with a budget: the itemsets below this count are incomplete
    is_truncated: bool = False  # some itemsets were counted but not emitted
    cpu_seconds: float = 0.0
    shard_bytes: int = 0


_STATISTICS_TYPE = build_statistics_type(GroupStatistics)


@dataclass(frozen=True)
class SearchTask:
    """The `mapInArrow` function from shards to itemsets.

    After a group's itemsets it emits one row in which only `statistics` is set. That column is null in
    every other row.
    """

    ranking: Ranking
    masks: ConstraintMasks  # indexed by rank
    plan: Plan
    settings: Settings
    checksum: int
    salt: int = 0
    emit_limit: float = math.inf  # a group counts its itemsets beyond this number without emitting them
    budget: int | None = None  # shared equally by the groups; see `limit_search`

    @cached_property
    def has_constraints(self) -> bool:
        return self.masks.is_restrictive

    @cached_property
    def has_parents(self) -> bool:
        return bool((self.ranking.parent >= 0).any())

    @property
    def has_bands(self) -> bool:
        return self.settings.review

    @cached_property
    def schema(self) -> pa.Schema:
        bands = range(self.ranking.band_count if self.has_bands else 0)
        columns = {"statistics": _STATISTICS_TYPE, "ranks": pa.list_(pa.int32()), "size": pa.int32()}
        columns |= dict.fromkeys(
            ["key", "count", "baskets", *(f"count_{band}" for band in bands)], pa.int64()
        )
        if self.has_bands:
            columns["segment_index"] = pa.int32()
        if self.has_parents:
            columns |= {"parents_key": pa.int64(), "is_general": pa.bool_()}
            ratio_columns = ["member_product", "parent_product", *(f"ratio_{band}" for band in bands)]
            columns |= dict.fromkeys(ratio_columns, pa.float64())
        if self.has_constraints:
            columns |= {
                "is_reported": pa.bool_(),
                "antecedent_allowed_mask": pa.int64(),
                "consequent_allowed_mask": pa.int64(),
            }
        return pa.schema(columns)

    def __call__(self, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        from hierarules_spark.fpgrowth.shards import collect_shards, search_shard

        for group, shard in collect_shards(batches, self.plan, self.checksum):
            start_time = time.thread_time()
            statistics = GroupStatistics(shard_bytes=shard.nbytes)
            search = search_shard(
                shard, self.plan.get_prefixes(group), self.ranking, self.settings.get_max_itemset_size()
            )
            for itemsets, counters in self._apply_budget(search):
                is_reported = self.masks.is_reported(itemsets) if self.has_constraints else None
                self._update_statistics(statistics, itemsets, is_reported)
                if max(statistics.itemset_count, statistics.candidate_count) > self.settings.max_results:
                    break
                if not statistics.is_truncated:
                    columns = self._build_count_columns(itemsets, counters)
                    if self.has_parents:
                        columns |= self._build_parent_columns(itemsets)
                    if self.has_constraints:
                        columns |= {"is_reported": is_reported, **self._build_allowed_masks(itemsets)}
                    yield self._build_batch(columns, len(counters))
            statistics.max_infrequent_count = search.max_infrequent_count
            statistics.raised_min_count = search.raised_min_count
            statistics.cpu_seconds = time.thread_time() - start_time
            yield self._build_batch({"statistics": [[asdict(statistics)]]}, 1)

    def _apply_budget(self, search: "Search") -> Iterable[tuple[RaggedArray, np.ndarray]]:
        if self.budget is None:
            return search
        return limit_search(search, self.budget // len(self.plan), self.masks, self.settings)

    def _update_statistics(
        self, statistics: GroupStatistics, itemsets: RaggedArray, is_reported: np.ndarray | None
    ) -> None:
        """Add `itemsets` to `statistics`. `is_reported` is None if all are reported."""
        sizes, max_results = itemsets.get_sizes(), self.settings.max_results
        statistics.itemset_count += len(sizes)
        statistics.max_size = max(statistics.max_size, int(sizes.max()))
        # An itemset of size k implies at least 2^(k - 1) itemsets, so one can prove the limit exceeded.
        if 2 ** (statistics.max_size - 1) > max_results:
            statistics.itemset_count = max(statistics.itemset_count, max_results + 1)
            return
        signatures = compute_signatures(itemsets, self.masks)
        if is_reported is not None:
            signatures = signatures[is_reported]
        statistics.reported_count += len(signatures)
        candidate_count = statistics.candidate_count + count_total_splits(signatures, self.settings)
        statistics.candidate_count = min(candidate_count, max_results + 1)  # saturated, to fit in int64
        output_size = max(statistics.itemset_count, candidate_count / _CANDIDATES_PER_EMITTED_ITEMSET)
        statistics.is_truncated = output_size > self.emit_limit

    def _build_count_columns(self, itemsets: RaggedArray, counters: np.ndarray) -> dict[str, Any]:
        ranking = self.ranking
        counts_by_band = counters.reshape(len(counters), -1, ranking.band_count).sum(axis=1)
        segments = ranking.segment[itemsets.values[itemsets.offsets[:-1]]]
        return {
            "ranks": itemsets.to_arrow(),
            "size": itemsets.get_sizes(),
            "key": compute_itemset_keys(itemsets, self.salt),
            "count": counts_by_band.sum(axis=1),
            "segment_index": segments,
            "baskets": ranking.baskets_by_band.sum(axis=1)[segments],
            **{f"count_{band}": counts for band, counts in enumerate(counts_by_band.T)},
        }

    def _build_parent_columns(self, itemsets: RaggedArray) -> dict[str, Any]:
        """Return the key of each parent itemset, and the products of the member and parent counts."""
        from hierarules_spark.itemsets.generalization import ALL_MEMBERS, generalize_itemsets

        ranking, members, sizes = self.ranking, itemsets.values, itemsets.get_sizes()
        has_parent = ranking.parent >= 0
        is_general = ~has_parent  # whether the rank can be a member of a parent itemset
        is_general[ranking.parent[has_parent]] = True
        parents = generalize_itemsets(itemsets, np.arange(len(sizes)), ranking, parent_mask=ALL_MEMBERS).ranks
        is_undefined = (sizes == 1) | ~itemsets.reduce_rows(np.logical_or, has_parent[members])
        member_counts = np.where(has_parent, ranking.count, 1.0)
        parent_counts = np.where(has_parent, ranking.count[ranking.parent], 1.0)
        columns = {
            "parents_key": np.ma.masked_array(compute_itemset_keys(parents, self.salt), is_undefined),
            "is_general": itemsets.reduce_rows(np.logical_and, is_general[members]),
            "member_product": itemsets.reduce_rows(np.multiply, member_counts[members]),
            "parent_product": itemsets.reduce_rows(np.multiply, parent_counts[members]),
        }
        if self.has_bands:
            ratios_by_band = np.where(
                has_parent, ranking.by_band.T / np.maximum(ranking.by_band[ranking.parent].T, 1), 1
            )
            columns |= {
                f"ratio_{band}": itemsets.reduce_rows(np.multiply, ratios[members])
                for band, ratios in enumerate(ratios_by_band)
            }
        return columns

    def _build_allowed_masks(self, itemsets: RaggedArray) -> dict[str, np.ndarray]:
        """Return a mask per side and itemset, in which bit i is set if member i is allowed on that side."""
        members, bits = itemsets.values, 1 << itemsets.get_positions()
        return {
            "antecedent_allowed_mask": itemsets.reduce_rows(np.add, bits * self.masks.antecedent[members]),
            "consequent_allowed_mask": itemsets.reduce_rows(np.add, bits * self.masks.consequent[members]),
        }

    def _build_batch(self, columns: dict[str, Any], row_count: int) -> pa.RecordBatch:
        """Return a batch with `schema`, in which the fields missing from `columns` are null."""
        arrays = [
            pa.array(columns[field.name], field.type)
            if field.name in columns
            else pa.nulls(row_count, field.type)
            for field in self.schema
        ]
        return pa.record_batch(arrays, schema=self.schema)
