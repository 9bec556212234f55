"""Normalized transactions for mining, and the first pass over them, which lists their items and segments."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import reduce
from operator import and_

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from hierarules_spark.baskets.filters import apply_date_range, apply_transaction_filter
from hierarules_spark.baskets.input_columns import InputColumns, normalize_code
from hierarules_spark.config.settings import Settings
from hierarules_spark.spark.columns import get_column, get_string_column
from hierarules_spark.spark.frames import to_arrow
from hierarules_spark.taxonomy.names import normalize_names

_BLANK_SEGMENT_NAME = "(blank)"


@dataclass(frozen=True)
class ItemCounts:
    """Parallel arrays with an element per distinct item value, over the rows that have an item and a key."""

    values: pa.Array  # as in the `item` column
    codes: pa.Array  # `values` as normalized strings
    names: pa.Array  # the most frequent non-blank `item_name`, or null
    row_counts: np.ndarray
    skipped_row_count: int  # rows with a blank item or key part


def select_transactions(
    source: DataFrame, settings: Settings, extra_columns: Mapping[str, Column] | None = None
) -> DataFrame:
    """Return the rows of `source` that pass the filters of `settings`, with a row per item.

    The columns are `key_0`, `key_1`, … (null if blank), `has_key`, `name` if `item_name` is set, `segment`
    (the empty string if blank) if `segment` is set, `extra_columns` and `item`.
    """
    source = apply_transaction_filter(source, settings)
    inputs = InputColumns.resolve(
        source, basket=settings.basket, item=settings.item, segment=settings.segment
    )
    row_key = {"key_0": F.monotonically_increasing_id()}
    columns = inputs.normalize_keys(ignore_case=settings.ignore_case) or row_key
    # In the same projection, Spark reduces this to a cheap test. A later filter would normalize keys twice.
    columns["has_key"] = reduce(and_, [key.isNotNull() for key in columns.values()])
    columns |= extra_columns or {}
    if settings.item_name:
        columns["name"] = get_string_column(source, settings.item_name, setting="item_name")
    if settings.segment:
        columns["segment"] = inputs.normalize_segment()
    transactions = source.select(
        *(column.alias(name) for name, column in columns.items()), get_column(inputs.item).alias("item")
    )
    if inputs.has_item_array:
        transactions = transactions.select(*columns, F.explode_outer("item").alias("item"))
    if isinstance(inputs.item_type, T.IntegralType) or inputs.item_type == T.StringType():
        return transactions  # `count_items` normalizes these, once per distinct value
    return transactions.withColumn("item", inputs.normalize_item(F.col("item")))


def count_filtered_lines(source: DataFrame, settings: Settings, passing_count: int) -> dict[str, int]:
    """Return how many rows the date range removes, and how many of the others `where` removes.

    `passing_count` rows pass both. Counting apart from the first pass lets each filter prune partitions.
    """
    has_date_range = bool(settings.since or settings.until)
    if not (has_date_range or settings.where):
        return {}
    unfiltered = settings.with_values(where=None, date_column=None)
    total_count = select_transactions(source, unfiltered).count()
    in_range_count = passing_count if has_date_range else total_count
    if has_date_range and settings.where:
        in_range_count = select_transactions(apply_date_range(source, settings), unfiltered).count()
    removed = {"date_range": total_count - in_range_count} if has_date_range else {}
    return removed | ({"where": in_range_count - passing_count} if settings.where else {})


def get_key_columns(transactions: DataFrame) -> list[str]:
    return [name for name in transactions.columns if name.startswith("key_")]


def has_key(transactions: DataFrame) -> Column:
    """Return the condition that no part of a row's key is blank."""
    return F.expr(" AND ".join(f"{name} IS NOT NULL" for name in get_key_columns(transactions)))


def count_items(transactions: DataFrame) -> ItemCounts:
    """Count the rows of each item in the output of `select_transactions`."""
    code = normalize_code(transactions.schema["item"])
    table = to_arrow(_aggregate_by_item(transactions).withColumn("code", code))
    is_usable = np.asarray(table["code"].is_valid()) & (table["keyed_row_count"].to_numpy() > 0)
    # Sorted, so that node ids do not depend on Spark's row order.
    items = table.filter(is_usable).sort_by("item")
    row_counts = items["keyed_row_count"].to_numpy()
    return ItemCounts(
        values=items["item"].combine_chunks(),
        codes=normalize_names(items["code"]),
        names=normalize_names(items["name"]),
        row_counts=row_counts,
        skipped_row_count=int(table["row_count"].to_numpy().sum() - row_counts.sum()),
    )


def _aggregate_by_item(transactions: DataFrame) -> DataFrame:
    """Return the columns `item`, `keyed_row_count`, `row_count` and `name`."""
    counts = [F.count_if("has_key").alias("keyed_row_count"), F.count("*").alias("row_count")]
    if "name" not in transactions.columns:
        return transactions.groupBy("item").agg(*counts).withColumn("name", F.lit(None).cast("string"))
    counts_by_name = transactions.groupBy("item", "name").agg(*counts)
    return counts_by_name.groupBy("item").agg(
        F.sum("keyed_row_count").alias("keyed_row_count"),
        F.sum("row_count").alias("row_count"),
        F.max_by("name", F.struct(F.col("name").isNotNull(), "row_count", "name")).alias("name"),
    )


def list_segments(transactions: DataFrame) -> list[str]:
    """Return the sorted segment values. The empty string represents blank values, or no `segment` column."""
    if "segment" not in transactions.columns:
        return [""]
    return sorted(to_arrow(transactions.select("segment").distinct())["segment"].to_pylist())


def get_blank_segment_name(segments: Collection[str]) -> str:
    """Return the first of `(blank)`, `((blank))`, … that is not among the observed values `segments`.

    The blank segment needs a name because the empty string means "no segments" in a run's tables.
    """
    name = _BLANK_SEGMENT_NAME
    while name in segments:
        name = f"({name})"
    return name


def infer_blank_segment_name(run_segments: Collection[str]) -> str:
    """Return the name that `get_blank_segment_name` chose for a run that stores the names `run_segments`.

    A run does not record whether it had blank rows. This assumes that it did if `(blank)` is stored, so the
    result is the last stored name of the unbroken sequence `(blank)`, `((blank))`, …
    """
    unused_name = get_blank_segment_name(run_segments)
    return unused_name if unused_name == _BLANK_SEGMENT_NAME else unused_name[1:-1]
