"""Why a run has no rules, or no interesting ones."""

from hierarules_spark.analysis.run import Run
from hierarules_spark.common.formatting import format_count, format_percent
from hierarules_spark.rules.significance import is_testable
from hierarules_spark.rules.thresholds import THRESHOLD_NAMES
from hierarules_spark.rules.verdicts import INTERESTING
from hierarules_spark.taxonomy.constraints import has_node_constraints


def has_too_few_baskets(run: Run) -> bool:
    """Return whether every segment has too few baskets for any rule to be significant."""
    record = run.record
    return not record.verdicts.get(INTERESTING) and not any(
        is_testable(basket_count, record.frequent_nodes[segment])
        for segment, basket_count in record.segment_baskets.items()
    )


def explain_empty_result(run: Run) -> str:
    """Return why `run` has no rules, and which setting to change."""
    record, settings = run.record, run.settings
    if record.candidate_rules:
        name = next(name for name in reversed(THRESHOLD_NAMES) if record.removed.get(name))
        return (
            f"No rules: {name} {float(getattr(settings, name)):g} removed the last {record.removed[name]:,}. "
            f"The best candidate reached {record.best_reached[name]:.4g}. Lower {name}."
        )
    if settings.max_items == 1:
        return "No rules: a rule has two items or more, and max_items is 1. Raise it."
    max_count = int(record.best_reached.get("min_support", 0))
    if "min_support" not in record.best_reached or (has_node_constraints(settings) and not max_count):
        return "No rules: no frequent itemset meets the constraints. Relax them, or lower min_support."
    if not max_count:
        return "No rules: no basket contains two unrelated items. Check the basket column."
    if settings.segment:
        return "No rules: in no segment do two items reach min_support and min_count together. Lower them."
    min_count = settings.get_min_count(record.baskets)
    name = "min_count" if min_count == settings.min_count else "min_support"
    return (
        f"No rules: {name} requires {format_count(min_count, 'basket')}, and no two items reach that "
        f"together. The best candidate reached {max_count:,} ({format_percent(max_count / record.baskets)}). "
        f"Lower {name}."
    )
