"""Seeded random queries, and their results computed row by row in plain Python."""

import math
from fractions import Fraction

VERDICT_ORDER = ["interesting", "redundant", "explained", "weak"]
RULE_MEASURE_NAMES = ["count", "support", "lift", "leverage", "conviction", "support_lift", "p_value"]
AFFINITY_MEASURE_NAMES = ["count", "confidence", "support_lift", "stratified_lift", "p_value", "evidence"]


def generate_rule_filters(rng, rules, nodes):
    """Return filters whose thresholds equal the measures of one of `rules`, so that ties occur."""
    rule, name = rng.choice(rules), rng.choice(RULE_MEASURE_NAMES)
    basket_count = round(rule["count"] / rule["support"])
    candidates = {
        "min_count": rule["count"],
        "min_support": Fraction(rule["count"], basket_count),
        "min_confidence": rng.choice([Fraction(rule["count"], rule["antecedent_count"]), rule["confidence"]]),
        "min_lift": Fraction(
            rule["count"] * basket_count, rule["antecedent_count"] * rule["consequent_count"]
        ),
        "min_support_lift": rng.choice([-0.1, 0, 0.05]),
        f"max_{name}": _round_bound(rule[name]),
        "max_items": 2,
        rng.choice(["min_antecedent", "min_consequent"]): 2,
        rng.choice(["max_antecedent", "max_consequent"]): 2,
        "verdict": rng.sample(VERDICT_ORDER, 2),
        "segment": rule["segment"],
    }
    filters = _sample_filters(rng, candidates, nodes, [*RULE_MEASURE_NAMES, "interest", "interest"])
    if filters.keys() & {"min_antecedent", "min_consequent"}:
        filters.pop("max_items", None)
    if "min_support" in filters:  # in another segment, it may be below the run's `min_count`
        filters["segment"] = rule["segment"]
    return filters


def generate_affinity_filters(rng, affinities, nodes):
    row, name = rng.choice(affinities), rng.choice(AFFINITY_MEASURE_NAMES)
    candidates = {
        "min_count": row["count"],
        f"{rng.choice(['min', 'max'])}_{name}": _round_bound(row[name]),
        "kind": row["kind"],
        "cross_category": rng.random() < 0.5,
        "segment": row["segment"],
    }
    return _sample_filters(rng, candidates, nodes, AFFINITY_MEASURE_NAMES)


def _round_bound(value):
    return round(value, 6) if value is not None and math.isfinite(value) else 1


def _sample_filters(rng, candidates, nodes, sort_keys):
    labels, levels = sorted(nodes), sorted({node["level"] for node in nodes.values()})
    constraints = {
        **{name: rng.sample(labels, rng.randint(1, 6)) for name in ("antecedent", "consequent")},
        **{name: rng.sample(labels, rng.randint(1, 3)) for name in ("involving", "exclude")},
        **{f"{prefix}_levels": rng.sample(levels, 2) for prefix in ("only", "antecedent", "consequent")},
        "exact": True,
    }
    return {
        **dict(rng.sample(list(candidates.items()), rng.randint(0, 3))),
        **dict(rng.sample(list(constraints.items()), rng.randint(0, 2))),
        "sort": rng.choice(sort_keys),
        "ascending": rng.random() < 0.3,
        "limit": rng.choice([None, 7, 100]),
    }


def select_rules(rules, nodes, basket_counts, filters):
    def is_selected(rule):
        left, right, basket_count = rule["antecedent"], rule["consequent"], basket_counts[rule["segment"]]
        support, confidence = (Fraction(rule["count"], n) for n in (basket_count, rule["antecedent_count"]))
        exact_values = {
            "support": support,
            "confidence": confidence,
            "lift": confidence / Fraction(rule["consequent_count"], basket_count),
        }
        sizes = {"antecedent": len(left), "consequent": len(right), "items": len(left + right)}
        bounds = dict(filters)
        if rule["support_lift"] is None:
            bounds.pop("min_support_lift", None)
        return (
            all(value >= Fraction(str(bounds.pop(f"min_{name}", 0))) for name, value in exact_values.items())
            and _satisfies_bounds(rule | sizes, bounds)
            and _satisfies_constraints(left, right, nodes, filters)
            and rule["verdict"] in filters.get("verdict", [rule["verdict"]])
        )

    rows = sorted(
        filter(is_selected, rules), key=lambda r: (-r["confidence"], -r["count"], r["segment"], r["rule"])
    )
    if filters["sort"] != "interest":
        return _sort_and_limit(rows, filters)

    def get_rank(rule):
        factor = max(1 - 1.5 / math.sqrt(rule["count"]), 0)
        return VERDICT_ORDER.index(rule["verdict"]), -rule["adjusted_lift"] * (factor * factor)

    return sorted(rows, key=get_rank, reverse=filters["ascending"])[: filters["limit"]]


def select_affinities(affinities, nodes, filters):
    def is_selected(row):
        first, second = [row["item_a"]], [row["item_b"]]
        return (
            _satisfies_bounds(row, filters)
            and any(
                _satisfies_constraints(*pair, nodes, filters) for pair in ((first, second), (second, first))
            )
            and filters.get("kind") in (None, row["kind"])
            and filters.get("cross_category") in (None, not row["same_category"])
        )

    rows = sorted(
        filter(is_selected, affinities),
        key=lambda r: (-r["evidence"], r["segment"], r["item_a"], r["item_b"]),
    )
    return _sort_and_limit(rows, filters)


def select_itemsets(itemsets, closed=False, maximal=False):
    """Return the `itemsets` that have no superset of equal count, or no superset at all."""
    keyed = [(row["segment"], frozenset(row["items"]), row["count"], row) for row in itemsets]
    return [
        row
        for segment, members, count, row in keyed
        if not any(
            members < other_members
            and segment == other_segment
            and (maximal or (closed and count == other_count))
            for other_segment, other_members, other_count, _ in keyed
        )
    ]


def _satisfies_bounds(row, filters):
    for key, bound in filters.items():
        prefix, _, name = key.partition("_")
        if prefix in ("min", "max") and (
            row[name] is None or (row[name] < bound if prefix == "min" else row[name] > bound)
        ):
            return False
    return filters.get("segment") in (None, row["segment"])


def _satisfies_constraints(left, right, nodes, filters):
    def matches(label, name):
        if name.endswith("_levels"):
            return nodes[label]["level"] in filters[name]
        return bool({label, *([] if filters.get("exact") else nodes[label]["ancestors"])} & {*filters[name]})

    universal = {"only_levels": left + right, "antecedent": left, "consequent": right}
    universal |= {"antecedent_levels": left, "consequent_levels": right}
    return (
        all(matches(label, name) for name in universal.keys() & filters for label in universal[name])
        and ("involving" not in filters or any(matches(label, "involving") for label in left + right))
        and ("exclude" not in filters or not any(matches(label, "exclude") for label in left + right))
    )


def _sort_and_limit(rows, filters):
    name = filters["sort"]
    is_descending = not filters["ascending"] and name != "p_value"
    valued = sorted(
        (row for row in rows if row[name] is not None), key=lambda r: r[name], reverse=is_descending
    )
    return [*valued, *(row for row in rows if row[name] is None)][: filters["limit"]]
