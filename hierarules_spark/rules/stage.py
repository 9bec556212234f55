"""The job's rule stages: from itemset supports to the output tables."""

from dataclasses import dataclass

import pyarrow as pa
from pyspark.sql import DataFrame

from hierarules_spark.baskets.reading import Baskets
from hierarules_spark.common.progress import time_stage
from hierarules_spark.config.settings import Settings
from hierarules_spark.itemsets.supports import Supports
from hierarules_spark.rules.candidates import build_candidates, build_threshold_inputs
from hierarules_spark.rules.lookups import add_support_lift
from hierarules_spark.rules.review import add_size_expected_count, list_review_columns, review_rules
from hierarules_spark.rules.tables import (
    RULE_INPUT_COLUMNS,
    build_items_table,
    build_itemsets_table,
    build_labeler,
    build_rules_table,
)
from hierarules_spark.rules.threshold_counts import apply_first_threshold, count_threshold_failures
from hierarules_spark.rules.thresholds import format_threshold_filter
from hierarules_spark.spark.materializer import Materializer


@dataclass(frozen=True)
class RuleTables:
    """The three output tables, and the statistics for the run record."""

    items: pa.Table
    itemsets: DataFrame
    rules: DataFrame
    removed: dict[str, int]  # threshold -> number of candidates that it removed
    best_reached: dict[str, float]  # threshold -> maximum of its measure among the candidates it tested
    verdicts: dict[str, int]  # verdict -> number of rules; empty if `review` is false


def build_rules(
    baskets: Baskets,
    supports: Supports,
    settings: Settings,
    materializer: Materializer,
    durations: dict[str, float],
) -> RuleTables:
    """Split, measure, filter, review and label. Add each stage's duration in seconds to `durations`."""
    with time_stage("Measuring rules", durations):
        itemsets = add_support_lift(supports.reported, supports)
        rules = apply_first_threshold(build_candidates(itemsets, supports, settings), settings)
        candidates = build_threshold_inputs(supports, settings)
        if settings.review:  # which reads the rules several times
            columns = [*RULE_INPUT_COLUMNS, *list_review_columns(supports)]
            rules = materializer.materialize(add_size_expected_count(rules, supports).select(columns))
        # Without review, generating the rules again for the write is cheaper than storing them.
        passing = rules if settings.review else apply_first_threshold(candidates, settings)
        threshold_counts = count_threshold_failures(passing, supports.candidate_count, settings)
        if not threshold_counts.best_reached:  # none passes, so only the others can show the best value
            threshold_counts = count_threshold_failures(candidates, supports.candidate_count, settings)
        rules = rules.where(format_threshold_filter(settings))
        labeler = build_labeler(baskets, supports.ranking)
        items = build_items_table(baskets, supports.ranking)

    verdicts: dict[str, int] = {}
    if settings.review:
        with time_stage("Reviewing rules", durations):
            rule_count = supports.candidate_count - sum(threshold_counts.removed.values())
            rules, verdicts = review_rules(
                rules, rule_count, supports, labeler.node_hashes, float(settings.tolerance), materializer
            )

    return RuleTables(
        items=items,
        itemsets=build_itemsets_table(itemsets, labeler),
        rules=build_rules_table(rules, labeler, supports.ranking, is_reviewed=settings.review),
        removed=threshold_counts.removed,
        best_reached=threshold_counts.best_reached,
        verdicts=verdicts,
    )
