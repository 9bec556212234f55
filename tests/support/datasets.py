"""Input frames, seeded random datasets, and assertions that compare a result with the oracle."""

import random
from dataclasses import dataclass

import pyarrow as pa
import pytest

import hierarules_spark as hr
from hierarules_spark.spark.frames import from_arrow
from tests.support import oracle

LEVELS = ["type", "category", "department"]
TAXONOMY_FORMS = ["levels", "edges", "per level", "none"]


def create_frame(spark, rows, columns):
    """Return a DataFrame of string columns."""
    arrays = [pa.array([row[index] for row in rows], pa.string()) for index in range(len(columns))]
    return from_arrow(spark, pa.table(arrays, columns))


def create_transactions(spark, baskets):
    rows = [(str(key), item) for key, basket in enumerate(baskets) for item in basket]
    return create_frame(spark, rows, ["basket", "item"])


def create_edge_taxonomy(spark, tables):
    """Return the taxonomy of `tables` of (child, parent) rows, or None if there is no table."""
    if tables:
        return hr.Taxonomy.from_edges(*(create_frame(spark, table, ["child", "parent"]) for table in tables))
    return None


@dataclass
class Dataset:
    form: str  # one of TAXONOMY_FORMS
    tables: list
    baskets: list

    @property
    def parents(self):
        if self.form == "levels":
            return oracle.parse_level_table(self.tables[0], LEVELS)
        return oracle.parse_edge_tables(self.tables)

    def create_taxonomy(self, spark):
        if self.form == "levels":
            table = create_frame(spark, self.tables[0], ["item", *LEVELS])
            return hr.Taxonomy.from_levels(table, item="item", levels=LEVELS, check_level_order=False)
        return create_edge_taxonomy(spark, self.tables)


def generate_dataset(seed, form, basket_count=500):
    """Return baskets with embedded associations, and a ragged taxonomy in `form`.

    The taxonomy has nodes with several parents, and names that repeat across levels. It lacks one observed
    item and contains one unobserved item.
    """
    rng = random.Random(seed)
    items = [*(f"p{number}" for number in range(13)), "a"]
    dataset = Dataset(form, _generate_taxonomy_tables(rng, form, [*items[1:], "unsold"]), [])
    observed_items = [*items, "B"] if form == "edges" else items  # B is an inner node
    associations = _generate_associations(rng, items, dataset.parents)
    for _ in range(basket_count):
        basket = rng.choices(observed_items, k=rng.choice([1, 1, 1, 2, 2, 3, 6]))
        if rng.random() < 0.6:
            basket = basket[: rng.choice([0, 0, 1, 3])]
            basket += [rng.choice(alternatives) for alternatives in rng.choice(associations)]
        dataset.baskets.append(basket)
    return dataset


def _generate_taxonomy_tables(rng, form, items):
    def generate_edges(children, parents):
        children = children + rng.sample(children, 2)
        return [(child, rng.choice([*parents, *parents, None])) for child in children]

    if form == "levels":
        names_by_level = [[*"abcd", None], [*"ax", None], [*"xyzw", None]]
        paths = [[rng.choice(names) for names in names_by_level] for _ in range(7)]
        return [[(item, *rng.choice(paths)) for item in items + rng.sample(items, 3)]]
    if form == "per level":
        return [generate_edges(items, "abcdef"), generate_edges([*"abcdef"], "axyz")]
    if form == "edges":
        irregular_edges = [("X", "X"), ("p1", "Y"), ("Z", "Y")]
        return [generate_edges(items, "BCDEFG") + generate_edges([*"BCDEFG"], "XYZ") + irregular_edges]
    return []


def _generate_associations(rng, items, parents):
    """Return two associations of categories and two of items. Each member is a list of alternative items."""
    children = {}
    for item in items:
        for parent in sorted(parents.get(f"item:{item}") or [item]):
            children.setdefault(parent, []).append(item)
    category_associations = [rng.sample(sorted(children.values()), 2) for _ in range(2)]
    return category_associations + [[[item] for item in rng.sample(items, size)] for size in (2, 3)]


def get_keys_by_label(result):
    return dict(zip(result.nodes["item"].to_pylist(), result.nodes["key"].to_pylist(), strict=True))


def collect_result(result, segment=""):
    """Return the itemsets and the rules of `segment`, indexed as by `index_by_keys`."""
    keys_by_label = get_keys_by_label(result)
    frames = result.itemsets, result.rules
    return tuple(index_by_keys(frame.collect(), keys_by_label, segment) for frame in frames)


def index_by_keys(rows, keys_by_label, segment=""):
    """Index the `rows` of `segment` as the oracle does: by a set of node keys, or by a pair of such sets."""

    def get_key_sets(sides):
        assert all(side == sorted(side) for side in sides)
        return tuple(frozenset(keys_by_label[label] for label in side) for side in sides)

    index = {}
    for row in (row.asDict() for row in rows if row.segment == segment):
        key_sets = get_key_sets([row[side] for side in ("items", "antecedent", "consequent") if side in row])
        text = row.get("covered_by_rule")
        row["covering_rule"] = text and get_key_sets([side.split(" & ") for side in text.split(" ==> ")])
        assert index.setdefault(key_sets if len(key_sets) == 2 else key_sets[0], row) is row, "duplicate row"
    return index


def assert_measures(actual, expected):
    assert actual.keys() == expected.keys()
    for nodes, measures in expected.items():
        for name, value in measures.items():
            if name != "covering_rules":
                is_exact = value is None or name == "verdict"
                expected_value = value if is_exact else pytest.approx(float(value), rel=1e-9)
                assert actual[nodes][name] == expected_value, (nodes, name)


def assert_equals_oracle(itemsets, rules, reference):
    """Assert that indexed `itemsets` and `rules` equal those of `reference`, an Oracle."""
    assert_measures(itemsets, reference.find_itemsets())
    expected_rules = reference.find_rules()
    assert_measures(rules, expected_rules)
    assert len({row["rule_id"] for row in rules.values()}) == len(rules)
    assert_covering_rules(rules, expected_rules)


def assert_covering_rules(rules, expected_rules):
    """Assert that `covered_by_rule` is a valid covering rule, and that `covered_by` is its id."""
    ids_by_text = {row["rule"]: row["rule_id"] for row in rules.values()} | {None: None}
    for rule, row in rules.items():
        assert row["covering_rule"] in expected_rules[rule]["covering_rules"], rule
        assert ids_by_text.setdefault(row["covered_by_rule"], row["covered_by"]) == row["covered_by"]
    assert len(set(ids_by_text.values())) == len(ids_by_text)
