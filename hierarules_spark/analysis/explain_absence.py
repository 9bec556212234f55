"""Explaining why a rule is not in the `rules` table."""

from collections.abc import Iterator, Mapping
from itertools import combinations

import pyarrow.compute as pc

from hierarules_spark.analysis.explain_lookup import fetch_nodes_with_ancestors, get_nodes_by_label
from hierarules_spark.analysis.explain_steps import (
    Record,
    RuleExplanation,
    Section,
    format_precise_percent,
    get_members,
    join_labels,
)
from hierarules_spark.analysis.run import Run
from hierarules_spark.common.formatting import format_count, format_truncated_list
from hierarules_spark.common.sql import format_in, format_literal
from hierarules_spark.config.filters import RuleFilter
from hierarules_spark.rules.measures import COUNT_BASED_MEASURES
from hierarules_spark.rules.thresholds import format_threshold_conditions
from hierarules_spark.taxonomy.constraints import NODE_CONSTRAINTS

_SIDES = ("antecedent", "consequent")


def explain_absent_rule(run: Run, rule: Record) -> list[Section]:
    """Return the reasons why `run` lacks `rule`, followed by its calculation if `run` has its counts.

    `rule` has only `segment`, `antecedent` and `consequent`.
    """
    members = get_members(rule)
    nodes = fetch_nodes_with_ancestors(run, [rule])[rule["segment"]]
    reasons = [*_describe_invalid_pairs(run, members)] or [
        *_describe_size_violations(run.settings, rule),
        *_describe_constraint_violations(run, rule),
        *_describe_infrequent_nodes(run, rule, nodes),
    ]
    if reasons:
        return [_build_reasons_section(reasons)]

    itemsets = _fetch_itemsets(run, rule)
    itemset = itemsets.get(frozenset(members))
    if itemset is None:
        threshold = _describe_min_count(run, rule["segment"])
        reason = f"Too rare: {join_labels(members)} are together in fewer baskets than {threshold}."
        return [_build_reasons_section([reason])]
    counts = {labels: row["count"] for labels, row in itemsets.items()}
    counts |= {frozenset([label]): nodes[label]["count"] for label in members}
    side_counts = {f"{side}_count": counts.get(frozenset(rule[side])) for side in _SIDES}
    return _explain_threshold_failures(run, {**rule, **itemset, **side_counts}, nodes)


def _explain_threshold_failures(run: Run, rule: Record, nodes: Mapping[str, Record]) -> list[Section]:
    """Explain a frequent `rule`. The count of a side is None if node constraints excluded its itemset."""
    conditions = format_threshold_conditions(run.settings)
    formulas = {name: measure.sql for name, measure in COUNT_BASED_MEASURES.items()}
    rule = _evaluate_columns(run, rule, formulas | conditions)
    reasons = [_describe_threshold_failure(run, rule, name) for name in conditions if rule[name] is False]
    unknown_sides = [join_labels(rule[side]) for side in _SIDES if rule[f"{side}_count"] is None]
    if not unknown_sides:
        calculation = RuleExplanation(run, rule, nodes).build_calculation_sections()
        return [_build_reasons_section(reasons), *calculation]
    undecided_thresholds = [name for name in conditions if rule[name] is None]
    fallback_reason = (
        f"It is in {format_count(rule['count'], 'basket')}, which is enough, but falls short of "
        f"{' or '.join(undecided_thresholds)}. The run cannot say by how much: "
        f"its constraints hide the count of {' and '.join(unknown_sides)}."
    )
    return [_build_reasons_section(reasons or [fallback_reason])]


def _build_reasons_section(reasons: list[str]) -> Section:
    return Section("Not among the rules", [("", reason) for reason in reasons])


def _describe_invalid_pairs(run: Run, members: list[str]) -> Iterator[str]:
    """Yield a reason for each pair of `members` that are equal, or are a node and its ancestor."""
    nodes = get_nodes_by_label(run, members)
    for first, second in combinations(members, 2):
        if first == second:
            yield f"{first} is on both sides, and a rule's sides share no item."
        for descendant, ancestor in ((first, second), (second, first)):
            if ancestor in nodes[descendant]["ancestors"]:
                yield (
                    f"{descendant} lies under {ancestor}, so every basket with the one holds the other. "
                    "No rule has a node beside its own ancestor."
                )


def _describe_size_violations(limits: RuleFilter, rule: Record) -> Iterator[str]:
    sizes = {side: len(rule[side]) for side in _SIDES}
    for name, is_satisfied in limits.evaluate_size_limits(sizes["antecedent"], sizes["consequent"]).items():
        if is_satisfied:
            continue
        limit = f"{name} is {getattr(limits, name)}"
        if name == "max_items":
            yield f"Too many items: it has {sum(sizes.values())}, and {limit}."
        else:
            _, side = name.split("_")
            yield f"Its {side} has {format_count(sizes[side], 'item')}, and {limit}."


def _describe_constraint_violations(run: Run, rule: Record) -> Iterator[str]:
    settings = run.settings
    node_indices = {label: pc.index(run.nodes["item"], label).as_py() for label in get_members(rule)}
    for name in NODE_CONSTRAINTS:
        if not (values := getattr(settings, name)):
            continue
        masks = run.resolve_constraints(RuleFilter(exact=settings.exact, **{name: values}))
        excluded_labels = [
            label for side in _SIDES for label in rule[side] if not getattr(masks, side)[node_indices[label]]
        ]
        subject = f"The run's constraint {name} ({format_truncated_list(values)})"
        if excluded_labels:
            yield f"{subject} rules out {' and '.join(excluded_labels)}."
        elif not masks.involved[list(node_indices.values())].any():
            yield f"{subject} is met by none of its items."


def _describe_infrequent_nodes(run: Run, rule: Record, nodes: Mapping[str, Record]) -> Iterator[str]:
    min_count = run.settings.get_min_count(run.record.segment_baskets[rule["segment"]])
    threshold = _describe_min_count(run, rule["segment"])
    for label in get_members(rule):
        if label not in nodes:
            yield f"Too rare: {label} alone is in fewer baskets than {threshold}."
        elif (count := nodes[label]["count"]) < min_count:
            yield f"Too rare: {label} alone is in {format_count(count, 'basket')}, fewer than {threshold}."


def _describe_min_count(run: Run, segment: str) -> str:
    """Describe the absolute support threshold in `segment`, and the option that determines it."""
    settings, basket_count = run.settings, run.record.segment_baskets[segment]
    min_count = settings.get_min_count(basket_count)
    if settings.top_k:
        return f"the {min_count:,} that top_k ({settings.top_k:,}) reached"
    if min_count == settings.min_count:
        option = "min_count"
    else:
        min_support = format_precise_percent(float(settings.min_support or 0))
        option = f"min_support ({min_support} of {basket_count:,})"
    return f"the {min_count:,} that {option} asks for" + (f" in segment {segment}" if segment else "")


def _describe_threshold_failure(run: Run, rule: Record, threshold: str) -> str:
    measure = threshold.removeprefix("min_")
    minimum, value = float(getattr(run.settings, threshold)), rule[measure]
    format_value = format_precise_percent if measure == "confidence" else "{:.4g}".format
    return (
        f"Its {measure.replace('_', ' ')} is {format_value(value)}, "
        f"which is {format_value(minimum - value)} short of {threshold} {format_value(minimum)}."
    )


def _fetch_itemsets(run: Run, rule: Record) -> dict[frozenset[str], Record]:
    """Return the existing rows of `itemsets` for the whole of `rule` and for each side, by label set."""
    label_lists = (rule["antecedent"], rule["consequent"], sorted(get_members(rule)))
    rows = run.fetch_records(
        f"SELECT * FROM itemsets WHERE segment = {format_literal(rule['segment'])} "
        f"AND {format_in('items', label_lists)}"
    )
    return {frozenset(row["items"]): row for row in rows}


def _evaluate_columns(run: Run, rule: Record, formulas: Mapping[str, str]) -> Record:
    """Return `rule` with the values of `formulas`. They are the SQL of mining, so the values are equal."""
    values = {**rule, "baskets": run.record.segment_baskets[rule["segment"]]}
    types = dict.fromkeys(("count", "antecedent_count", "consequent_count", "baskets"), "BIGINT")
    inputs = ", ".join(
        f"CAST({format_literal(values[name])} AS {sql_type}) AS {name}"
        for name, sql_type in (types | {"support_lift": "DOUBLE"}).items()
    )
    outputs = ", ".join(f"{formula} AS {name}" for name, formula in formulas.items())
    (row,) = run.fetch_records(f"SELECT {outputs} FROM (SELECT {inputs}) AS inputs")
    return {**rule, **row}
