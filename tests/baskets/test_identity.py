"""A job on irregular spellings gives the result of the same job on canonical names."""

import random
from collections import Counter

import pyarrow as pa
import pytest

import hierarules_spark as hr

# The first spelling is canonical.
ITEMS = [
    ["7", "7.0", " 7.00"],
    ["caf\xe9", "cafe\u0301", "\ufeffcaf\xe9"],
    ["whole milk", "whole\xa0milk", "whole  milk\u200b"],
    ["NA"],
]
STORES = [["Z\xfcrich", "zu\u0308rich", "z\xfcrich "], ["North", "north"]]
SCHEMA = "receipt string, store string, item string"


@pytest.fixture(scope="module")
def baskets():
    rng = random.Random(0)
    return [(rng.choice(STORES), rng.sample(ITEMS, rng.randint(1, 3))) for _ in range(120)]


@pytest.fixture(scope="module")
def result(spark, baskets):
    rng = random.Random(1)
    rows = [
        (rng.choice([f"{key}", f"{key}.0", f"{key}\xa0"]), rng.choice(store), rng.choice(item))
        for key, (store, items) in enumerate(baskets)
        for item in items
    ]
    rows += [(marker, "North", "7") for marker in ("NULL", "NA", ".")]
    products = pa.table({"item": ["cafe\u0301", "whole\tmilk", "7.0"], "aisle": ["a\xa0b", "a b", "#N/A"]})
    with hr.mine(
        spark.createDataFrame(rows, SCHEMA),
        basket="receipt",
        item="item",
        segment="store",
        taxonomy=hr.Taxonomy.from_levels(products, item="item", levels="aisle"),
        ignore_case=True,
        min_count=1,
        min_confidence=0,
        min_lift=0,
        review=False,
    ) as mined:
        yield mined


def test_counts_equal_those_of_canonical_names(result, baskets):
    expected = Counter()
    for store, items in baskets:
        names = {item[0] for item in items}
        names |= {"a b"} if names & {"caf\xe9", "whole milk"} else set()
        expected.update((segment, name) for segment in (store[0], "") for name in names)
    assert {(row.segment, row.item): row["count"] for row in result.items.collect()} == expected
    assert (result.record.baskets, result.record.lines_skipped) == (len(baskets), 3)


def test_summary_notes_null_markers(result):
    notes = " ".join(result.record.notes)
    assert "'#N/A' for a category in 1 cell" in notes
    assert "Mined as items: 'NA'" in notes


def test_recommend_ignores_spelling(spark, result):
    rows = [("canonical", "Z\xfcrich", "caf\xe9"), ("canonical", "Z\xfcrich", "7")]
    rows += [("irregular", "ZU\u0308RICH", "cafe\u0301"), ("irregular", "ZU\u0308RICH", "7.0")]
    recommendations = {"canonical": set(), "irregular": set()}
    for row in result.recommend(spark.createDataFrame(rows, SCHEMA)).collect():
        recommendations[row.receipt].add((row.rank, row.item))
    assert recommendations["canonical"] == recommendations["irregular"] != set()
