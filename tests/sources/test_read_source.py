"""`read_source`, and the options that name columns other than items."""

import json

import pandas as pd
import pytest

from hierarules_spark.api.inputs import open_transactions, read_source
from hierarules_spark.baskets.filters import apply_transaction_filter
from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.config.filters import TransactionFilter
from hierarules_spark.sources.options import TransactionSourceOptions
from tests.sources.reading import open_path


def collect_rows(frame):
    return sorted(map(tuple, frame.collect()), key=str)


def test_lines_need_no_column_names_and_keep_decimal_mark(spark, write_files):
    frame = read_source(
        spark, write_files("id;item;price\n1;tv;1.250\n1;-;0,5\n"), decimal=",", null_value="-"
    )
    assert collect_rows(frame) == [("1", "tv", "1.250"), ("1", None, "0,5")]
    expensive = apply_transaction_filter(frame, TransactionFilter(where="price > 100"))
    assert collect_rows(expensive.select("item")) == [("tv",)]


def test_items_of_basket_rows_are_in_named_column_or_in_items(spark, write_files):
    path = write_files('id,Goods\n1,"tea,jam"\n')
    frame = read_source(spark, path, layout="baskets", item="goods")
    assert [row.asDict() for row in frame.collect()] == [{"id": "1", "Goods": ["tea", "jam"]}]
    frame = read_source(spark, write_files("id,items,tea\n7,1,0\n"), layout="flags", basket="id")
    assert [row.asDict() for row in frame.collect()] == [{"id": "7", "items": ["items"]}]


def test_other_columns_are_not_items_and_errors_name_their_option(spark, write_files):
    path = str(write_files("buyer,store,week,tea,jam\nann,a,1,1,0\n"))
    options = TransactionSourceOptions.parse({"layout": "flags"})
    other_columns = {"customer": "Buyer", "adjust_for": ("store", "week"), "value": None}
    frame, _, item = open_transactions(spark, path, options, other_columns, "JAM = 0")
    assert frame.columns == ["buyer", "store", "week", "jam", item]
    assert collect_rows(frame) == [("ann", "a", "1", "0", ["tea"])]
    with pytest.raises(HierarulesError, match=r"^`value` names the column 'price'.*'tea'") as error_info:
        open_transactions(spark, path, options, {"value": "price"})
    assert "not_items" not in str(error_info.value)


def test_array_of_structs_has_row_per_line(spark, tmp_path):
    order = {"order": {"id": 1}, "lines": [{"name": "tea", "qty": 1}, {"name": "jam", "qty": -1}]}
    (tmp_path / "s.jsonl").write_text(json.dumps(order))
    frame = open_path(spark, tmp_path, basket="order.id", item="lines.name").frame
    assert collect_rows(frame.where("lines.qty > 0").select("`order.id`", "`lines.name`")) == [(1, "tea")]
    frame = read_source(spark, tmp_path, item="Lines.Name")
    assert collect_rows(frame.select("`Lines.Name`")) == [(["tea", "jam"],)]


def test_null_value_and_item_columns_apply_to_typed_columns(spark, tmp_path):
    pd.DataFrame({"id": [1, -1], "a": [12345678.0, -1], "b": [None, 7.0]}).to_parquet(tmp_path / "s.parquet")
    frame = read_source(spark, tmp_path, layout="baskets", basket="id", null_value=[-1, "-1.0"])
    assert collect_rows(frame) == [(1, ["12345678"]), (None, ["7"])]
