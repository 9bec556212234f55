"""Counting the candidate rules that each threshold removes."""

from typing import NamedTuple

from pyspark.sql import DataFrame

from hierarules_spark.config.filters import RuleFilter
from hierarules_spark.rules.measures import RULE_MEASURES
from hierarules_spark.rules.thresholds import format_threshold_conditions


class ThresholdCounts(NamedTuple):
    """The effect of each threshold on the candidates that satisfy the previous ones."""

    removed: dict[str, int]  # threshold -> the number of candidates that it removes
    best_reached: dict[str, float]  # threshold -> the maximum of its measure, if it tests any candidate


def apply_first_threshold(candidates: DataFrame, rule_filter: RuleFilter) -> DataFrame:
    """Return the `candidates` that satisfy the first threshold, which usually removes the most."""
    return candidates.where(next(iter(format_threshold_conditions(rule_filter).values()), "TRUE"))


def count_threshold_failures(
    candidates: DataFrame, candidate_count: int, rule_filter: RuleFilter
) -> ThresholdCounts:
    """Count the failures among `candidate_count` candidates, of which `candidates` may omit some.

    It may omit those that `apply_first_threshold` removes.
    """
    conditions = format_threshold_conditions(rule_filter)
    if not conditions:
        return ThresholdCounts({}, {})
    evaluated = candidates.selectExpr(
        *(f"{condition} AS {name}" for name, condition in conditions.items()),
        *(f"{RULE_MEASURES[name.removeprefix('min_')].sql} AS {name}_value" for name in conditions),
    )
    is_tested, aggregates = "TRUE", []
    for name in conditions:
        aggregates.append(f"max(IF({is_tested}, {name}_value, NULL)) AS {name}_max")
        is_tested += f" AND {name}"
        aggregates.append(f"count_if({is_tested}) AS {name}_count")
    row = evaluated.selectExpr(*aggregates).collect()[0]

    counts, tested_count = ThresholdCounts({}, {}), candidate_count
    for name in conditions:
        counts.removed[name], tested_count = tested_count - row[f"{name}_count"], row[f"{name}_count"]
        if row[f"{name}_max"] is not None:
            counts.best_reached[name] = row[f"{name}_max"]
    return counts
