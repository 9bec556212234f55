"""`compare` on stores with planted changes in associations and in sales."""

import numpy as np
import pytest

import hierarules_spark as hr

pytestmark = pytest.mark.slow

PRODUCTS = [(f"{name} {index}", name, "food") for name in ("pasta", "sauce", "peach") for index in range(3)]
PRODUCTS += [("cola a", "cola", "drink"), ("cola b", "cola", "drink")]
PRODUCTS += [(name, f"{name}s", f"{name} aisle") for name in ("tea", "honey", "chip", "dip")]
PRODUCTS += [(f"other {index}", f"others {index}", f"aisle {index}") for index in range(40)]
BASELINE = {"sauce": 0.5, "tea": 0.06, "peach": 0.03, "dip": 0.05, "cola": 0.0}
STORES = {
    "baseline": {},
    "same": {},
    "less sauce": {"sauce": 0.25},
    "double tea": {"tea": 0.12},
    "peach season": {"peach": 0.2},
    "dips with chips": {"dip": 0.5},
    "either cola": {"cola": 1.0},
}


def generate_baskets(rng, rates, basket_count=6000):
    def draw(probability):
        return rng.random(basket_count) < probability

    has_pasta, has_chip, has_honey, has_cola = draw(0.15), draw(0.1), draw(0.1), draw(0.15)
    masks = {
        "pasta": has_pasta,
        "sauce": draw(np.where(has_pasta, rates["sauce"], 0.12 - rates["sauce"] / 6)),
        "peach": draw(rates["peach"]),
        "honey": has_honey,
        "tea": draw(rates["tea"] * np.where(has_honey, 6, 1)),
        "chip": has_chip,
        "dip": draw(np.where(has_chip, rates["dip"], 0.1 - rates["dip"] / 9)),
        "cola a": has_cola,
        "cola b": draw(np.where(has_cola, 0.15 - 0.15 * rates["cola"], 0.15 + 0.026 * rates["cola"])),
    }
    for index in range(basket_count):
        items = [f"other {number}" for number in rng.choice(40, 8, replace=False)]
        for name, mask in masks.items():
            items += [f"{name} {rng.integers(3)}" if name in ("pasta", "sauce", "peach") else name] * int(
                mask[index]
            )
        yield index, items


@pytest.fixture(scope="module")
def transactions(spark):
    rng = np.random.default_rng(7)
    rows = [
        (store, *row) for store, rates in STORES.items() for row in generate_baskets(rng, BASELINE | rates)
    ]
    return spark.createDataFrame(rows, "store string, basket long, item array<string>").coalesce(2)


def mine_stores(transactions, **settings):
    table = transactions.sparkSession.createDataFrame(PRODUCTS, "item string, category string, aisle string")
    taxonomy = hr.Taxonomy.from_levels(table, item="item", levels=["category", "aisle"])
    columns = {"basket": "basket", "item": "item", "segment": "store"}
    return hr.mine(
        transactions,
        taxonomy=taxonomy,
        min_support=0.02,
        min_confidence=0.3,
        max_items=2,
        **columns,
        **settings,
    )


@pytest.fixture(scope="module")
def runs(spark, transactions):
    """The stores, and a run in which each of them has the baskets of the baseline."""
    names = spark.createDataFrame([(store,) for store in STORES], "store string")
    baseline = transactions.where("store = 'baseline'").drop("store").crossJoin(names)
    with mine_stores(transactions) as stores, mine_stores(baseline) as baselines:
        yield stores, baselines


def summarize_changes(frame):
    changes = {store: [] for store in STORES}
    for row in frame.collect():
        changes[row.segment].append((row.table, row.change, row.kind, {*row.antecedent, *row.consequent}))
    return changes


def test_each_planted_change_is_reported_once_with_its_cause(runs):
    stores, baselines = runs
    assert summarize_changes(stores.compare(baselines)) == {
        "baseline": [],
        "same": [],
        "less sauce": [("affinities", "weaker", "complement", {"pasta", "sauce"})],
        "double tea": [("items", "rising", None, {"tea"})],
        "peach season": [("items", "rising", None, {"peach"})],
        "dips with chips": [("affinities", "new", "complement", {"chip aisle", "dip aisle"})],
        "either cola": [("affinities", "new", "substitute", {"cola a", "cola b"})],
    }


def test_reversed_comparison_has_the_opposite_changes(runs):
    stores, baselines = runs
    changes = summarize_changes(baselines.compare(stores))
    assert {store: [row[1] for row in rows] for store, rows in changes.items() if rows} == {
        "less sauce": ["stronger"],
        "double tea": ["falling"],
        "peach season": ["falling"],
        "dips with chips": ["gone"],
        "either cola": ["gone"],
    }


def test_doubled_sales_change_rules_but_no_association(runs):
    rows = runs[0].compare(segment="double tea", other_segment="baseline", detailed=True).collect()
    assert ("honey ==> tea", "stronger", "confidence") in {
        (row.rule, row.change, row.measure) for row in rows
    }
    assert {row.cause for row in rows} == {"sales"}
