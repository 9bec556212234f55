"""A brute-force reference for docs/affinities.md. It shares no code with the product.

A node is represented by its key, and a taxonomy by a dict from each node to the set of its parents.
"""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from itertools import combinations

from scipy.stats import poisson

_DEFAULT_SETTINGS = {"tolerance": 0.25, "affinity_min_count": 20, "min_customers": 5}


@dataclass
class Basket:
    lines: list  # (item, value or None)
    customer: object = None
    adjustments: tuple = ()
    segment: str = ""

    @property
    def items(self):
        return {f"item:{item}" for item, _ in self.lines}


class AffinityOracle:
    """The affinities of `baskets`, which are of one segment. `sold_items` are those of all segments."""

    def __init__(self, baskets, parents, sold_items, ignored_roots=(), **settings):
        self.settings = _DEFAULT_SETTINGS | settings
        self.baskets, self.parents, self.sold_items, self.ignored_roots = (
            baskets,
            parents,
            sold_items,
            ignored_roots,
        )
        self.get_lineage, self.measure_pair = cache(self._compute_lineage), cache(self._measure_pair)
        self.node_sets = [set().union(*map(self.get_lineage, basket.items)) for basket in baskets]
        self.node_counts = Counter(node for nodes in self.node_sets for node in nodes)
        min_count = self.settings["affinity_min_count"]
        self.nodes = sorted(
            {node for node, count in self.node_counts.items() if count >= min_count} - {*ignored_roots}
        )
        self.alpha = 0.05 / max(math.comb(len(self.nodes), 2), 1)

        basket_counts = Counter(basket.customer for basket in baskets)
        self.pooled_count = 0
        self.strata, bands = defaultdict(list), defaultdict(list)
        for basket, nodes in zip(baskets, self.node_sets, strict=True):
            band = len(basket.items).bit_length() - 1
            customer = basket.customer if basket_counts[basket.customer] >= 20 else None
            self.pooled_count += customer is None
            self.strata[band, customer, basket.adjustments].append(nodes)
            bands[band].append(nodes)
        self.factors = {}
        for band, node_sets in bands.items():
            common_count = sum(
                2 * sum(item in nodes for nodes in node_sets) > len(node_sets) for item in sold_items
            )
            self.factors[band] = 1 - Fraction(1, max(2**band - common_count, 1))

    def find_affinities(self):
        """Return the rows and the folded pairs. Each is a dict from (kind, set of two nodes) to columns."""
        rows, folded = {}, {}
        for kind, direction in (("complement", 1), ("substitute", -1)):
            passing = [pair for pair in combinations(self.nodes, 2) if self._passes_test(pair, kind)]
            passing.sort(
                key=lambda pair: (-self._compute_evidence(pair, kind), sum(map(self._get_depth, pair)))
            )
            kept = []
            for pair in passing:
                prediction, refined = self._predict_count(pair, kind, direction, kept, passing)
                is_kept = self._is_significant(self.measure_pair(*pair)["count"], prediction, kind)
                columns = self._build_columns(pair, kind) | {
                    "predicted_count": prediction,
                    "refines": refined,
                }
                (rows if is_kept else folded)[kind, frozenset(pair)] = columns
                kept += [pair] if is_kept else []
        return rows, folded

    def _compute_lineage(self, node):
        return {node}.union(*map(self.get_lineage, self.parents.get(node, ())))

    def _get_parents(self, node):
        return self.parents.get(node, set()) - {*self.ignored_roots}

    def _get_depth(self, node):
        return len(self.get_lineage(node))

    def _measure_pair(self, first, second):
        both = [
            basket
            for basket, nodes in zip(self.baskets, self.node_sets, strict=True)
            if {first, second} <= nodes
        ]
        terms = [
            (
                Fraction(sum(first in n for n in sets) * sum(second in n for n in sets), len(sets)),
                self.factors[key[0]],
            )
            for key, sets in self.strata.items()
        ]
        return {
            "count": len(both),
            "complement": sum(term for term, _ in terms),
            "substitute": sum(term * factor for term, factor in terms),
            "customer_count": len({basket.customer or id(basket) for basket in both}),
            "values": {
                node: sum(
                    Fraction(value or 0)
                    for basket in both
                    for item, value in basket.lines
                    if node in self.get_lineage(f"item:{item}")
                )
                for node in (first, second)
            },
        }

    def _is_same_category(self, first, second):
        shared_ancestors = self.get_lineage(first) & self.get_lineage(second)
        are_sibling_items = {first, second} <= self.sold_items and self._get_parents(
            first
        ) & self._get_parents(second)
        return bool(are_sibling_items or any(map(self._get_parents, shared_ancestors)))

    def _is_significant(self, count, mean, kind):
        if kind == "complement":
            return (
                count > (1 + self.settings["tolerance"]) * mean
                and poisson.sf(count - 1, float(mean)) < self.alpha
            )
        return count < mean / 2 and poisson.cdf(count, float(mean)) < self.alpha

    def _passes_test(self, pair, kind):
        if any({*pair} <= self.get_lineage(item) for item in self.sold_items):
            return False
        measures = self.measure_pair(*pair)
        if kind == "complement":
            is_allowed = (
                "customer" not in self.settings
                or measures["customer_count"] >= self.settings["min_customers"]
            )
        else:
            are_parentless_items = {*pair} <= self.sold_items and not any(map(self._get_parents, pair))
            is_allowed = are_parentless_items or self._is_same_category(*pair)
        return is_allowed and self._is_significant(measures["count"], measures[kind], kind)

    def _compute_evidence(self, pair, kind):
        count, mean = self.measure_pair(*pair)["count"], self.measure_pair(*pair)[kind]
        return 2 * ((count and count * math.log(count / mean)) - float(count - mean))

    def _predict_count(self, pair, kind, direction, kept, passing):
        lift, refined, narrower = 1, None, set()
        for other in kept:
            for aligned in (other, other[::-1]):
                sides = list(zip(pair, aligned, strict=True))
                if all(a in self.get_lineage(b) or b in self.get_lineage(a) for a, b in sides):
                    meet = tuple(sorted(max(side, key=self._get_depth) for side in sides))
                    other_lift = self.measure_pair(*other)["count"] / self.measure_pair(*other)[kind]
                    if meet == pair and direction * other_lift > direction * lift:
                        lift, refined = other_lift, frozenset(other)
                    elif meet != pair and meet in passing:
                        narrower.add(meet)
        excesses = [
            self.measure_pair(*meet)["count"] - self.measure_pair(*meet)[kind] * lift for meet in narrower
        ]
        prediction = self.measure_pair(*pair)[kind] * lift + sum(e for e in excesses if direction * e > 0)
        return max(prediction, 0), refined

    def _build_columns(self, pair, kind):
        """Return the columns that do not depend on the order of `pair`, and `values` by node."""
        measures = self.measure_pair(*pair)
        count, mean, values = measures["count"], measures[kind], measures["values"]
        count_a, count_b = sorted(self.node_counts[node] for node in pair)
        is_complement, has_value = kind == "complement", "value" in self.settings
        return {
            "count": count,
            "count_a": count_a,
            "count_b": count_b,
            "customer_count": measures["customer_count"] if "customer" in self.settings else None,
            "confidence": Fraction(count, count_a),
            "reverse_confidence": Fraction(count, count_b),
            "lift": Fraction(count * len(self.baskets), count_a * count_b),
            "support_lift": self._compute_support_lift(pair),
            "expected_count": mean,
            "stratified_lift": count / mean,
            "p_value": poisson.sf(count - 1, float(mean))
            if is_complement
            else poisson.cdf(count, float(mean)),
            "evidence": self._compute_evidence(pair, kind),
            "same_category": self._is_same_category(*pair),
            "values": values if has_value else dict.fromkeys(pair),
            "excess_value": (count - mean) / count * sum(values.values())
            if is_complement and has_value
            else None,
        }

    def _compute_support_lift(self, pair):
        def get_sort_key(parent):
            names = [component.split(":")[1] for component in parent.split("/")]
            return self.node_counts[parent], names[-1], " > ".join(names), parent

        parents = tuple(min(self.parents.get(node, ()), key=get_sort_key, default=node) for node in pair)
        ratio = math.prod(
            Fraction(self.node_counts[n], self.node_counts[p]) for n, p in zip(pair, parents, strict=True)
        )
        expected_count = self.measure_pair(*parents)["count"] * ratio
        return (
            self.measure_pair(*pair)["count"] / expected_count - 1
            if parents != pair and expected_count
            else None
        )
