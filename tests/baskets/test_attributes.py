"""The attributes that are encoded with the items, and the statistics of reading."""

from contextlib import closing
from datetime import date

import pytest
from pyspark.sql import functions as F

from hierarules_spark.baskets.chunks import ANONYMOUS, VALUE_SCALE, read_chunks
from hierarules_spark.baskets.reading import read_baskets
from hierarules_spark.baskets.transactions import count_filtered_lines
from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.config.settings import Settings
from hierarules_spark.spark.errors import translate_errors
from hierarules_spark.spark.frames import to_arrow
from hierarules_spark.spark.materializer import Materializer

ROWS = [
    ("1", "tea", "Ann", "0.1", "north", date(2026, 1, 1), 1),
    ("1", "tea", " ", "0.2", "north", date(2026, 1, 2), 2),
    ("2", "tea", "ann ", "", "north", date(2026, 1, 2), 2),
    ("2", "jam", "ANN", "-1.5", None, date(2026, 1, 2), 2),
    ("3", "jam", None, "7", "north", date(2026, 1, 9), 2),
]


@pytest.fixture(scope="module")
def source(spark):
    schema = "id string, sku string, buyer string, price string, store string, day date, batch int"
    return spark.createDataFrame(ROWS, schema).withMetadata("batch", {"hierarules.partition": True})


def read_source(source, **settings):
    settings = Settings(**{"basket": "id", "item": "sku"} | settings)
    with closing(Materializer(source.sparkSession)) as materializer, translate_errors():
        baskets = read_baskets(source, None, settings, materializer)
        return baskets, list(read_chunks(iter(to_arrow(baskets.chunks).to_batches())))


def test_attributes_are_encoded_and_spanning_keys_are_noted(source):
    baskets, chunks = read_source(source, customer="buyer", value="price", segment="store", ignore_case=True)
    labels = baskets.nodes.label.to_pylist()
    encoded = {  # each basket has one node
        (labels[node], value / VALUE_SCALE): customer
        for chunk in chunks
        for node, value, customer in zip(chunk.nodes.values, chunk.values, chunk.customer, strict=True)
    }
    assert encoded.pop(("jam", 7)) == ANONYMOUS
    assert encoded.keys() == {("tea", 0.3), ("tea", 0), ("jam", -1.5)}
    assert len(set(encoded.values()) - {ANONYMOUS}) == len(set(encoded.values())) == 1
    assert [note.partition(":")[0] for note in baskets.notes] == [
        "1 basket with rows in several days of 'day'",
        "1 basket with rows in several partitions of 'batch'",
        "1 basket key with rows in several segments",
    ]
    assert baskets.blank_segment == "(blank)"
    assert baskets.counts.days.tolist() == [date(2026, 1, day) for day in (1, 2, 9)]


def test_complete_key_has_no_notes(source):
    baskets, _ = read_source(source, basket=["id", "day"])
    assert (baskets.notes, baskets.blank_segment) == ([], None)


@pytest.mark.parametrize(
    ("settings", "expected_message"),
    [
        ({"customer": "buyer"}, "^The basket '2' has several values of the `customer` column 'buyer'"),
        (
            {"adjust_for": ["store", "day"]},
            "^The basket '1' has several values of the `adjust_for` column 'day'",
        ),
        ({"value": "store"}, "^`value` cannot read 'north'"),
        ({"value": "infinite"}, "^`value` 'infinite' contains 'Infinity'"),
        ({"value": "price", "item": "skus"}, "requires a row per item"),
        ({"customer": "byuer", "review": False}, "Did you mean 'buyer'"),
        ({"customer": "skus"}, "Name a scalar column"),
    ],
)
def test_invalid_attribute_is_rejected(source, settings, expected_message):
    source = source.withColumns({"skus": F.array("sku"), "infinite": F.lit(float("inf"))})
    with pytest.raises(HierarulesError, match=expected_message):
        read_source(source, **settings)


@pytest.mark.parametrize(
    ("filters", "passing_count", "expected"),
    [
        ({}, 5, {}),
        ({"where": "sku = 'tea'"}, 3, {"where": 2}),
        ({"since": "2026-01-02"}, 4, {"date_range": 1}),
        ({"since": "2026-01-02", "where": "sku = 'jam'"}, 2, {"date_range": 1, "where": 2}),
    ],
)
def test_filtered_lines_are_counted_per_filter(source, filters, passing_count, expected):
    settings = Settings(basket="id", item="sku", date_column="day", **filters)
    assert count_filtered_lines(source, settings, passing_count) == expected
