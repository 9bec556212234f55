"""The layouts of transactions: a row per item, a row per basket, or a column per item."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import types as T

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.common.formatting import format_truncated_list
from hierarules_spark.sources.basket_rows import BasketRowReader, find_named_column
from hierarules_spark.sources.csv_header import fold_name
from hierarules_spark.sources.delimited import DelimitedText
from hierarules_spark.sources.nested import select_nested_fields
from hierarules_spark.sources.options import TransactionSourceOptions
from hierarules_spark.sources.source import open_source
from hierarules_spark.sources.totals import mask_total_rows
from hierarules_spark.spark.columns import find_column, get_column
from hierarules_spark.spark.errors import translate_errors


class Transactions(NamedTuple):
    """The arguments of `mine`. If `basket` is empty, `item` is an array column and each row is a basket."""

    frame: DataFrame
    basket: list[str]
    item: str


def read_transactions(
    spark: SparkSession,
    location: str,
    options: TransactionSourceOptions,
    other_columns: Mapping[str, Sequence[str]] | None,
    where: str | None,
) -> Transactions:
    """Read transactions in any layout. Run actions on them within `translate_errors()`.

    `other_columns` maps the name of each further option to the columns that it names, which are not items.
    It is None if the use of the columns is not known yet; `lines` then needs no `basket` and `item`.
    """
    named_columns = {"basket": options.basket, "not_items": options.not_items, **(other_columns or {})}
    names = [*filter(None, [options.item]), *(name for group in named_columns.values() for name in group)]
    source = options.build_source(location, names)
    if options.layout != "lines" and not options.item:  # an item can be absent from the first Parquet file
        source = replace(source, options={"mergeSchema": "true", **source.options})
    elif other_columns is not None:
        used_text = fold_name(" ".join([*names, where or ""]))
        source = replace(source, is_used=lambda name: fold_name(name) in used_text)
    with translate_errors(f"read {location}"):
        rows = open_source(spark, source)
        if not isinstance(rows, DelimitedText):
            rows = select_nested_fields(
                rows, names, explode=options.item if options.basket and options.layout == "lines" else None
            )
        if options.layout != "lines":
            frame, item = BasketRowReader(
                options, named_columns, where or "", source.get_null_values()
            ).read_rows(rows)
            return Transactions(
                frame, [find_column(frame, name, setting="basket").name for name in options.basket], item
            )
        is_text = isinstance(rows, DelimitedText)
        frame = rows.read_table(header=source.header) if isinstance(rows, DelimitedText) else rows
    return _resolve_lines(frame, options, is_text=is_text, is_complete=other_columns is not None)


def _resolve_lines(
    frame: DataFrame, options: TransactionSourceOptions, *, is_text: bool, is_complete: bool
) -> Transactions:
    keys = [find_named_column(frame, name, "basket", is_text=is_text) for name in options.basket]
    item = find_named_column(frame, options.item, "item", is_text=is_text) if options.item else None
    if is_complete and (item is None or not (keys or isinstance(item.dataType, T.ArrayType))):
        raise HierarulesError(
            "Name the columns with `basket` and `item`; the source has "
            f"{format_truncated_list(frame.columns, 20)}. If each row is a basket, use `layout=baskets` or "
            "`layout=flags`."
        )
    if item and is_text:
        items = mask_total_rows(get_column(item), list(map(get_column, keys)))
        frame = frame.withColumn(item.name, items.alias(item.name, metadata=item.metadata))
    return Transactions(frame, [key.name for key in keys], item.name if item else "")
