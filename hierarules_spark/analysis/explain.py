"""Explaining a rule or a pair: fetching the rows that its calculation needs, and rendering the text."""

import textwrap
from collections.abc import Sequence

from hierarules_spark.analysis.explain_absence import explain_absent_rule
from hierarules_spark.analysis.explain_lookup import fetch_nodes_with_ancestors, fetch_rows
from hierarules_spark.analysis.explain_pair import explain_pair
from hierarules_spark.analysis.explain_steps import Record, RuleExplanation, Section, join_labels
from hierarules_spark.analysis.run import Run
from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.common.formatting import escape_unprintable
from hierarules_spark.common.sql import format_literal
from hierarules_spark.config.options import parse_option
from hierarules_spark.config.parsers import Names, parse_names

_LINE_WIDTH = 100


class Explanation(str):
    """A string whose `repr` is its text, so that a notebook displays it without quotes or escapes."""

    def __repr__(self) -> str:
        return str(self)


def explain(run: Run, antecedent: Names, consequent: Names, segment: str | int | None = None) -> Explanation:
    """Return the calculation and verdict of `antecedent ==> consequent`, or why `run` lacks that rule.

    If each side is one node, the explanation of that pair as an affinity follows.
    """
    antecedent = _resolve_labels(run, "antecedent", antecedent)
    consequent = _resolve_labels(run, "consequent", consequent)
    segment = run.find_segment(None if segment is None else str(segment))
    rule = {"segment": segment, "antecedent": antecedent, "consequent": consequent}
    condition = " AND ".join(f"{column} = {format_literal(value)}" for column, value in rule.items())
    if rows := run.fetch_records(f"SELECT * FROM rules WHERE {condition}"):
        sections = build_explanations(run, rows)[0].build_sections()
    else:
        sections = explain_absent_rule(run, rule)
    texts = [_render_text(f"{join_labels(antecedent)} ==> {join_labels(consequent)}", sections)]
    labels = antecedent + consequent
    if len(labels) == len(set(labels)) == 2 and run.record.affinity_rows is not None and run.settings.review:
        sections = explain_pair(run, labels[0], labels[1], segment)
        texts.append(_render_text(f"{labels[0]} + {labels[1]}, as an affinity", sections))
    return Explanation("\n\n\n".join(texts))


def build_explanations(run: Run, rules: Sequence[Record]) -> list[RuleExplanation]:
    """Return an explanation for each of `rules`, fetching covering rules and nodes in one batch each."""
    rules_by_key = {(rule["segment"], rule["rule_id"]): rule for rule in rules}
    covering_keys = {(rule["segment"], rule["covered_by"]) for rule in rules if rule["covered_by"]}
    covering_rules = fetch_rows(run, "rules", "rule_id", covering_keys - rules_by_key.keys())
    rules_by_key |= {(rule["segment"], rule["rule_id"]): rule for rule in covering_rules}
    nodes = fetch_nodes_with_ancestors(run, rules)
    return [
        RuleExplanation(
            run, rule, nodes[rule["segment"]], rules_by_key.get((rule["segment"], rule["covered_by"]))
        )
        for rule in rules
    ]


def _resolve_labels(run: Run, option: str, value: Names) -> list[str]:
    """Return the sorted, distinct labels of the nodes that `value` names."""
    names = parse_option(option, value, parse_names)
    if not names:
        raise HierarulesError(f"`{option}` is empty. Specify at least one item or category.")
    return sorted({run.find_node(name, setting=option) for name in names})


def _render_text(heading: str, sections: Sequence[Section]) -> str:
    name_width = max(len(name) for section in sections for name, _ in section.steps)
    lines = [heading]
    for title, steps in sections:
        lines += ["", title] if title else [""]
        for name, text in steps:
            if name:
                lines.append(f"  {name:<{name_width}}  {text}")
            else:
                wrapped_lines = textwrap.wrap(escape_unprintable(text), _LINE_WIDTH, break_on_hyphens=False)
                lines += [f"  {line}" for line in wrapped_lines]
    return "\n".join(map(escape_unprintable, lines))
