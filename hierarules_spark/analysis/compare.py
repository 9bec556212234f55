"""The associations and sales that differ between two runs or segments by more than sampling noise."""

from functools import partial

import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from hierarules_spark.affinities.schema import SUBSTITUTE
from hierarules_spark.analysis.compare_candidates import (
    PER_RUN_COLUMNS,
    select_candidates,
    select_shared_rules,
    union_frames,
)
from hierarules_spark.analysis.compare_folding import fold_changes
from hierarules_spark.analysis.compare_operands import Operand, resolve_operands
from hierarules_spark.analysis.compare_statistics import (
    AFFINITIES,
    ASSOCIATION,
    ITEMS,
    TABLES,
    compute_critical_z,
)
from hierarules_spark.analysis.compare_tasks import TEST_COLUMNS, ChangeTest
from hierarules_spark.analysis.query import VERDICT_RANK_SQL
from hierarules_spark.analysis.spark_run import SparkRun
from hierarules_spark.config.options import parse_option
from hierarules_spark.config.parsers import Names, build_choice_list_parser, parse_boolean
from hierarules_spark.rules.verdicts import WEAK
from hierarules_spark.spark.frames import extend_schema
from hierarules_spark.taxonomy.constraints import has_node_constraints

CHANGES = ("new", "gone", "stronger", "weaker", "rising", "falling")
_LABEL_COLUMNS = ("rule_id", "rule", "antecedent", "consequent", "verdict")


def compare(
    run: SparkRun,
    other_run: SparkRun | None,
    segment: str | None,
    other_segment: str | None,
    table: Names = (),
    detailed: bool = False,
) -> DataFrame:
    """Return the changes from `other_run` (default: `run`) to `run`, those in association first."""
    tables = parse_option("table", table, build_choice_list_parser(TABLES)) or TABLES
    own, other = resolve_operands(run, other_run, segment, other_segment)
    is_detailed = parse_option("detailed", detailed, parse_boolean)
    # Most rules are weak, so they are removed before the joins and the tests.
    is_selected, is_selected_in_other = (
        F.col("table").isin(*tables) & (F.lit(is_detailed) | ~F.col(name).eqNullSafe(WEAK))
        for name in ("verdict", "other_verdict")
    )
    shared_rules = select_shared_rules(own, other).where(is_selected | is_selected_in_other)
    own_candidates = union_frames([select_candidates(own, other, is_selected), shared_rules])
    other_candidates = select_candidates(other, own, is_selected).where(
        ~F.col("other_is_kept").eqNullSafe(True)
    )
    changes = union_frames(
        [
            _test_candidates(own_candidates, own, other).withColumn("operand", F.lit(0)),
            _swap_operands(_test_candidates(other_candidates, other, own)).withColumn("operand", F.lit(1)),
        ]
    )
    if not is_detailed:
        changes = _select_distinct_changes(changes, own, other)
    return changes.select(
        _build_change_column().alias("change"),
        *("segment", "other_segment", *_LABEL_COLUMNS, "measure", "z_score"),
        *_build_measure_columns(),
        *("table", "cause", "affinity_id", "kind"),
    ).orderBy(F.col("cause") != ASSOCIATION, F.abs("z_score").desc(), "segment", "rule", "rule_id")


def _test_candidates(candidates: DataFrame, own: Operand, other: Operand) -> DataFrame:
    settings, other_settings = own.run.settings, other.run.settings
    has_same_strata = all(
        getattr(settings, name) == getattr(other_settings, name) for name in ("customer", "adjust_for")
    )
    has_all_pairs = not has_node_constraints(other_settings) and other_settings.max_items != 1
    test = ChangeTest(
        critical_z={
            table: compute_critical_z(own.count_tests(table) + other.count_tests(table)) for table in TABLES
        },
        other_settings=other_settings,
        is_absence_informative=has_same_strata and has_all_pairs and bool(other.count_tests(AFFINITIES)),
    )
    return candidates.mapInArrow(test.select_changes, extend_schema(candidates, TEST_COLUMNS))


def _swap_operands(changes: DataFrame) -> DataFrame:
    """Exchange each of `PER_RUN_COLUMNS` with its `other_` column, and negate `z_score`."""
    new_names = {name: f"other_{name}" for name in PER_RUN_COLUMNS}
    new_names |= {other_name: name for name, other_name in new_names.items()}
    swapped = changes.toDF(*(new_names.get(name, name) for name in changes.columns))
    return swapped.withColumn("z_score", -F.col("z_score"))


def _select_distinct_changes(changes: DataFrame, own: Operand, other: Operand) -> DataFrame:
    """Remove small changes, rules that follow sales, and the repetitions of a clearer change."""
    changes = changes.where(
        ((F.col("cause") == ASSOCIATION) | (F.col("table") == ITEMS))
        & (F.col("effect") > float(1 + own.run.settings.tolerance))
    )
    # Among equally clear changes: the narrower node, the better verdict, then the higher confidence.
    priority = [
        F.size("antecedent") + F.size("consequent"),
        F.col("table") != AFFINITIES,
        F.round(F.abs("z_score"), 6).desc(),
        F.desc("depth"),
        F.expr(VERDICT_RANK_SQL),
        F.coalesce("antecedent_count", "other_antecedent_count"),
        F.col("rule"),
    ]
    nodes = [
        operand.run.nodes.filter(pc.field("count") >= operand.min_node_count).select(
            ["item", "key", "ancestors"]
        )
        for operand in (own, other)
    ]
    changes = changes.repartition("pair_index").sortWithinPartitions(*priority)
    return changes.mapInArrow(partial(fold_changes, nodes=nodes), changes.schema)


def _build_change_column() -> Column:
    is_increase = F.col("z_score") > 0
    is_stronger = is_increase != F.col("kind").eqNullSafe(SUBSTITUTE)
    return (
        F.when(F.col("table") == ITEMS, F.when(is_increase, "rising").otherwise("falling"))
        .when(F.col("is_shared"), F.when(is_stronger, "stronger").otherwise("weaker"))
        .otherwise(F.when(F.col("operand") == 0, "new").otherwise("gone"))
    )


def _build_measure_columns() -> list[Column]:
    measures = {
        "count": "{0}count",
        "support": "{0}count / {0}baskets",
        "confidence": "try_divide({0}count, {0}antecedent_count)",
        "lift": "try_divide(try_divide({0}count, {0}antecedent_count), {0}consequent_count / {0}baskets)",
    }
    return [
        F.expr(sql.format(prefix)).alias(prefix + name)
        for name, sql in measures.items()
        for prefix in ("", "other_")
    ]
