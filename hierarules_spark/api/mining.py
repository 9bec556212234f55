"""`mine` and `estimate`: from transactions to a result, or to its size."""

import platform
from functools import partial

import numpy as np
from pyspark.sql import DataFrame, SparkSession

from hierarules_spark import __version__
from hierarules_spark.affinities.stage import Affinities, find_affinities
from hierarules_spark.api.notebook import show_notebook_progress
from hierarules_spark.api.result import Result
from hierarules_spark.baskets.reading import Baskets, read_baskets
from hierarules_spark.baskets.transactions import count_filtered_lines
from hierarules_spark.common.progress import time_stage
from hierarules_spark.config.options import accept_options
from hierarules_spark.config.settings import Settings
from hierarules_spark.estimation.forecast import Estimate
from hierarules_spark.estimation.job import estimate_job
from hierarules_spark.itemsets.supports import Supports
from hierarules_spark.rules.stage import RuleTables, build_rules
from hierarules_spark.rules.top_k import find_run_supports
from hierarules_spark.rules.verdicts import VERDICT_VERSION
from hierarules_spark.spark.errors import translate_errors
from hierarules_spark.spark.frames import Table, from_arrow, to_spark_frame
from hierarules_spark.spark.materializer import Materializer
from hierarules_spark.storage.record import RunRecord
from hierarules_spark.taxonomy.constraints import build_constraint_masks
from hierarules_spark.taxonomy.forms import Taxonomy


class MineOptions(Settings):
    """The keywords of `mine` and `estimate`."""

    taxonomy: Taxonomy | None = None

    def to_settings(self) -> Settings:
        """Return the settings without the taxonomy, which is too large to send to workers."""
        return Settings(**{name: getattr(self, name) for name in Settings.get_names()})


@accept_options(MineOptions)
def mine(lines: Table, options: MineOptions) -> Result:
    """Find the rules and affinities in the transactions `lines`, across every level of `taxonomy`."""
    transactions = to_spark_frame(lines)
    materializer = Materializer(transactions.sparkSession, options.scratch_schema)
    try:
        with show_notebook_progress(), translate_errors():
            return _run_job(transactions, options.taxonomy, options.to_settings(), materializer)
    except BaseException:
        materializer.close()
        raise


@accept_options(MineOptions)
def estimate(lines: Table, options: MineOptions) -> Estimate:
    """Estimate how many itemsets and rules `mine` would find with these arguments, and at nearby supports."""
    with show_notebook_progress():
        return estimate_job(to_spark_frame(lines), options.taxonomy, options.to_settings())


def _run_job(
    transactions: DataFrame, taxonomy: Taxonomy | None, settings: Settings, materializer: Materializer
) -> Result:
    spark = transactions.sparkSession
    durations: dict[str, float] = {}
    build_masks = partial(build_constraint_masks, rule_filter=settings, ignore_case=settings.ignore_case)
    with time_stage("Reading baskets", durations):
        baskets = read_baskets(
            transactions, taxonomy, settings, materializer, lambda nodes: build_masks(nodes.table)
        )
        lines_filtered = count_filtered_lines(transactions, settings, baskets.row_count)

    with time_stage("Finding itemsets", durations):
        masks = build_masks(baskets.nodes.table)
        supports, settings = find_run_supports(baskets, masks, settings, materializer)

    affinities = find_affinities(baskets, masks, settings, materializer, durations)
    materializer.release(baskets.chunks)

    tables = build_rules(baskets, supports, settings, materializer, durations)
    result = Result(
        items=from_arrow(spark, tables.items),
        itemsets=materializer.bind_lifetime(tables.itemsets),
        rules=materializer.bind_lifetime(tables.rules),
        affinities=materializer.bind_lifetime(affinities.frame),
        record=_build_record(
            spark, settings, baskets, supports, tables, affinities, lines_filtered, durations
        ),
        nodes=tables.items.slice(0, len(baskets.nodes)),
    )
    result.materializer = materializer
    return result


def _build_record(
    spark: SparkSession,
    settings: Settings,
    baskets: Baskets,
    supports: Supports,
    tables: RuleTables,
    affinities: Affinities,
    lines_filtered: dict[str, int],
    durations: dict[str, float],
) -> RunRecord:
    counts = baskets.counts
    return RunRecord(
        settings=settings.to_json(),
        baskets=int(counts.basket_counts.sum()),
        segment_baskets=_index_by_segment(baskets, counts.basket_counts),
        lines=baskets.row_count,
        lines_filtered=lines_filtered,
        lines_skipped=baskets.skipped_row_count,
        lines_dropped=baskets.dropped_row_count,
        blank_segment=baskets.blank_segment,
        first_date=str(counts.days[0]) if len(counts.days) else None,
        last_date=str(counts.days[-1]) if len(counts.days) else None,
        baskets_dropped=counts.dropped_basket_count,
        items_missing=len(baskets.missing_codes),
        items_missing_examples=baskets.missing_codes[:5].to_pylist(),
        frequent_nodes=_index_by_segment(baskets, np.diff(supports.ranking.segment_offsets)),
        item_rows=len(tables.items),
        itemset_rows=supports.reported_count,
        rule_rows=supports.candidate_count - sum(tables.removed.values()),
        candidate_rules=supports.candidate_count,
        removed=tables.removed,
        best_reached=tables.best_reached | _get_max_infrequent_count(baskets, supports),
        verdicts=tables.verdicts,
        verdict_version=VERDICT_VERSION,
        affinity_rows=sum(affinities.kinds.values()),
        affinity_kinds=affinities.kinds,
        affinity_nodes=affinities.node_counts,
        customers=affinities.customer_count,
        pooled_baskets=affinities.pooled_basket_count,
        notes=baskets.notes,
        seconds=durations,
        versions={"hierarules": __version__, "spark": spark.version, "python": platform.python_version()},
    )


def _index_by_segment(baskets: Baskets, values: np.ndarray) -> dict[str, int]:
    """Map each segment that has baskets to its element of `values`."""
    rows = zip(baskets.segments, values.tolist(), baskets.counts.basket_counts, strict=True)
    return {segment: value for segment, value, basket_count in rows if basket_count}


def _get_max_infrequent_count(baskets: Baskets, supports: Supports) -> dict[str, float]:
    """If no pair is frequent, return the highest count of a pair, or else of an infrequent node."""
    if supports.max_size > 1:
        return {}
    infrequent_node_counts = np.delete(baskets.counts.overall, supports.ranking.node)
    max_pair_count = max(group.max_infrequent_count for group in supports.groups)
    return {"min_support": float(max_pair_count or infrequent_node_counts.max(initial=0))}
