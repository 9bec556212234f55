"""The job's affinity stage on Spark: from encoded baskets to the `affinities` table."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from hierarules_spark.affinities.hierarchy import ObservedNodes, build_hierarchy
from hierarules_spark.affinities.schema import AFFINITY_MEASURES, AFFINITY_SCHEMA, KINDS, MIN_STRATUM_BASKETS
from hierarules_spark.affinities.shards import SHARD_SCHEMA, ShardPlan
from hierarules_spark.affinities.table import UNIT_COLUMNS, TableBuilder
from hierarules_spark.affinities.tasks import (
    MEASURED_PAIR_SCHEMA,
    SEARCH_SCHEMA,
    MeasureTask,
    SearchTask,
    TaskStatistics,
)
from hierarules_spark.baskets.chunks import ATTRIBUTE_COLUMNS, CHUNK_COLUMNS
from hierarules_spark.baskets.reading import Baskets
from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.common.formatting import format_percent
from hierarules_spark.common.progress import time_stage
from hierarules_spark.config.settings import Settings
from hierarules_spark.rules.labels import hash_node_keys
from hierarules_spark.spark.frames import from_arrow, replace_columns
from hierarules_spark.spark.materializer import Materializer
from hierarules_spark.spark.statistics_column import collect_statistics, drop_statistics
from hierarules_spark.taxonomy.masks import ConstraintMasks

_PAIRS_PER_PARTITION = 50_000


@dataclass(frozen=True)
class Affinities:
    """The table, and the statistics for the run record."""

    frame: DataFrame
    kinds: dict[str, int] = field(default_factory=dict)  # kind -> row count
    node_counts: dict[str, int] = field(default_factory=dict)  # segment -> eligible nodes
    customer_count: int | None = None
    pooled_basket_count: int | None = None


def find_affinities(
    baskets: Baskets,
    masks: ConstraintMasks,
    settings: Settings,
    materializer: Materializer,
    durations: dict[str, float],
) -> Affinities:
    """Return the materialized table, which is empty without `review`. `masks` is indexed by node id."""
    if not settings.review:
        return Affinities(_create_empty_frame(baskets))
    with time_stage("Finding affinities", durations):
        return _build_affinities(baskets, masks, settings, materializer)


def _build_affinities(
    baskets: Baskets, masks: ConstraintMasks, settings: Settings, materializer: Materializer
) -> Affinities:
    task = create_search_task(baskets, settings)
    search_output = materializer.materialize(_search_pairs(baskets, task))
    statistics = _collect_valid_statistics(search_output, baskets, settings)
    pair_count = sum(row.pair_count for row in statistics)
    if pair_count > settings.max_results:
        raise HierarulesError(
            f"More than {settings.max_results:,} pairs (`max_results`) pass the test of affinities, so "
            "the job was stopped and nothing was written. Raise `affinity_min_count`, `tolerance` or "
            "`max_results`, or set `review=False`."
        )

    if not pair_count:
        frame, kinds = _create_empty_frame(baskets), dict.fromkeys(KINDS, 0)
    else:
        partition_count = min(pair_count // _PAIRS_PER_PARTITION + 1, baskets.task_slot_count)
        builder = create_table_builder(baskets, task, masks)
        frame = materializer.materialize(
            drop_statistics(search_output)
            .repartition(partition_count, *UNIT_COLUMNS)
            .sortWithinPartitions(*UNIT_COLUMNS)
            .mapInArrow(builder, from_arrow_schema(AFFINITY_SCHEMA))
        )
        kinds = (
            frame.agg(*(F.count_if(F.col("kind") == kind).alias(kind) for kind in KINDS))
            .collect()[0]
            .asDict()
        )
    materializer.release(search_output)
    return Affinities(
        frame=frame,
        kinds=kinds,
        node_counts={baskets.segments[row.segment]: row.node_count for row in statistics},
        customer_count=sum(row.customer_count for row in statistics) if settings.customer else None,
        pooled_basket_count=sum(row.pooled_basket_count for row in statistics) if settings.customer else None,
    )


def count_passing_pairs(baskets: Baskets, settings: Settings) -> int:
    """Return the number of pairs that pass the test. It is exact unless it exceeds `max_results`."""
    search_output = _search_pairs(baskets, create_search_task(baskets, settings))
    return sum(row.pair_count for row in _collect_valid_statistics(search_output, baskets, settings))


def measure_pairs(
    baskets: Baskets, node_ids_a: np.ndarray, node_ids_b: np.ndarray, settings: Settings
) -> DataFrame:
    """Return a row of `MEASURED_PAIR_SCHEMA` for each segment that has baskets and each pair of node ids.

    `pair` is an index into both arrays. The id -1 represents a node that no basket contains.
    """
    plan = _plan_shards(baskets)
    task = MeasureTask(plan, plan.observed.get_ranks(np.array([node_ids_a, node_ids_b], np.int64)))
    pairs = _shard_baskets(baskets, plan).mapInArrow(task, from_arrow_schema(MEASURED_PAIR_SCHEMA))
    return replace_columns(
        pairs,
        {
            name: F.lit(None).cast(pairs.schema[name].dataType)
            for name, measure in AFFINITY_MEASURES.items()
            if name in pairs.columns
            and measure.required_setting
            and not getattr(settings, measure.required_setting)
        },
    )


def create_table_builder(baskets: Baskets, task: SearchTask, masks: ConstraintMasks) -> TableBuilder:
    nodes, node_ids = baskets.nodes, task.plan.observed.node_ids[: len(task.hierarchy)]
    return TableBuilder(
        hierarchy=task.hierarchy,
        labels=nodes.label.take(node_ids),
        levels=nodes.graph.level.take(node_ids),
        node_hashes=hash_node_keys(nodes.graph.key.take(node_ids).to_pylist()),
        masks=masks.take(node_ids),
        segments=pa.array(baskets.segments, pa.string()),
        basket_counts=baskets.counts.basket_counts,
        settings=task.settings,
    )


def _create_empty_frame(baskets: Baskets) -> DataFrame:
    return from_arrow(baskets.chunks.sparkSession, AFFINITY_SCHEMA.empty_table())


def _plan_shards(baskets: Baskets) -> ShardPlan:
    counts = baskets.counts
    observed = ObservedNodes.from_counts(baskets.nodes, counts.overall, baskets.item_node_ids)
    costs = counts.baskets_by_band @ 2.0 ** np.arange(counts.baskets_by_band.shape[1])
    return ShardPlan.create(observed, costs, baskets.task_slot_count, counts.checksum)


def create_search_task(baskets: Baskets, settings: Settings) -> SearchTask:
    plan = _plan_shards(baskets)
    hierarchy = build_hierarchy(
        baskets.nodes, plan.observed, baskets.counts.overall, settings.affinity_min_count
    )
    return SearchTask(plan, hierarchy, settings)


def _shard_baskets(baskets: Baskets, plan: ShardPlan) -> DataFrame:
    """Return the shards, with one partition per group of `plan`."""
    chunks = baskets.chunks.select(*CHUNK_COLUMNS, *ATTRIBUTE_COLUMNS)
    shards = chunks.mapInArrow(plan.split_chunks, from_arrow_schema(SHARD_SCHEMA))
    shards = shards.repartition(plan.group_count, "partition_key")
    return shards.sortWithinPartitions("task") if len(plan.partition_keys) > plan.group_count else shards


def _search_pairs(baskets: Baskets, task: SearchTask) -> DataFrame:
    return _shard_baskets(baskets, task.plan).mapInArrow(task, from_arrow_schema(SEARCH_SCHEMA))


def _collect_valid_statistics(
    search_output: DataFrame, baskets: Baskets, settings: Settings
) -> list[TaskStatistics]:
    """Return the statistics of every task. Raises HierarulesError if the strata are too small."""
    statistics = collect_statistics(search_output, TaskStatistics)
    if settings.adjust_for:
        sparse_counts = np.sum(
            [row.sparse_basket_counts for row in statistics if row.sparse_basket_counts], 0
        )
        fraction = sparse_counts[0] / baskets.counts.basket_counts.sum()
        if fraction > 0.5:
            name = settings.adjust_for[sparse_counts[1:].argmin()]
            raise HierarulesError(
                f"{format_percent(fraction)} of the baskets are in strata of fewer than "
                f"{MIN_STRATUM_BASKETS} baskets, too few to find affinities. Remove {name!r} from "
                "`adjust_for`, or replace it with a column that has fewer distinct values."
            )
    return statistics
