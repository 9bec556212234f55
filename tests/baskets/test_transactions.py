"""Column validation, item counts and the name of the blank segment."""

import pytest

from hierarules_spark.baskets.input_columns import InputColumns
from hierarules_spark.baskets.transactions import (
    count_items,
    get_blank_segment_name,
    infer_blank_segment_name,
    list_segments,
    select_transactions,
)
from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.config.settings import Settings


@pytest.mark.parametrize(
    ("overrides", "expected_message"),
    [
        ({"basket": []}, "`basket` is missing"),
        ({"basket": ["id", "SKU"]}, "both name the column 'sku'"),
        ({"basket": ["tags"]}, "`basket` names the column 'tags' of type array<string>"),
        ({"segment": "tags"}, "`segment` names the column 'tags' of type array<string>"),
        ({"item": "matrix"}, "`item` names the column 'matrix' of type array<array<int>>"),
    ],
)
def test_unusable_columns_are_rejected(spark, overrides, expected_message):
    source = spark.createDataFrame([], "id int, sku string, tags array<string>, matrix array<array<int>>")
    with pytest.raises(HierarulesError, match=expected_message):
        InputColumns.resolve(source, **{"basket": ["id"], "item": "sku", "segment": None} | overrides)


def test_first_pass_skips_blank_rows_and_picks_most_frequent_name(spark):
    rows = [("a", 7.0, "Tea", " north"), ("b", 7.0, "Tea", None), ("c", 7.0, "Teas", "north")]
    rows += [("a", 8.5, None, "north"), (" ", 9.0, "Milk", "north"), ("a", None, "Cake", "north")]
    source = spark.createDataFrame(rows, "id string, sku double, label string, store string")
    settings = Settings(basket="id", item="sku", item_name="label", segment="store")
    transactions = select_transactions(source, settings)
    counts = count_items(transactions)
    assert counts.codes.to_pylist() == ["7", "8.5"]
    assert counts.names.to_pylist() == ["Tea", None]
    assert (counts.row_counts.tolist(), counts.skipped_row_count) == ([3, 1], 2)
    assert list_segments(transactions) == ["", "north"]


@pytest.mark.parametrize(
    ("segments", "expected"),
    [
        (["", "north"], "(blank)"),
        (["north"], "(blank)"),
        (["", "(blank)"], "((blank))"),
        (["", "(blank)", "((blank))"], "(((blank)))"),
        (["((blank))"], "(blank)"),
        (["", "(((blank)))"], "(blank)"),
    ],
)
def test_blank_segment_name_is_unused_and_recoverable_from_run(segments, expected):
    assert get_blank_segment_name(segments) == expected
    assert infer_blank_segment_name([segment or expected for segment in segments]) == expected


def test_ambiguous_run_is_assumed_to_have_blank_rows():
    # A run on only blank rows and a run on only the literal value "(blank)" store the same name.
    assert infer_blank_segment_name(["(blank)"]) == "(blank)"
