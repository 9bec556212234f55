"""The SQL that filters, sorts and limits the affinities of a run."""

import numpy as np

from hierarules_spark.affinities.schema import AFFINITY_MEASURES, AFFINITY_SCHEMA, COMPLEMENT, KINDS
from hierarules_spark.analysis.bounds import AffinityBounds
from hierarules_spark.analysis.completeness import validate_completeness
from hierarules_spark.analysis.node_conditions import build_membership_conditions, build_segment_conditions
from hierarules_spark.analysis.run import Run
from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.common.sql import format_conjunction, format_direction, format_in, format_limit
from hierarules_spark.config.filters import (
    BooleanOption,
    LimitOption,
    NamesOption,
    NodeConstraints,
    RuleFilter,
)
from hierarules_spark.config.options import Option
from hierarules_spark.config.parsers import (
    build_choice_list_parser,
    build_choice_parser,
    parse_boolean,
    parse_limit,
    parse_names,
)

# `folded_pairs` is large, and only `explain` reads it.
AFFINITY_COLUMNS = [name for name in AFFINITY_SCHEMA.names if name != "folded_pairs"]
PAIR_LABEL_SQL = f"concat(item_a, IF(kind = '{COMPLEMENT}', ' + ', ' vs '), item_b)"

_SYMMETRIC_CONSTRAINTS = ("involving", "exclude", "exact", "only_levels")


class AffinityQuery(AffinityBounds, NodeConstraints):
    """Node constraints, which either order of the pair may satisfy, bounds, a sort order and a limit."""

    kind: NamesOption = Option((), build_choice_list_parser(KINDS), " or ".join(KINDS))
    cross_category: Option[bool, bool | None] = Option(
        None, parse_boolean, "only pairs across categories or, if false, only pairs within one"
    )
    segment: NamesOption = Option((), parse_names, "only the affinities of this segment")
    sort: Option[str, str] = Option(
        "evidence", build_choice_parser(AFFINITY_MEASURES), "a measure; the best values come first"
    )
    ascending: BooleanOption = Option(False, parse_boolean, "put the lowest values first")
    limit: LimitOption = Option(None, parse_limit, "maximum number of affinities, or 'none'")


def build_affinity_sql(run: Run, query: AffinityQuery) -> str:
    """Return the query for the affinities of `run` that satisfy `query`, sorted and limited."""
    filter_sql = build_affinity_filter_sql(run, query)
    return f"{filter_sql} ORDER BY {format_affinity_order(query)}{format_limit(query.limit)}"


def build_affinity_filter_sql(run: Run, query: AffinityQuery) -> str:
    """Return the query for `AFFINITY_COLUMNS` of the rows that satisfy `query`, without sort or limit."""
    _validate_query(run, query)
    conditions = [bound.build_condition() for bound in query.get_bounds()]
    conditions += build_segment_conditions(run, query.segment)
    if query.kind:
        conditions.append(format_in("kind", query.kind))
    if query.cross_category is not None:
        conditions.append("NOT same_category" if query.cross_category else "same_category")
    if any(getattr(query, name) for name in NodeConstraints.get_options()):
        conditions += _build_node_conditions(run, query)
    return f"SELECT {', '.join(AFFINITY_COLUMNS)} FROM affinities WHERE {format_conjunction(conditions)}"


def format_affinity_order(query: AffinityQuery) -> str:
    """Return the ORDER BY list of `query`. Nulls come last, and ties have a fixed order."""
    direction = format_direction(query.ascending or AFFINITY_MEASURES[query.sort].is_lower_better)
    return f"{query.sort} {direction}, evidence DESC, segment, item_a, item_b"


def _validate_query(run: Run, query: AffinityQuery) -> None:
    for name in (query.sort, *(bound.measure_name for bound in query.get_bounds())):
        setting = AFFINITY_MEASURES[name].required_setting
        if setting and not getattr(run.settings, setting):
            raise HierarulesError(
                f"This run has no {name}, because it was mined without `{setting}`. Mine again with it."
            )
    constraints = RuleFilter.parse({name: getattr(query, name) for name in _SYMMETRIC_CONSTRAINTS})
    validate_completeness(run, constraints, segments=(), requires_review=False)


def _build_node_conditions(run: Run, query: AffinityQuery) -> list[str]:
    masks = run.resolve_constraints(
        RuleFilter(**{name: getattr(query, name) for name in NodeConstraints.get_names()})
    )
    candidate_mask = np.asarray(run.nodes["count"]) >= run.settings.affinity_min_count
    (a_left, b_left), (a_right, b_right), (a_involved, b_involved) = (
        build_membership_conditions(run, ["item_a", "item_b"], mask, candidate_mask)
        for mask in (masks.antecedent, masks.consequent, masks.involved)
    )
    return [f"({a_left} AND {b_right}) OR ({b_left} AND {a_right})", f"{a_involved} OR {b_involved}"]
