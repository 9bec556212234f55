"""Seeded random inputs that are small enough for the oracle, and the comparison with it."""

import random
from decimal import Decimal

import pytest

from tests.affinities.oracle import AffinityOracle, Basket

ITEMS = [f"p{index}" for index in range(18)]


def generate_edges(rng, form):
    """Return (child, parent) edges. A "graph" has several parents, and the item p0 is also a parent there."""
    if form == "none":
        return []
    types, categories = [f"t{index}" for index in range(7)], [f"c{index}" for index in range(4)]
    edges = [(item, rng.choice(types * 3 + categories + ["d0"])) for item in [*ITEMS[:-2], "unsold"]]
    edges += [(name, rng.choice(categories)) for name in types]
    edges += [(name, f"d{index % 2}") for index, name in enumerate(categories[:-1])]
    if form == "graph":
        edges += [(item, rng.choice(types)) for item in [*rng.sample(ITEMS[:-2], 3), "unsold"]]
        edges += [(rng.choice(types), rng.choice(categories)), ("p1", "p0")]
    return sorted(set(edges))


def build_parents(edges):
    parents = {}
    for child, parent in edges:
        parents.setdefault(f"item:{child}", set()).add(f"item:{parent}")
    return parents


def generate_baskets(rng, edges, basket_count=1500, segments=("",)):
    """Return baskets with complements at every level and substitutes, from regular and rare customers."""
    items_by_node = {item: {item} for item in ITEMS}
    for child, parent in edges * 4:
        items_by_node.setdefault(parent, set()).update(items_by_node.get(child, ()))
    groups = [sorted(items) for items in items_by_node.values() if 0 < len(items) < 7]
    complements = [rng.sample(groups, 2) for _ in range(5)]
    substitutes = [rng.sample(group, 2) for group in [*groups[len(ITEMS) :], ITEMS[-2:]] if len(group) > 1][
        -4:
    ]
    common_item, baskets = rng.choice(ITEMS), []
    for _ in range(basket_count):
        items = rng.choices(ITEMS, k=rng.choice([1, 1, 1, 2, 2, 3, 4, 7, 12]))
        if rng.random() < 0.6:
            items = items[: rng.choice([0, 0, 0, 2])] + [rng.choice(side) for side in rng.choice(complements)]
        items += [common_item] * (len(items) > 3 and rng.random() < 0.7)
        for pair in substitutes:
            if set(pair) <= set(items) and rng.random() < 0.97:
                removed_item = rng.choice(pair)
                items = [item for item in items if item != removed_item]
        lines = [(item, rng.choice([None, *[Decimal(rng.randrange(-200, 999)) / 100] * 9])) for item in items]
        customer = rng.choice([None, rng.randrange(1, 6), rng.randrange(6, 40)])
        baskets.append(Basket(lines, customer, (rng.choice([1, 2, None]),), rng.choice(segments)))
    return baskets


def generate_input(seed, form, **keywords):
    rng = random.Random(seed)
    edges = generate_edges(rng, form)
    return generate_baskets(rng, edges, **keywords), edges


def create_oracles(baskets, edges, **settings):
    """Return an oracle per segment, for which the attributes that `settings` lacks are removed."""
    sold_items = set().union(*(basket.items for basket in baskets))
    baskets = [
        Basket(
            basket.lines,
            basket.customer if "customer" in settings else None,
            basket.adjustments if "adjust_for" in settings else (),
            basket.segment,
        )
        for basket in baskets
    ]
    return {
        segment: AffinityOracle(
            [basket for basket in baskets if basket.segment == segment],
            build_parents(edges),
            sold_items,
            **settings,
        )
        for segment in {basket.segment for basket in baskets}
    }


def get_pair(row):
    return frozenset(f"item:{row[name]}" for name in ("item_a", "item_b"))


def assert_equals_oracles(rows, oracles):
    """Assert that `rows`, a list of dicts, has exactly the rows and folded pairs of `oracles`."""
    assert {row["segment"] for row in rows} <= oracles.keys()
    for segment, oracle in oracles.items():
        expected_rows, expected_folded = oracle.find_affinities()
        segment_rows = [row for row in rows if row["segment"] == segment]
        pairs_by_id = {row["affinity_id"]: get_pair(row) for row in segment_rows}
        assert len(pairs_by_id) == len(segment_rows)
        assert {(row["kind"], get_pair(row)) for row in segment_rows} == expected_rows.keys()
        for row in segment_rows:
            expected = dict(expected_rows[row["kind"], get_pair(row)])
            assert (row["refines"] and pairs_by_id[row["refines"]]) == expected.pop("refines")
            values = expected.pop("values")
            for side in "ab":
                node = f"item:{row[f'item_{side}']}"
                assert row[f"count_{side}"] == oracle.node_counts[node]
                assert row[f"value_{side}"] == (values[node] and float(values[node]))  # exactly
            _assert_columns(row, expected)
            assert (row["count_a"], row["item_a"]) < (row["count_b"], row["item_b"])
        folded = [
            ((row["kind"], get_pair(pair)), pair) for row in segment_rows for pair in row["folded_pairs"]
        ]
        assert len(folded) == len(expected_folded)
        for key, pair in folded:
            names = ("count", "expected_count", "predicted_count")
            _assert_columns(pair, {name: expected_folded[key][name] for name in names})


def _assert_columns(row, expected):
    for name, value in expected.items():
        is_exact = value is None or isinstance(value, int)
        assert row[name] == (value if is_exact else pytest.approx(float(value), rel=1e-9, abs=1e-300)), (
            name,
            row,
        )
