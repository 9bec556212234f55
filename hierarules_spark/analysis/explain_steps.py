"""The text of a rule's calculation and verdict, shared by `explain` and the report."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from hierarules_spark.analysis.explain_verdict import VerdictExplanation, format_operand
from hierarules_spark.analysis.run import Run
from hierarules_spark.common.formatting import format_count, format_number
from hierarules_spark.rules.measures import COUNT_BASED_MEASURES

Record = Mapping[str, Any]  # a row of one of the run's tables
Step = tuple[str, str]  # a quantity's name and calculation, or "" and a paragraph

_COUNT_NAMES = ("count", "antecedent_count", "consequent_count")
_TERMS = {
    "antecedent": "the items before the arrow",
    "consequent": "the items after the arrow",
    "support": "the fraction of all baskets that contain both sides",
    "confidence": "of the baskets with the antecedent, the fraction with the consequent",
    "expected confidence": "the confidence if the antecedent made no difference",
    "lift": "confidence over expected confidence; 1 means no association",
    "leverage": "support, minus what it would be if the sides were unrelated",
    "conviction": "how many times as often the rule would fail if the sides were unrelated",
    "parents": "the categories one level above the items",
    "expected support": "the support if each item had only its usual share of its parent",
    "support lift": "how far support exceeds expected support; 0 means not at all",
    "adjusted lift": "lift among baskets of similar size, as large ones contain more of everything",
    "p-value": "the probability of so many baskets with both sides, if they were unrelated",
    "adjusted support lift": "support lift among baskets of similar size",
    "covered by": "a rule with an item fewer, or a category for an item, that predicts this one",
}


class Section(NamedTuple):
    title: str
    steps: list[Step]


@dataclass(frozen=True)
class RuleExplanation:
    """A rule, and the other rows that its explanation needs."""

    run: Run
    rule: Record
    nodes: Mapping[str, Record]  # by label, in the rule's segment: at least its members and their parents
    covering_rule: Record | None = None  # the rule with the id `covered_by`, if it is in the table

    def build_sections(self) -> list[Section]:
        """Return the reason in one sentence, the calculation, the verdict, and the terms that they use."""
        if self.rule["verdict"] is None:
            reason = self._describe_confidence()
            verdict_section = Section("No verdict", [("", "The run was mined without review.")])
        else:
            verdict = VerdictExplanation(self.run, self.rule, self.covering_rule)
            reason = verdict.describe_reason()
            verdict_section = Section(f"Verdict: {self.rule['verdict']}", verdict.build_steps())
        sections = [*self.build_calculation_sections(), verdict_section]
        terms = [(name, _TERMS[name]) for _, steps in sections for name, _ in steps if name in _TERMS]
        return [Section("", [("", reason)]), *sections, Section("Terms", terms)]

    def build_calculation_sections(self) -> list[Section]:
        return [self._build_counts_section(), self._build_measures_section(), self._build_taxonomy_section()]

    @property
    def _basket_count(self) -> int:
        return self.run.record.segment_baskets[self.rule["segment"]]

    def _describe_confidence(self) -> str:
        rule = self.rule
        confidence, expected = (
            format_precise_percent(rule[name]) for name in ("confidence", "expected_confidence")
        )
        return (
            f"{join_labels(rule['consequent'])} is in {confidence} of the "
            f"{format_count(rule['antecedent_count'], 'basket')} with {join_labels(rule['antecedent'])}, "
            f"and in {expected} of all baskets."
        )

    def _build_counts_section(self) -> Section:
        rule = self.rule
        segment_suffix = f" in segment {rule['segment']}" if rule["segment"] else ""
        steps = [
            ("all", f"{self._basket_count:,}{segment_suffix}"),
            ("antecedent", f"{rule['antecedent_count']:,} with {join_labels(rule['antecedent'])}"),
            ("consequent", f"{rule['consequent_count']:,} with {join_labels(rule['consequent'])}"),
            ("both", f"{rule['count']:,}"),
        ]
        return Section("Baskets", steps)

    def _build_measures_section(self) -> Section:
        """Show the calculation of each count-based measure, or only its value if none is defined."""
        calculations, steps = self._format_calculations(), []
        for name, measure in COUNT_BASED_MEASURES.items():
            if name in calculations:
                steps.append((name.replace("_", " "), calculations[name]))
            elif name not in _COUNT_NAMES and self.rule.get(name) is not None:
                steps.append((name.replace("_", " "), measure.format_value(self.rule[name])))
        return Section("Measures", steps)

    def _format_calculations(self) -> dict[str, str]:
        """Return formulas whose operands are counts, so that no rounding error enters a recomputation."""
        rule = self.rule
        support, antecedent_support, consequent_support = (
            f"{rule[name]:,}/{self._basket_count:,}" for name in _COUNT_NAMES
        )
        confidence = f"{rule['count']:,}/{rule['antecedent_count']:,}"
        if rule["conviction"] is None:
            conviction_suffix = ": undefined, as every basket contains the consequent"
        elif math.isinf(rule["conviction"]):
            conviction_suffix = " = infinite, as the rule never fails"
        else:
            conviction_suffix = f" = {format_number(rule['conviction'])}"
        percent_formulas = {
            "support": support,
            "confidence": confidence,
            "expected_confidence": consequent_support,
            "leverage": f"{support} - {antecedent_support} x {consequent_support}",
        }
        return {
            **{
                name: f"{text} = {format_precise_percent(rule[name])}"
                for name, text in percent_formulas.items()
            },
            "lift": f"({confidence}) / ({consequent_support}) = {format_number(rule['lift'])}",
            "conviction": f"(1 - {consequent_support}) / (1 - {confidence}){conviction_suffix}",
        }

    def _build_taxonomy_section(self) -> Section:
        title, rule, basket_count = "Against the taxonomy", self.rule, self._basket_count
        if rule["support_lift"] is None:
            return Section(title, [("", "No item here has a parent, so there is no support lift.")])
        steps, ratios, ratio_product = [], [], 1.0
        for label in get_members(rule):
            node = self.nodes[label]
            if node["parent"] is None:
                steps.append(("no parent", f"{label} stands for itself"))
                continue
            node_count, parent_count = node["count"], self.nodes[node["parent"]]["count"]
            ratio_product *= node_count / parent_count
            ratios.append(f"{node_count:,}/{parent_count:,}")
            steps.append(("share of parent", f"{label} in {node['parent']}: {ratios[-1]}"))
        # `rules` does not store `parents_count`, but only one integer gives the stored `expected_support`.
        parents_count = round(rule["expected_support"] * basket_count / ratio_product)
        parents = join_labels(self._get_parent_labels())
        product = " x ".join([f"{parents_count:,}", *ratios])
        expected = format_operand(parents_count * ratio_product)
        expected_support = format_precise_percent(rule["expected_support"])
        steps += [
            ("parents", f"{parents_count:,} with {parents}"),
            ("expected baskets", f"{product} = {expected}"),
            ("expected support", f"{expected} / {basket_count:,} = {expected_support}"),
            ("support lift", f"{rule['count']:,} / {expected} - 1 = {format_number(rule['support_lift'])}"),
        ]
        return Section(title, steps)

    def _get_parent_labels(self) -> list[str]:
        """Return each member's parent, or the member if it is a root, omitting ancestors of the others."""
        labels = {self.nodes[label]["parent"] or label for label in get_members(self.rule)}
        return sorted(labels - {ancestor for label in labels for ancestor in self.nodes[label]["ancestors"]})


def get_members(rule: Record) -> list[str]:
    """Return the labels of the antecedent, followed by those of the consequent."""
    return rule["antecedent"] + rule["consequent"]


def join_labels(labels: Sequence[str]) -> str:
    return " & ".join(labels)


def format_precise_percent(value: float) -> str:
    """Format `value` with at least two decimals and three significant digits."""
    decimals = max(2, -math.floor(math.log10(abs(value)))) if value else 2
    return f"{100 * value:.{decimals}f}".rstrip("0").rstrip(".") + "%"
