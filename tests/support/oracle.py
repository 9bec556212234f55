"""A brute-force reference implementation in exact fractions. It shares no code with the product.

A node is represented by its key, and a taxonomy by a dict from each node to the set of its parents.
"""

import math
from collections import Counter
from fractions import Fraction
from functools import cache
from itertools import combinations

_DEFAULT_SETTINGS = {"min_confidence": "0.5", "min_lift": 1, "max_items": 3, "tolerance": "0.25"}


def parse_level_table(rows, levels):
    parents = {}
    for item, *names in rows:
        parent = None
        for level, name in reversed(list(zip(levels, names, strict=True))):
            if name:
                node = f"{parent}/{level}:{name}" if parent else f"{level}:{name}"
                parents.setdefault(node, set()).update({parent} - {None})
                parent = node
        parents.setdefault(f"item:{item}", set()).update({parent} - {None})
    return parents


def parse_edge_tables(tables):
    parents = {}
    for height, table in enumerate(tables):
        child_level = f"level_{height}" if height else "item"
        parent_level = f"level_{height + 1}" if len(tables) > 1 else "item"
        for child_name, parent_name in table:
            child, parent = f"{child_level}:{child_name}", f"{parent_level}:{parent_name}"
            parents.setdefault(child, set())
            if parent_name and parent != child:
                parents[child].add(parent)
                parents.setdefault(parent, set())
    return parents


class Oracle:
    """The itemsets, rules, measures and verdicts that docs/measures.md defines for `baskets`."""

    def __init__(self, baskets, parents, **settings):
        self.settings = _DEFAULT_SETTINGS | settings
        self.parents = parents
        self.get_ancestors = cache(self._compute_ancestors)
        self.find_rules = cache(self._find_rules)
        self._get_band_counts = cache(self._compute_band_counts)
        self._extended_baskets = []  # (size band, items and their ancestors)
        for basket in baskets:
            if items := {f"item:{item}" for item in basket}:
                nodes = items.union(*map(self.get_ancestors, items))
                self._extended_baskets.append((len(items).bit_length() - 1, nodes))
        self.basket_count = len(self._extended_baskets)
        min_support = Fraction(settings.get("min_support", 0))
        self.min_count = max(settings.get("min_count", 1), min_support * self.basket_count)
        observed_nodes = set().union(*(nodes for _, nodes in self._extended_baskets))
        self.frequent_nodes = sorted(node for node in observed_nodes if self._is_frequent({node}))

    def count_baskets(self, nodes):
        return self._count_by_band(nodes).total()

    def get_parent(self, node):
        """Return the parent that measures use: the least frequent, with ties broken by name, path and key."""

        def get_sort_key(parent):
            names = [component.split(":")[1] for component in parent.split("/")]
            return self.count_baskets({parent}), names[-1], " > ".join(names), parent

        return min(self.parents.get(node, ()), key=get_sort_key, default=None)

    def find_itemsets(self):
        """Return the measures of each frequent itemset that contains no node together with its ancestor."""
        itemsets, level = [], [frozenset([node]) for node in self.frequent_nodes]
        while level and len(level[0]) <= (self.settings["max_items"] or math.inf):
            itemsets += level
            candidates = (
                nodes | {node} for nodes in level for node in self.frequent_nodes if node > max(nodes)
            )
            level = [
                nodes
                for nodes in candidates
                if self._remove_ancestors(nodes) == nodes and self._is_frequent(nodes)
            ]
        return {nodes: self._compute_itemset_measures(nodes) for nodes in itemsets}

    def _find_rules(self):
        """Map each (antecedent, consequent) that passes the thresholds to its measures and `verdict`.

        `covering_rules` is the set of rules that `covered_by` may name, as ties may be broken either way.
        """
        rules = {}
        for nodes in self.find_itemsets():
            for size in range(1, len(nodes)):
                for consequent in map(frozenset, combinations(nodes, size)):
                    measures = self._compute_rule_measures(nodes - consequent, consequent)
                    if self._passes_thresholds(measures):
                        rules[nodes - consequent, consequent] = measures
        for rule, measures in rules.items():
            measures["verdict"], measures["covering_rules"] = self._review_rule(*rule, measures)
        return rules

    def _compute_ancestors(self, node):
        parents = self.parents.get(node, set())
        return parents.union(*map(self.get_ancestors, parents))

    def _compute_band_counts(self, nodes):
        return Counter(band for band, basket in self._extended_baskets if nodes <= basket)

    def _count_by_band(self, nodes):
        return self._get_band_counts(frozenset(nodes))

    def _is_frequent(self, nodes):
        return self.count_baskets(nodes) >= self.min_count

    def _remove_ancestors(self, nodes):
        return frozenset(nodes) - set().union(*map(self.get_ancestors, nodes))

    def _generalize_itemsets(self, nodes):
        return self._remove_ancestors({self.get_parent(node) or node for node in nodes})

    def _compute_expected_count(self, nodes, count_baskets):
        """Return the count of `nodes` that their parents predict."""
        expected = Fraction(count_baskets(self._generalize_itemsets(nodes)))
        for node in nodes:
            if expected and (parent := self.get_parent(node)):
                expected *= Fraction(count_baskets({node}), count_baskets({parent}))
        return expected

    def _compute_adjusted_expected_count(self, nodes):
        return sum(
            self._compute_expected_count(nodes, lambda itemset, band=band: self._count_by_band(itemset)[band])
            for band in self._count_by_band(())
        )

    def _compute_itemset_measures(self, nodes):
        count = self.count_baskets(nodes)
        measures = {"count": count, "support": Fraction(count, self.basket_count)}
        if len(nodes) == 1 or not any(map(self.get_parent, nodes)):
            return measures | dict.fromkeys(["expected_support", "support_lift", "adjusted_support_lift"])
        expected = self._compute_expected_count(nodes, self.count_baskets)
        return measures | {
            "expected_support": expected / self.basket_count,
            "support_lift": count / expected - 1,
            "adjusted_support_lift": count / self._compute_adjusted_expected_count(nodes) - 1,
        }

    def _compute_rule_measures(self, antecedent, consequent):
        measures = self._compute_itemset_measures(antecedent | consequent)
        antecedent_support, consequent_support = (
            Fraction(self.count_baskets(side), self.basket_count) for side in (antecedent, consequent)
        )
        confidence = measures["support"] / antecedent_support
        conviction = (1 - consequent_support) / (1 - confidence) if confidence < 1 else math.inf
        expected = sum(
            Fraction(self._count_by_band(antecedent)[band] * self._count_by_band(consequent)[band], count)
            for band, count in self._count_by_band(()).items()
        )
        return measures | {
            "antecedent_count": self.count_baskets(antecedent),
            "consequent_count": self.count_baskets(consequent),
            "confidence": confidence,
            "expected_confidence": consequent_support,
            "lift": confidence / consequent_support,
            "leverage": measures["support"] - antecedent_support * consequent_support,
            "conviction": conviction if consequent_support < 1 else None,
            "adjusted_lift": measures["count"] / expected,
            "p_value": compute_poisson_tail(measures["count"], expected),
        }

    def _passes_thresholds(self, measures):
        return all(
            measures[name] is None or measures[name] >= Fraction(self.settings[f"min_{name}"])
            for name in ("confidence", "lift", "support_lift")
            if f"min_{name}" in self.settings
        )

    def _review_rule(self, antecedent, consequent, measures):
        """Return the verdict, and the set of valid covering rules, which is {None} if there is none."""
        nodes = antecedent | consequent
        margin = 1 + Fraction(self.settings["tolerance"])
        count = measures["count"]

        def exceeds_expectation(expected):
            return count > margin * expected and (count - expected) ** 2 > 9 * expected

        max_p_value = 0.05 / (math.comb(len(self.frequent_nodes), len(nodes)) * 2 ** len(nodes))
        if measures["adjusted_lift"] <= margin or measures["p_value"] > max_p_value:
            return "weak", {None}
        parent_rule = self._generalize_itemsets(antecedent), self._generalize_itemsets(consequent)
        if (
            parent_rule != (antecedent, consequent)
            and self._is_rule(*parent_rule)
            and not exceeds_expectation(self._compute_adjusted_expected_count(nodes))
        ):
            return "explained", {parent_rule}
        predicted_counts = {
            (general, consequent): self._predict_count(antecedent, general, consequent)
            for general in self._list_general_sides(antecedent)
            if self._is_rule(general, consequent)
        } | {
            (antecedent, general): self._predict_count(consequent, general, antecedent)
            for general in self._list_general_sides(consequent)
            if self._is_rule(antecedent, general)
        }
        if predicted_counts and not exceeds_expectation(max_count := max(predicted_counts.values())):
            tie_threshold = max_count * (1 - 1e-6)
            return "redundant", {rule for rule, value in predicted_counts.items() if value > tie_threshold}
        return "interesting", {None}

    def _is_rule(self, antecedent, consequent):
        """Return whether both sides have a node, and none equals or is an ancestor of one on the other."""
        nodes = self._remove_ancestors(antecedent | consequent)
        return antecedent and consequent and len(nodes) == len(antecedent) + len(consequent)

    def _list_general_sides(self, side):
        """Return `side` with each node in turn removed, or replaced by its parent."""
        return [side - {node} for node in side] + [
            self._remove_ancestors(side - {node} | {parent})
            for node in side
            if (parent := self.get_parent(node))
        ]

    def _predict_count(self, side, general_side, other_side):
        """Return the sum over bands of count(side) * count(general rule) / count(general side)."""
        rule_counts = self._count_by_band(general_side | other_side)
        general_counts = self._count_by_band(general_side)
        return sum(
            count * Fraction(rule_counts[band], general_counts[band])
            for band, count in self._count_by_band(side).items()
        )


def compute_poisson_tail(count, mean):
    """Return P(X >= `count`) for X ~ Poisson(`mean`)."""
    return sum(
        math.exp(k * math.log(mean) - mean - math.lgamma(k + 1)) for k in range(count, 3 * count + 400)
    )
