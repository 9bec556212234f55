"""The `mapInArrow` functions that process shards. They import the kernels only when a worker calls them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from hierarules_spark.affinities.hierarchy import Hierarchy
from hierarules_spark.affinities.shards import Shard, ShardPlan
from hierarules_spark.config.settings import Settings
from hierarules_spark.spark.statistics_column import build_statistics_type

PAIR_SCHEMA = pa.schema(
    {
        "segment": pa.int32(),
        "unit": pa.int64(),  # the kind and the components of both nodes; only pairs of one unit are related
        "is_complement": pa.bool_(),
        **dict.fromkeys(["rank_a", "rank_b"], pa.int32()),
        **dict.fromkeys(["count", "count_a", "count_b", "customer_count"], pa.int64()),
        **dict.fromkeys(["expected_count", "limit", "support_lift", "value_a", "value_b"], pa.float64()),
    }
)
MEASURED_PAIR_SCHEMA = pa.schema(
    {
        **dict.fromkeys(["segment_id", "pair"], pa.int32()),
        **dict.fromkeys(["basket_count", "count", "count_a", "count_b", "customer_count"], pa.int64()),
        **dict.fromkeys(["expected_count", "substitute_expected_count", "value_a", "value_b"], pa.float64()),
    }
)


class TaskStatistics(NamedTuple):
    """Only the first part of a segment reports the fields of `StrataStatistics`."""

    segment: int
    node_count: int
    pair_count: int
    customer_count: int = 0
    pooled_basket_count: int = 0
    sparse_basket_counts: list[int] | None = None


_STATISTICS_TYPE = build_statistics_type(TaskStatistics)
# A row has either a pair or a list of one `TaskStatistics`.
SEARCH_SCHEMA = PAIR_SCHEMA.append(pa.field("statistics", _STATISTICS_TYPE))


@dataclass(frozen=True)
class SearchTask:
    """Finds the pairs that pass the test. A group stops once it has more than `max_results`."""

    plan: ShardPlan
    hierarchy: Hierarchy
    settings: Settings

    def __call__(self, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        from hierarules_spark.affinities.search import PairSearch
        from hierarules_spark.affinities.strata import compute_strata_statistics

        group_pair_count = 0
        for shard in self.plan.collect_shards(batches):
            strata_statistics = compute_strata_statistics(shard) if shard.part == 0 else ()
            search = PairSearch(shard, self.plan.observed.is_item, self.hierarchy, self.settings)
            pair_count = 0
            for pairs in search.find_pairs():
                pair_count += len(pairs)
                if group_pair_count + pair_count > self.settings.max_results:
                    break
                pairs = pairs.append_column("statistics", pa.nulls(len(pairs), _STATISTICS_TYPE))
                yield from pairs.select(SEARCH_SCHEMA.names).to_batches()
            statistics = TaskStatistics(shard.segment, search.node_count, pair_count, *strata_statistics)
            yield pa.RecordBatch.from_pylist([{"statistics": [statistics._asdict()]}], SEARCH_SCHEMA)
            group_pair_count += pair_count


@dataclass(frozen=True)
class MeasureTask:
    """Computes a row of `MEASURED_PAIR_SCHEMA` for each segment and each of the given pairs of ranks."""

    plan: ShardPlan
    ranks: np.ndarray  # [side, pair]; -1 for a node that no basket contains

    def __call__(self, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        return map(self._measure_shard, self.plan.collect_shards(batches))

    def _measure_shard(self, shard: Shard) -> pa.RecordBatch:
        from hierarules_spark.affinities import counting
        from hierarules_spark.affinities.index import build_index
        from hierarules_spark.affinities.strata import build_strata

        strata = build_strata(shard, self.plan.observed.is_item)
        pairs = np.flatnonzero(self.ranks.max(axis=0) % shard.part_count == shard.part)
        node_counts = np.append(strata.node_counts, 0)
        first, second = self.ranks[:, pairs] % len(node_counts)  # -1 becomes a rank whose count is 0
        prefixes, partners, indices = counting.sort_pairs(first, second)
        index = build_index(strata.ranks, np.bincount(prefixes) > 0)
        expected_counts = counting.sum_expected_counts(strata, index, prefixes, partners)[indices]
        totals = counting.sum_pair_totals(shard, first, second)
        columns = {
            "segment_id": np.full(len(pairs), shard.segment),
            "pair": pairs,
            "basket_count": np.full(len(pairs), len(shard.bands)),
            "count": totals.counts,
            "count_a": node_counts[first],
            "count_b": node_counts[second],
            "customer_count": totals.customer_counts,
            "expected_count": expected_counts[:, 0],
            "substitute_expected_count": expected_counts[:, 1],
            "value_a": totals.first_values,
            "value_b": totals.second_values,
        }
        return pa.RecordBatch.from_pydict(columns, MEASURED_PAIR_SCHEMA)
