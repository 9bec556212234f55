"""The SQL that filters, sorts and limits the rules of a run."""

import numpy as np
from sqlglot import exp

from hierarules_spark.analysis.bounds import Bounds
from hierarules_spark.analysis.completeness import validate_completeness
from hierarules_spark.analysis.node_conditions import build_membership_conditions, build_segment_conditions
from hierarules_spark.analysis.run import Run
from hierarules_spark.common.sql import format_conjunction, format_direction, format_in, format_limit
from hierarules_spark.config.filters import BooleanOption, LimitOption, NamesOption, RuleFilter
from hierarules_spark.config.options import Option
from hierarules_spark.config.parsers import (
    build_choice_list_parser,
    build_choice_parser,
    parse_boolean,
    parse_limit,
    parse_names,
)
from hierarules_spark.rules.measures import REVIEW_MEASURES, RULE_MEASURES
from hierarules_spark.rules.thresholds import format_ratio_condition, format_threshold_filter
from hierarules_spark.rules.verdicts import VERDICTS
from hierarules_spark.taxonomy.constraints import has_node_constraints

INTEREST = "interest"  # a sort key that is not a stored measure
# `adjusted_lift` with `count` lowered by three standard deviations, which penalizes rare rules.
INTEREST_SQL = "adjusted_lift * ({0} * {0})".format("greatest(1 - 1.5e0 / sqrt(count), 0)")
VERDICT_RANK_SQL = "CASE verdict {} END".format(
    " ".join(f"WHEN '{verdict}' THEN {rank}" for rank, verdict in enumerate(VERDICTS))
)

_SIDES = ("antecedent", "consequent")
_BASKET_COUNT_SQL = "CAST(round(count / support) AS BIGINT)"  # of the segment; `rules` does not store it
_MAX_ASSUMED_ITEMSET_SIZE = 4


class Query(Bounds, RuleFilter):
    """The filters of mining, bounds on any measure, a sort order and a limit."""

    verdict: NamesOption = Option((), build_choice_list_parser(VERDICTS), f"any of: {', '.join(VERDICTS)}")
    segment: NamesOption = Option((), parse_names, "only the rules of this segment")
    sort: Option[str, str] = Option(
        "support_lift",
        build_choice_parser([*RULE_MEASURES, INTEREST]),
        f"a measure, or {INTEREST!r}; the best values come first",
    )
    ascending: BooleanOption = Option(False, parse_boolean, "put the lowest values first")
    limit: LimitOption = Option(None, parse_limit, "maximum number of rules, or 'none'")

    @property
    def requires_review(self) -> bool:
        """Whether the query reads a column that is null in a run with `review=False`."""
        column_names = {self.sort, *(bound.measure_name for bound in self.get_bounds())}
        return bool(self.verdict or column_names & {*REVIEW_MEASURES, INTEREST})


def build_rule_sql(run: Run, query: Query) -> str:
    """Return the query for the rules of `run` that satisfy `query`, sorted and limited."""
    return (
        f"{build_rule_filter_sql(run, query)} ORDER BY {format_rule_order(query)}{format_limit(query.limit)}"
    )


def build_rule_filter_sql(run: Run, query: Query) -> str:
    """Return the query for the rules of `run` that satisfy `query`, ignoring its `sort` and `limit`."""
    validate_completeness(run, query, segments=query.segment, requires_review=query.requires_review)
    side_sizes = [exp.ArraySize(this=exp.column(side)) for side in _SIDES]
    conditions = [
        format_threshold_filter(query).replace("baskets", _BASKET_COUNT_SQL),
        *(condition.sql("spark") for condition in query.evaluate_size_limits(*side_sizes).values()),
        *(bound.build_condition() for bound in query.get_bounds()),
        *build_segment_conditions(run, query.segment),
    ]
    if query.min_count:
        conditions.append(f"count >= {query.min_count}")
    if query.min_support:
        conditions.append(format_ratio_condition(["count"], [_BASKET_COUNT_SQL], query.min_support))
    if query.verdict:
        conditions.append(format_in("verdict", query.verdict))
    if has_node_constraints(query):
        conditions += _build_node_conditions(run, query)
    return f"SELECT * FROM rules WHERE {format_conjunction(conditions)}"


def format_rule_order(query: Query) -> str:
    """Return the ORDER BY list of `query`. Nulls come last, and ties have a fixed order."""
    if query.sort == INTEREST:
        keys = [(VERDICT_RANK_SQL, not query.ascending), (INTEREST_SQL, query.ascending)]
    else:
        keys = [(query.sort, query.ascending or RULE_MEASURES[query.sort].is_lower_better)]
    order = ", ".join(f"{key} {format_direction(is_ascending)}" for key, is_ascending in keys)
    return f"{order}, confidence DESC, count DESC, segment, rule, rule_id"


def _build_node_conditions(run: Run, query: Query) -> list[str]:
    masks, positions = run.resolve_constraints(query), range(1, _get_max_side_size(run) + 1)

    def build_contains_condition(sides: tuple[str, ...], mask: np.ndarray) -> str:
        members = [f"try_element_at({side}, {position})" for side in sides for position in positions]
        conditions = build_membership_conditions(run, members, mask, run.frequent_mask)
        return f"coalesce({' OR '.join(conditions)}, FALSE)"

    return [
        "NOT " + build_contains_condition(("antecedent",), ~masks.antecedent),
        "NOT " + build_contains_condition(("consequent",), ~masks.consequent),
        *([build_contains_condition(_SIDES, masks.involved)] if query.involving else []),
    ]


def _get_max_side_size(run: Run) -> int:
    """Return an upper bound on the number of nodes on one side of a rule, which is at least 1."""
    max_size = run.settings.get_max_itemset_size()
    if max_size is None or max_size > _MAX_ASSUMED_ITEMSET_SIZE:
        sql = "SELECT max(size(antecedent) + size(consequent)) AS max_size FROM rules"
        max_size = run.fetch_records(sql)[0]["max_size"] or 0
    return max(max_size - 1, 1)
