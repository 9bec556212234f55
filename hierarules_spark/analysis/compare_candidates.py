"""The findings of one operand of a comparison, each with the other operand's counts."""

from collections.abc import Iterable
from functools import reduce

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from hierarules_spark.analysis.compare_operands import Operand
from hierarules_spark.analysis.compare_statistics import AFFINITIES, COUNT_COLUMNS, ITEMS, RULES
from hierarules_spark.analysis.counterparts import COUNTERPART_COLUMNS, Counterparts
from hierarules_spark.rules.thresholds import format_threshold_filter
from hierarules_spark.spark.frames import extend_schema

PER_RUN_COLUMNS = ("segment", *COUNT_COLUMNS)  # each also exists with the prefix `other_`
_RULE_KEYS = ["pair_index", "rule_id"]


def select_shared_rules(own: Operand, other: Operand) -> DataFrame:
    """Return the rules of both operands."""
    other_columns = (F.col(name).alias(f"other_{name}") for name in (*PER_RUN_COLUMNS, "verdict"))
    other_rules = other.select_findings(RULES).select(*_RULE_KEYS, *other_columns)
    return own.select_findings(RULES).join(other_rules, _RULE_KEYS).withColumn("is_shared", F.lit(True))


def select_candidates(own: Operand, other: Operand, condition: Column) -> DataFrame:
    """Return the affinities and nodes of `own`, and the rules that only it has, that satisfy `condition`.

    `is_shared` marks a pair that passes the same test in `other`, and `other_is_kept` one with a row there.
    `other_max_count` is an upper bound on the count of an itemset that is infrequent in `other`.
    """
    findings = [
        _select_unreported_rules(own, other),
        own.select_findings(AFFINITIES),
        own.select_findings(ITEMS),
    ]
    rows = union_frames(findings).where(condition)
    counterparts = Counterparts.from_runs(own.run, other.run, own.min_node_count)
    rows = rows.mapInArrow(counterparts.translate_batches, extend_schema(rows, COUNTERPART_COLUMNS))
    rows = rows.join(other.build_segment_table("other_"), "pair_index")

    itemset_counts = other.select_itemset_counts()
    for label_column, count_column in {
        "other_items": "itemset_count",
        "other_antecedent": "other_antecedent_count",
        "other_consequent": "other_consequent_count",
    }.items():
        counts = itemset_counts.toDF("pair_index", label_column, count_column)
        rows = rows.join(counts, ["pair_index", label_column], "left")
    pairs = other.select_passing_pairs().toDF(
        "pair_index", "other_items", "other_kind", "pair_count", "other_expected_count", "other_is_kept"
    )
    rows = rows.join(
        pairs.withColumn("table", F.lit(AFFINITIES)), ["pair_index", "other_items", "table"], "left"
    )
    has_zero_count = (F.col("table") == ITEMS) & (F.col("other_min_node_count") == 0)
    return rows.withColumns(
        {
            "is_shared": F.coalesce(F.col("kind") == F.col("other_kind"), F.lit(False)),
            "other_count": F.coalesce("itemset_count", "pair_count", F.when(has_zero_count, 0)),
            "other_antecedent_count": F.when(F.col("table") != ITEMS, F.col("other_antecedent_count")),
            "other_max_count": F.least(
                F.col("other_min_count") - 1,
                "other_min_node_count",
                "other_antecedent_count",
                "other_consequent_count",
            ),
        }
    ).drop("other_items", "other_antecedent", "other_consequent")


def union_frames(frames: Iterable[DataFrame]) -> DataFrame:
    """Concatenate `frames`. A column that one of them lacks is null in its rows."""
    return reduce(lambda left, right: left.unionByName(right, allowMissingColumns=True), frames)


def _select_unreported_rules(own: Operand, other: Operand) -> DataFrame:
    """Return the rules of `own` that `other` lacks although they satisfy its thresholds and size limits."""
    settings = other.run.settings
    scaled_count = F.col("count") / F.col("baskets") * F.col("other_baskets")
    condition = F.expr(format_threshold_filter(settings)) & (scaled_count > F.col("other_min_count") - 1)
    for size_condition in settings.evaluate_size_limits(F.size("antecedent"), F.size("consequent")).values():
        condition &= size_condition
    rules = own.select_findings(RULES)
    return (
        rules.join(other.build_segment_table("other_"), "pair_index")
        .where(condition)
        .select(*rules.columns)
        .join(other.select_findings(RULES).select(*_RULE_KEYS), _RULE_KEYS, "left_anti")
    )
