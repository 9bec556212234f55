"""Rows with their values in one string, which keeps the plan small for a table of a thousand columns."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.common.formatting import format_truncated_list
from hierarules_spark.sources.item_lists import parse_item_list, reject_stray_quote
from hierarules_spark.sources.null_values import remove_missing_items
from hierarules_spark.sources.patterns import UNIT_SEPARATOR, split_elements, split_string
from hierarules_spark.spark.errors import build_error_column
from hierarules_spark.spark.identifiers import quote_identifier

CELLS_COLUMN = "_hierarules_cells"
_LIST_NAMES = {"items", "products", "articles", "goods", "skus"}
_LIST_START_PATTERN = r"""^\s*(?:[\[{(]\s*['"]|c\("|\{[^}]*\}?$|\[[^\]]*$|\[[\d\s,]+\]$)"""
_BLANK_NAME_STEMS = {"_c", "unnamed: ", "..."}  # as Spark, pandas and R name a column without a header


@dataclass(frozen=True)
class Cells:
    """`frame` has ordinary columns, and in `CELLS_COLUMN` the values of `names`, joined by `separator`."""

    frame: DataFrame
    names: list[str]  # a row can have fewer values
    separator: str
    read_value: Callable[[Column], Column]  # decodes one of the values
    has_header: bool = True
    has_lists: bool = False  # whether a cell contains a whole basket
    delimiter: str | None = None  # of the text that the cells were split from


def pack_columns(frame: DataFrame, fields: list[T.StructField]) -> Cells:
    """Add the scalar `fields` of `frame` to it as cells."""

    def cast_to_string(field: T.StructField) -> str:
        name = quote_identifier(field.name)
        if not isinstance(field.dataType, T.FloatType | T.DoubleType):
            return f"string({name})"
        # Spark would print the code 12345678 as 1.2345678E7.
        is_integer = f"abs({name}) < 1e18 AND {name} = rint({name})"
        return f"IF({is_integer}, string(bigint({name})), nullif(string({name}), 'NaN'))"

    # SQL, because building a Column for each of a thousand fields takes seconds.
    values = F.expr(f"array({', '.join(map(cast_to_string, fields))})")
    frame = frame.withColumn(CELLS_COLUMN, F.array_join(values, UNIT_SEPARATOR, ""))
    return Cells(frame, [field.name for field in fields], UNIT_SEPARATOR, lambda value: value)


def parse_item_cells(
    cells: Cells, item_indices: list[int], separator: str | None, null_values: tuple[str, ...]
) -> Column:
    """Return an array of the items in the cells at `item_indices`."""
    _validate_item_names([cells.names[index] for index in item_indices])
    values = split_string(F.col(CELLS_COLUMN), cells.separator)
    if other_indices := set(range(len(cells.names))) - set(item_indices):
        values = F.filter(values, lambda _, index: ~index.isin(*other_indices))
    has_lists = cells.has_lists or len(item_indices) == 1

    def read_cell(raw_value: Column) -> Column:
        value = F.trim(cells.read_value(reject_stray_quote(raw_value, cells.delimiter)))
        return parse_item_list(value, separator, null_values) if has_lists else _reject_list(raw_value, value)

    values = F.array_compact(F.transform(values, read_cell))
    if has_lists:
        return F.flatten(values)
    if separator and (cells.has_header or separator != cells.delimiter):
        values = split_elements(values, separator)
    return remove_missing_items(values, null_values)


def _reject_list(raw_value: Column, value: Column) -> Column:
    """Return `value`, or fail the job if its cell starts a list where one item is expected."""
    error = build_error_column(
        "The value ",
        value,
        " starts a list, but its row has other items. Quote the list, and name its column with `item`.",
    )
    return F.when(raw_value.rlike(_LIST_START_PATTERN), error).otherwise(value)


def _validate_item_names(names: list[str]) -> None:
    """Raise if only some of `names` appear to have items: a plural, or those numbered `Item 1`, `Item 2`."""
    stems = [re.sub(r"\d+$", "", name.lower()) for name in names]
    if _LIST_NAMES & set(map(str.lower, names)) and len(set(stems) - _BLANK_NAME_STEMS) > 1:
        raise HierarulesError(
            f"Only one of the columns {format_truncated_list(names, 20)} appears to have items. "
            "Name it with `item`, or the others with `not_items`."
        )
    ((stem, count),) = Counter(stems).most_common(1)
    other_names = [
        name
        for name, other_stem in zip(names, stems, strict=True)
        if other_stem not in _BLANK_NAME_STEMS and other_stem.strip(" ._") != stem.strip(" ._")
    ]
    if other_names and count > 1 and stem not in _BLANK_NAME_STEMS:
        raise HierarulesError(
            f"The columns {format_truncated_list(other_names)} are not numbered like "
            f"{names[stems.index(stem)]!r}. Name them in `basket` or `not_items`, or rename them if they "
            "contain items."
        )
