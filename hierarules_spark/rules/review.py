"""Assigning a verdict to each rule.

A covering rule is a more general rule that predicts a rule's count. Its counts come from the support
table, so it need not satisfy the thresholds, the size limits or the node constraints.
"""

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from hierarules_spark.itemsets.supports import Supports
from hierarules_spark.rules.generalizations import NO_COVERING_RULE, PARENT_RULE, PREDICTION_SHIFT
from hierarules_spark.rules.lookups import add_counts, select_counts, sum_over_bands
from hierarules_spark.rules.review_task import ReviewTask, list_side_count_columns
from hierarules_spark.rules.verdicts import (
    EXPLAINED,
    INTERESTING,
    REDUNDANT,
    VERDICTS,
    WEAK,
    compute_excess_bound,
    is_within_tolerance,
)
from hierarules_spark.spark.frames import add_codegen_barrier, broadcast_if_small, from_arrow
from hierarules_spark.spark.materializer import Materializer

_RULE_KEY = ["key", "consequent_mask"]


def add_size_expected_count(rules: DataFrame, supports: Supports) -> DataFrame:
    """Add `size_expected_count`: the rule's count if its sides are independent within each band."""
    basket_counts = np.maximum(supports.ranking.baskets_by_band, 1).astype(float)
    columns = {"segment_index": np.arange(len(basket_counts), dtype=np.int32)}
    columns |= {f"baskets_{band}": basket_counts[:, band] for band in supports.bands}
    segments = F.broadcast(from_arrow(rules.sparkSession, pa.table(columns)))
    expected_count = sum_over_bands(
        "antecedent_count_{band} * (consequent_count_{band} / baskets_{band})", supports.bands
    )
    joined = add_codegen_barrier(rules).join(segments, "segment_index", "left")
    return joined.withColumn("size_expected_count", expected_count)


def list_review_columns(supports: Supports) -> list[str]:
    """Return the columns that `review_rules` needs in addition to `tables.RULE_INPUT_COLUMNS`."""
    side_counts = list_side_count_columns(supports.bands)
    return ["key", "antecedent_key", "size_expected_count", *side_counts]


def review_rules(
    rules: DataFrame,
    rule_count: int,
    supports: Supports,
    node_hashes: np.ndarray,
    tolerance: float,
    materializer: Materializer,
) -> tuple[DataFrame, dict[str, int]]:
    """Return the materialized `rules` with `generalization` added, and the number of rules per verdict."""
    # The other rules are weak whatever their p-value, so they need not pass through Python.
    tested = rules.where(~is_within_tolerance(F.col("count"), F.col("size_expected_count"), tolerance))
    if not (tested_count := tested.count()):
        reviewed = rules.withColumn("generalization", F.lit(None).cast("long"))
        return reviewed, dict.fromkeys(VERDICTS, 0) | {WEAK: rule_count}

    task = ReviewTask(supports.ranking, node_hashes, supports.salt, tolerance)
    general_rules = tested.select(task.input_columns).mapInArrow(task, task.schema)
    general_rules = _add_general_counts(general_rules, tested_count * 2 * supports.max_size, supports)
    selected = materializer.materialize(_select_generalizations(general_rules, supports, tolerance))
    counts = [F.count_if(build_verdict_column() == verdict).alias(verdict) for verdict in VERDICTS]
    verdict_counts = selected.agg(*counts).collect()[0].asDict()
    non_weak_count = sum(verdict_counts.values())
    reviewed = rules.join(broadcast_if_small(selected, non_weak_count), _RULE_KEY, "left")
    return reviewed, verdict_counts | {WEAK: rule_count - non_weak_count}


def build_verdict_column() -> Column:
    """Return the verdict that the column `generalization` implies."""
    generalization = F.col("generalization")
    return (
        F.when(generalization.isNull(), WEAK)
        .when(generalization == NO_COVERING_RULE, INTERESTING)
        .when(generalization == PARENT_RULE, EXPLAINED)
        .otherwise(REDUNDANT)
    )


def _add_general_counts(general_rules: DataFrame, max_row_count: int, supports: Supports) -> DataFrame:
    """Add the counts, per band, of each general rule and of its generalized side."""
    itemsets = select_counts(supports.frame, "general", supports.bands)
    if max_row_count < supports.itemset_count:
        general_rules = broadcast_if_small(general_rules, max_row_count)
    else:
        itemsets = supports.add_join_hint(itemsets)
    joined = general_rules.join(itemsets, "general_key", "inner")
    return add_counts(joined, "general_side", supports)


def _select_generalizations(general_rules: DataFrame, supports: Supports, tolerance: float) -> DataFrame:
    """Return, per rule, the `generalization` with the highest prediction among those that cover it."""
    prediction = sum_over_bands(
        "side_count_{band} * (general_count_{band} / greatest(general_side_count_{band}, 1))", supports.bands
    )
    bound = compute_excess_bound(F.col("prediction"), tolerance, sqrt=F.sqrt, maximum=F.greatest)
    # Predictions that differ only by rounding errors tie. One long is much faster to aggregate than a struct.
    priority = F.shiftleft((F.log1p("prediction") * 1e7).cast("long"), PREDICTION_SHIFT)
    generalization = F.col("generalization")
    ranked = (
        F.when(generalization < 0, generalization)
        .when(F.col("count") <= bound, priority + generalization)
        .otherwise(NO_COVERING_RULE)
    )
    return (
        general_rules.withColumn("prediction", prediction)
        .groupBy(_RULE_KEY)
        .agg(F.max(ranked).alias("generalization"))
        .coalesce(len(supports.groups))  # `repartition` would shuffle the rows before they are combined
    )
