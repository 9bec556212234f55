"""Seeded transactions with stores, weeks, customers and values, and a naive evaluation of them."""

import math
import random
from collections import Counter, defaultdict
from typing import NamedTuple

from scipy import stats

SCHEMA = "id string, region string, week int, buyer string, sku string, price double"
# P0 has two parents.
PRODUCTS = [(f"P{n}", f"T{n % 10}", f"D{n % 10 % 4}") for n in range(30)] + [("P0", "T1", "D1")]
SIDES = ("antecedent", "consequent")
_COMPLEMENTS = [("P2", "P3"), ("P14", "P25"), ("P0", "P6")]


class Line(NamedTuple):
    id: str
    region: str | None
    week: int | None
    buyer: str | None
    sku: str
    price: float | None


def find_ancestors(products):
    ancestors = defaultdict(set)
    for product, product_type, department in products:
        ancestors[product] |= {product_type, department}
        ancestors[product_type].add(department)
    return ancestors


def generate_lines(seed, basket_count, regions=("north", None), weeks=(2, 10, None), extra_items=()):
    """Return baskets with `_COMPLEMENTS`, the substitutes P9 and P19, repeated lines and a carrier bag."""
    rng, lines = random.Random(seed), []
    items = [*(f"P{n}" for n in range(30) if n not in (9, 19)), *extra_items]
    for index in range(basket_count):
        basket = rng.choices(items, k=rng.choice([1, 2, 3, 5, 9]))
        basket += [item for pair in _COMPLEMENTS if rng.random() < 0.12 for item in pair]
        basket += [rng.choice(["P9", "P19"])] * (rng.random() < 0.6) + ["bag"] * (rng.random() < 0.3)
        buyer = rng.choice([None, f"rare {rng.randrange(200)}", *(f"regular {n}" for n in range(6))])
        attributes = f"b{index}", rng.choice(regions), rng.choice(weeks), buyer
        lines += [Line(*attributes, item, rng.choice([None, -1.5, 0.25, 2.0, 9.75])) for item in basket]
    return lines


class Oracle:
    def __init__(self, lines, products=PRODUCTS, *, drop=("bag",), max_size=10, segment="region"):
        self.ancestors, self.segment = find_ancestors(products), segment
        baskets = defaultdict(list)
        for line in lines:
            if self.get_nodes(line).isdisjoint(drop):
                baskets[line.id].append(line)
        self.baskets = [
            (basket, set().union(*map(self.get_nodes, basket)))
            for basket in baskets.values()
            if len({line.sku for line in basket}) <= max_size
        ]

    def get_nodes(self, line):
        return {line.sku, *self.ancestors[line.sku]}

    def evaluate(self, findings, by=None, adjust_for=()):
        """Return the expected values by (segment, id, value of `by`) for rows of `rules` or `affinities`."""
        rows = {}
        for group in {basket[0]._asdict().get(by) for basket, _ in self.baskets}:
            group_rows = {}
            for finding in findings:
                baskets = [
                    (basket, nodes)
                    for basket, nodes in self.baskets
                    if by is None or getattr(basket[0], by) == group
                    if by == self.segment
                    or (getattr(basket[0], self.segment) or "(blank)") == finding["segment"]
                ]
                key = finding["segment"], finding.get("rule_id") or finding["affinity_id"], group
                group_rows[key] = self._measure(finding, baskets, adjust_for)
            is_confirmed = True
            for rank, row in enumerate(sorted(group_rows.values(), key=lambda row: row["p_value"])):
                is_confirmed = is_confirmed and row["p_value"] <= 0.05 / (len(group_rows) - rank)
                row["is_confirmed"] = is_confirmed
            rows |= group_rows
        for key, row in rows.items() if by else ():
            peers = [peer for peer_key, peer in rows.items() if peer_key[:2] == key[:2]]
            total, expected_total = (
                sum(peer[name] for peer in peers) for name in ("count", "expected_count")
            )
            fraction = divide(row["expected_count"], expected_total) or 0
            deviation = math.sqrt(total * fraction * (1 - fraction))
            row["z_score"] = divide(row["count"] - total * fraction, deviation)
        return rows

    def _measure(self, finding, baskets, adjust_for):
        kind = finding.get("kind")
        sides = [{finding["item_a"]}, {finding["item_b"]}] if kind else [set(finding[side]) for side in SIDES]
        matches = [basket for basket, nodes in baskets if sides[0] | sides[1] <= nodes]
        count, side_counts = len(matches), [sum(side <= nodes for _, nodes in baskets) for side in sides]
        expected_count = 0
        for stratum, factor in self._list_strata(baskets, kind, adjust_for):
            first, second = (sum(side <= nodes for nodes in stratum) for side in sides)
            expected_count += factor * first * second / len(stratum)
        if kind == "substitute":
            p_value = stats.poisson.cdf(count, expected_count)
        else:
            p_value = stats.poisson.sf(count - 1, expected_count)
        count_names = ["count_a", "count_b"] if kind else [f"{side}_count" for side in SIDES]
        return {
            "basket_count": len(baskets),
            "count": count,
            **dict(zip(count_names, side_counts, strict=True)),
            "support": divide(count, len(baskets)),
            "confidence": divide(count, side_counts[0]),
            "lift": divide(count * len(baskets), math.prod(side_counts)),
            "expected_count": expected_count,
            "stratified_lift" if kind else "adjusted_lift": divide(count, expected_count),
            "p_value": p_value,
            "customer_count": len({basket[0].buyer or basket[0].id for basket in matches}),
            **{
                f"{name}_value": sum(
                    line.price or 0 for basket in matches for line in basket if side & self.get_nodes(line)
                )
                for name, side in zip(SIDES, sides, strict=True)
            },
        }

    def _list_strata(self, baskets, kind, adjust_for):
        """Yield the node sets of each stratum's baskets, and the factor of its expected count."""
        basket_counts = Counter(basket[0].buyer for basket, _ in baskets)
        strata, items_by_band = defaultdict(list), defaultdict(list)
        for basket, nodes in baskets:
            items = {line.sku for line in basket}
            band, buyer = len(items).bit_length() - 1, basket[0].buyer
            controls = [buyer if basket_counts[buyer] >= 20 else None]
            controls += [getattr(basket[0], name) for name in adjust_for]
            strata[(band, *controls) if kind else (band,)].append(nodes)
            items_by_band[band].append(items)
        for (band, *_), stratum in strata.items():
            item_counts = Counter(item for items in items_by_band[band] for item in items)
            common_count = sum(count > len(items_by_band[band]) / 2 for count in item_counts.values())
            yield stratum, 1 - 1 / max(2**band - common_count, 1) if kind == "substitute" else 1


def divide(numerator, denominator):
    return numerator / denominator if denominator else None


def rank_related_items(affinities, ancestors, counts, *, top, segment_counts=(), excluded=()):
    """Return (item, rank, related item, score, affinity id) for the `affinities` of one segment.

    `counts` has every sold node, and `segment_counts` the nodes that are frequent in the segment.
    """
    categories = {node for nodes in ancestors.values() for node in nodes}
    items = {item: {item, *ancestors.get(item, ())} for item in counts.keys() - categories}
    best_sellers = sorted(items, key=lambda item: (-dict(segment_counts).get(item, 0), -counts[item], item))
    directed = [
        (row, row[f"item_{own}"], row[f"count_{own}"], row[f"item_{other}"])
        for row in affinities
        for own, other in ("ab", "ba")
    ]
    rows = []
    for item, nodes in items.items():
        substitute_nodes = {
            other for row, own, _, other in directed if row["kind"] == "substitute" and own in nodes
        }
        candidates = []
        for row, own, own_count, other in directed:
            allowed = [
                name
                for name in best_sellers
                if other in items[name] and not items[name] & {*substitute_nodes, *excluded}
            ]
            if row["kind"] == "complement" and own in nodes and allowed:
                score = row["evidence"] / (2 * own_count) * (counts[allowed[0]] / counts[other])
                candidates.append((allowed[0], score, row["affinity_id"]))
        candidates.sort(key=lambda candidate: (-candidate[1], candidate[0], candidate[2]))
        distinct = [
            candidate
            for index, candidate in enumerate(candidates)
            if candidate[0] not in [name for name, *_ in candidates[:index]]
        ]
        rows += [(item, rank, *candidate) for rank, candidate in enumerate(distinct[:top], start=1)]
    return sorted(rows)
