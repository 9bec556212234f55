"""`evaluate`: the exact counts and tests of a run's rules or affinities on other transactions.

Workers count each group of baskets, and later test it. The driver has the selected rows and their totals.
"""

from contextlib import closing
from functools import partial

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from hierarules_spark.affinities.stage import measure_pairs
from hierarules_spark.analysis.spark_run import SparkRun
from hierarules_spark.arrays.ragged import RaggedArray
from hierarules_spark.baskets.chunks import ATTRIBUTE_COLUMNS, CHUNK_COLUMNS
from hierarules_spark.baskets.encoding_stage import choose_partition_count
from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.config.settings import Settings
from hierarules_spark.scoring.evaluate_affinities import PairDecoder
from hierarules_spark.scoring.evaluate_input import GroupedInput, read_grouped_input, resolve_settings
from hierarules_spark.scoring.evaluate_rules import BASKET_SCHEMA, COUNTER_SCHEMA, BasketSplitter, RuleCounter
from hierarules_spark.scoring.evaluate_statistics import TOTAL_SCHEMA, GroupReader, Totals
from hierarules_spark.scoring.evaluate_table import Findings, ResultColumns, collect_findings
from hierarules_spark.scoring.options import AffinityEvaluateOptions, EvaluateOptions
from hierarules_spark.scoring.run_graph import add_union_nodes, build_run_graph
from hierarules_spark.spark.errors import translate_errors
from hierarules_spark.spark.frames import from_arrow, to_arrow
from hierarules_spark.spark.materializer import Materializer


def evaluate(
    run: SparkRun, transactions: DataFrame, options: EvaluateOptions, materializer: Materializer
) -> DataFrame:
    """Return a row per value of `by` and selected rule or affinity. `materializer` retains the counts."""
    with (
        translate_errors(),
        closing(Materializer(run.spark, run.settings.scratch_schema)) as input_materializer,
    ):
        settings = resolve_settings(run, transactions, options)
        columns = ResultColumns(run, transactions, options, settings)
        findings = collect_findings(run, options, by_segment=bool(settings.segment))
        graph = build_run_graph(run.nodes, options.taxonomy, ignore_case=settings.ignore_case)
        value_nodes = findings.sides
        if settings.value:
            graph, value_nodes = add_union_nodes(graph, findings.sides)
        grouped = read_grouped_input(run, transactions, graph, settings, options.by, input_materializer)
        group_count = len(grouped.group_values)
        _validate_row_count(len(findings.labels), group_count, options)

        decoder: PairDecoder | RuleCounter
        if isinstance(options, AffinityEvaluateOptions) and len(findings.labels):
            counts, decoder = _count_affinities(findings, grouped, settings)
        else:
            counts, decoder = _count_rules(
                findings, value_nodes, grouped, settings, len(run.record.segment_baskets)
            )
        partition_count = choose_partition_count(
            len(findings.labels) * group_count, grouped.baskets.task_slot_count
        )
        groups = (
            materializer.materialize(counts)
            .repartitionByRange(min(partition_count, group_count), "group")
            .sortWithinPartitions("group")
        )
        reader = GroupReader(decoder.decode_counts, findings.is_positive, columns.optional_names)
        totals = _sum_groups(groups, reader)
    rows = groups.mapInArrow(partial(reader.build_rows, totals=totals), from_arrow_schema(reader.schema))
    return columns.build_result(rows, findings, grouped.group_values)


def _validate_row_count(finding_count: int, group_count: int, options: EvaluateOptions) -> None:
    if finding_count * group_count > options.max_results:
        raise HierarulesError(
            f"{finding_count:,} selected rows for each of {group_count:,} values of `by` exceed "
            f"`max_results={options.max_results}`. Select fewer with `limit`, or raise `max_results`."
        )


def _count_rules(
    findings: Findings,
    value_nodes: RaggedArray,
    grouped: GroupedInput,
    settings: Settings,
    segment_count: int,
) -> tuple[DataFrame, RuleCounter]:
    baskets = grouped.baskets
    counter = RuleCounter(
        findings.sides,
        value_nodes,
        findings.segment_ids,
        segment_count=segment_count,
        band_count=baskets.counts.baskets_by_band.shape[1],
        has_customer=bool(settings.customer),
    )
    splitter = BasketSplitter(
        counter.node_ids, grouped.group_ids, grouped.segment_ids, baskets.counts.basket_counts
    )
    counts = (
        baskets.chunks.select(*CHUNK_COLUMNS, *ATTRIBUTE_COLUMNS)
        .mapInArrow(splitter.split_chunks, from_arrow_schema(BASKET_SCHEMA))
        .repartition(
            choose_partition_count(baskets.counts.row_count, baskets.task_slot_count), "group", "shard"
        )
        .sortWithinPartitions("group", "customer")
        .mapInArrow(counter.count_groups, from_arrow_schema(COUNTER_SCHEMA))
    )
    return counts, counter


def _count_affinities(
    findings: Findings, grouped: GroupedInput, settings: Settings
) -> tuple[DataFrame, PairDecoder]:
    node_ids, pairs = np.unique(findings.sides.values.reshape(-1, 2), axis=0, return_inverse=True)
    counts = measure_pairs(grouped.baskets, node_ids[:, 0], node_ids[:, 1], settings)
    combinations = pa.table(
        {
            "segment_id": np.arange(len(grouped.group_ids), dtype=np.int32),
            "segment": grouped.segment_ids,
            "group": grouped.group_ids,
        }
    )
    counts = counts.join(F.broadcast(from_arrow(counts.sparkSession, combinations)), "segment_id")
    return counts, PairDecoder(pairs.ravel(), findings.segment_ids, findings.is_positive)


def _sum_groups(groups: DataFrame, reader: GroupReader) -> Totals:
    sums = groups.mapInArrow(reader.sum_groups, from_arrow_schema(TOTAL_SCHEMA))
    table = to_arrow(sums.groupBy("finding").sum("count", "expected_count")).sort_by("finding")
    return Totals(*(column.to_numpy() for column in table.columns[1:]))
