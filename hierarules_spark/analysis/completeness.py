"""Rejecting a query that selects rules which the run did not mine, as its result would be incomplete."""

import math
from collections.abc import Sequence
from fractions import Fraction

from hierarules_spark.analysis.run import Run
from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.common.formatting import format_truncated_list
from hierarules_spark.config.filters import RuleFilter
from hierarules_spark.config.settings import Settings
from hierarules_spark.taxonomy.constraints import NODE_CONSTRAINTS, has_node_constraints

_SUPPORT_NAMES = ("min_support", "min_count")


def validate_completeness(
    run: Run, rule_filter: RuleFilter, *, segments: Sequence[str], requires_review: bool
) -> None:
    """Raise HierarulesError if `run` may lack rules or columns that `rule_filter` needs in `segments`.

    Limits are compared only if they are in `rule_filter.explicit_names`. Empty `segments` means all.
    """
    if requires_review and not run.settings.review:
        raise HierarulesError(
            "This run was mined without review, so it has no verdicts or adjusted measures. "
            "Mine again with `review=True`."
        )
    if _has_disjoint_constraints(run, rule_filter):
        raise HierarulesError(
            "The node constraints that this run was mined with exclude everything that the query selects. "
            "Mine again without them."
        )
    for name in sorted(rule_filter.explicit_names & RuleFilter.get_options().keys()):
        if _is_less_restrictive(run, rule_filter, name, segments):
            raise HierarulesError(_format_incomplete_message(run.settings, rule_filter, name))


def _has_disjoint_constraints(run: Run, rule_filter: RuleFilter) -> bool:
    """Return whether, on either side, the run excludes all the nodes that `rule_filter` allows."""
    if not (has_node_constraints(rule_filter) and has_node_constraints(run.settings)):
        return False
    queried, mined = run.resolve_constraints(rule_filter), run.resolve_constraints(run.settings)
    mask_pairs = [(queried.antecedent, mined.antecedent), (queried.consequent, mined.consequent)]
    return any(mask.any() and not (mask & mined_mask).any() for mask, mined_mask in mask_pairs)


def _is_less_restrictive(run: Run, rule_filter: RuleFilter, name: str, segments: Sequence[str]) -> bool:
    """Return whether the option `name` of `rule_filter` accepts rules that the run's settings rejected."""
    queried, mined = getattr(rule_filter, name), getattr(run.settings, name)
    if name == "min_support" and mined is not None and queried >= mined:
        return False
    if name in _SUPPORT_NAMES:
        return _has_lower_min_count(run, rule_filter, segments)
    if name in NODE_CONSTRAINTS:
        return name != "exclude" and bool(queried and mined) and _allows_more_nodes(run, rule_filter, name)
    if name.startswith("max_"):
        return (queried or math.inf) > (mined or math.inf)
    return name.startswith("min_") and None not in (queried, mined) and queried < mined


def _has_lower_min_count(run: Run, rule_filter: RuleFilter, segments: Sequence[str]) -> bool:
    basket_counts = run.record.segment_baskets
    return any(
        rule_filter.get_min_count(basket_counts[segment]) < run.settings.get_min_count(basket_counts[segment])
        for segment in [run.find_segment(segment) for segment in segments] or basket_counts
    )


def _allows_more_nodes(run: Run, rule_filter: RuleFilter, name: str) -> bool:
    """Return whether the node constraint `name` allows a frequent node that the run's `name` excluded."""
    queried, mined = (
        vars(run.resolve_constraints(RuleFilter(exact=options.exact, **{name: getattr(options, name)})))
        for options in (rule_filter, run.settings)
    )
    return any((queried[field] & ~mined[field] & run.frequent_mask).any() for field in queried)


def _format_incomplete_message(settings: Settings, rule_filter: RuleFilter, name: str) -> str:
    mined_names = [name]
    if name in _SUPPORT_NAMES:
        mined_names = [support_name for support_name in _SUPPORT_NAMES if getattr(settings, support_name)]
    queried = _format_option(rule_filter, name)
    mined = " and ".join(_format_option(settings, mined_name) for mined_name in mined_names)
    remedy = "a larger `top_k`" if settings.top_k and name in _SUPPORT_NAMES else queried
    return (
        f"{queried} is less restrictive than this run's {mined}, so the result would be incomplete. "
        f"Restrict the query, or mine again with {remedy}."
    )


def _format_option(options: RuleFilter, name: str) -> str:
    value = getattr(options, name)
    if isinstance(value, tuple):
        return f"`{name}` ({format_truncated_list(value)})"
    return f"`{name}={float(value):g}`" if isinstance(value, Fraction) else f"`{name}={value}`"
