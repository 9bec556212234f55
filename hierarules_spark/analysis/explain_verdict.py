"""The text of a rule's verdict: the reason in one sentence, and the tests that lead to it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from hierarules_spark.analysis.run import Run
from hierarules_spark.common.formatting import format_count, format_number, format_percent
from hierarules_spark.rules.significance import compute_max_p_value
from hierarules_spark.rules.verdicts import (
    EXPLAINED,
    INTERESTING,
    REDUNDANT,
    WEAK,
    compute_excess_bound,
    compute_tolerance_bound,
    is_within_tolerance,
)

_OPERAND_DIGITS = 6
_VERSION_1_NOTE = (
    "This run has the verdicts of an earlier release, which generalized only the antecedent and ignored "
    "rules that fail the thresholds. Mine again for the stricter ones."
)


@dataclass(frozen=True)
class VerdictExplanation:
    """The verdict of `rule`, which must have one."""

    run: Run
    rule: Mapping[str, Any]
    covering_rule: Mapping[str, Any] | None  # its row, if it is in the table

    def describe_reason(self) -> str:
        """Return the reason for the verdict, in one sentence."""
        rule = self.rule
        observed = f"it occurs in {format_count(rule['count'], 'basket')}"
        if rule["verdict"] == WEAK:
            expected = format_number(self._size_expected_count)
            # `adjusted_lift` is the count in units of the expected count.
            if is_within_tolerance(rule["adjusted_lift"], 1, self._tolerance):
                return (
                    f"Basket size accounts for it: {observed}, not clearly more than the {expected} that "
                    "baskets of these sizes would give anyway."
                )
            return (
                f"Chance could account for it: {observed} where {expected} are expected, which is too "
                "little evidence among so many possible rules."
            )
        if rule["verdict"] == EXPLAINED:
            return (
                f"Its categories account for it: {observed}, not clearly more than the "
                f"{format_number(self._taxonomy_expected_count)} that {self._covering_rule_name} predicts."
            )
        if rule["verdict"] == REDUNDANT:
            return (
                f"A more general rule accounts for it: {observed}, not clearly more than "
                f"{self._covering_rule_name} predicts."
            )
        condition = " that passes the thresholds" if self._is_version_1 else ""
        return (
            f"The two sides are bought together {format_number(rule['adjusted_lift'])} times as often as "
            f"basket size predicts, and neither chance nor a more general rule{condition} accounts for it."
        )

    def build_steps(self) -> list[tuple[str, str]]:
        steps = [*self._build_weak_test_steps(), *self._build_taxonomy_steps()]
        if self.rule["verdict"] in (EXPLAINED, REDUNDANT):
            steps += self._build_covering_rule_steps()
        if self.rule["verdict"] == INTERESTING and self._is_version_1:
            steps.append(("", _VERSION_1_NOTE))
        return steps

    @property
    def _is_version_1(self) -> bool:
        return self.run.record.verdict_version == 1

    @property
    def _tolerance(self) -> float:
        return float(self.run.settings.tolerance)

    @property
    def _size_expected_count(self) -> float:
        return self.rule["count"] / self.rule["adjusted_lift"]

    @property
    def _taxonomy_expected_count(self) -> float:
        return self.rule["count"] / (1 + self.rule["adjusted_support_lift"])

    @property
    def _covering_rule_name(self) -> str:
        if self.covering_rule:
            return self.covering_rule["rule"]
        return self.rule["covered_by_rule"] or f"rule {self.rule['covered_by']}"  # version 1 has no text

    def _build_weak_test_steps(self) -> list[tuple[str, str]]:
        rule = self.rule
        size = len(rule["antecedent"]) + len(rule["consequent"])
        max_p_value = compute_max_p_value(self.run.record.frequent_nodes[rule["segment"]], size)
        max_lift = compute_tolerance_bound(1, self._tolerance)
        expected, lift = format_operand(self._size_expected_count), format_number(rule["adjusted_lift"])
        p_value = f"{rule['p_value']:.3g}" if rule["p_value"] else "below 1e-300"
        return [
            ("by basket size", f"{expected} baskets would contain both if the sides were unrelated"),
            ("adjusted lift", f"{rule['count']:,} / {expected} = {lift} (weak up to {max_lift:g})"),
            ("p-value", f"{p_value} (weak above {max_p_value:.3g})"),
        ]

    def _build_taxonomy_steps(self) -> list[tuple[str, str]]:
        count, support_lift = self.rule["count"], self.rule["adjusted_support_lift"]
        if support_lift is None:
            return []
        expected = format_operand(self._taxonomy_expected_count)
        return [
            ("by size and taxonomy", f"{expected} baskets would contain both, going by the parents"),
            ("adjusted support lift", f"{count:,} / {expected} - 1 = {format_number(support_lift)}"),
        ]

    def _build_covering_rule_steps(self) -> list[tuple[str, str]]:
        rule, covering_rule = self.rule, self.covering_rule
        suffix = "" if covering_rule else ", which this run's thresholds or constraints omit"
        steps = [("covered by", self._covering_rule_name + suffix)]
        if rule["verdict"] == EXPLAINED:
            expected = format_operand(self._taxonomy_expected_count)
            bound = format_number(compute_excess_bound(self._taxonomy_expected_count, self._tolerance))
            formula = f"max({1 + self._tolerance:g} x {expected}, {expected} + 3 x sqrt({expected}))"
            return [*steps, ("clearly more", f"above {formula} = {bound}")]
        if covering_rule:
            side = "antecedent" if covering_rule["consequent"] == rule["consequent"] else "consequent"
            for name, row in (("this rule", rule), ("covering rule", covering_rule)):
                count, side_count = row["count"], row[f"{side}_count"]
                fraction = f"{count:,} / {side_count:,} = {format_percent(count / side_count)}"
                steps.append((name, f"{fraction} of the baskets with its {side}"))
            note = (
                "These fractions are over all baskets. Among baskets of similar size, this rule exceeds the "
                f"other by at most {format_percent(self._tolerance)} or by at most three standard deviations."
            )
            steps.append(("", note))
        return steps


def format_operand(value: float) -> str:
    """Format the positive `value` with enough digits to recompute the step that uses it."""
    decimals = max(_OPERAND_DIGITS - 1 - math.floor(math.log10(value)), 1)
    return f"{value:,.{decimals}f}".rstrip("0").rstrip(".")
