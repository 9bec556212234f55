"""Collecting the columns of a Spark, pandas or Arrow table as normalized strings."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.common.names import ROW_INDEX_NAMES
from hierarules_spark.spark.codes import KEEP_MARKERS_METADATA, reject_stray_quote
from hierarules_spark.spark.columns import NESTED_TYPES, normalize_to_string
from hierarules_spark.spark.errors import translate_errors
from hierarules_spark.spark.frames import Table, to_arrow
from hierarules_spark.spark.local_tables import convert_local_table
from hierarules_spark.taxonomy.names import normalize_names

MAX_ROWS = 10_000_000


class InputTable:
    """A table of a taxonomy. Columns are addressed by index, since their names may repeat."""

    def __init__(self, table: Table) -> None:
        is_spark = hasattr(type(table), "sparkSession")
        self._table: Any = table if is_spark else convert_local_table(table, "A taxonomy table")
        self.names: list[str] = self._table.schema.names
        # Whether NULL_MARKERS are ordinary names.
        self.keeps_markers = is_spark and any(
            field.metadata.get(KEEP_MARKERS_METADATA) for field in self._table.schema
        )

    @property
    def data_indices(self) -> list[int]:
        """The columns other than a saved row index. In a file without a header, `_c0` is data."""
        row_index_names = ROW_INDEX_NAMES if len(self.names) > 2 and self.names[1] != "_c1" else ()
        return [index for index, name in enumerate(self.names) if name not in row_index_names]

    def collect(self, indices: Sequence[int]) -> list[pa.Array]:
        """Return the columns `indices` as normalized names, with null for a blank."""
        is_local = isinstance(self._table, pa.Table)
        arrays = (self._table.select(indices) if is_local else _collect_frame(self._table, indices)).columns
        for index, array in zip(indices, arrays, strict=True):
            if pa.types.is_nested(array.type):
                raise HierarulesError(
                    f"The taxonomy column {self.names[index]!r} is of type {array.type}. Name a scalar one."
                )
        return [normalize_names(_format_numbers(array)) for array in arrays]


def _collect_frame(frame: DataFrame, indices: Sequence[int]) -> pa.Table:
    positional = frame.toDF(*map(str, range(len(frame.columns))))
    columns = (_format_column(F.col(str(index)), frame.schema[index]) for index in indices)
    selected = positional.select(*(column.alias(f"column_{index}") for index, column in enumerate(columns)))
    with translate_errors():
        # Counted first, so that transactions passed by mistake are not collected to the driver.
        if selected.limit(MAX_ROWS + 1).count() > MAX_ROWS:
            selected = selected.distinct()
            if selected.count() > MAX_ROWS:
                raise HierarulesError(
                    f"The taxonomy has more than {MAX_ROWS:,} distinct rows. "
                    "Filter it to the items that occur in the transactions."
                )
        return to_arrow(selected)


def _format_column(value: Column, field: T.StructField) -> Column:
    """Return a scalar column as strings. Text is normalized later, and nested types are rejected."""
    if isinstance(field.dataType, (T.StringType, *NESTED_TYPES)):
        return reject_stray_quote(value, value, field)
    return normalize_to_string(value, field.dataType)


def _format_numbers(array: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return `array` in a type that Arrow casts to the strings of `normalize_to_string`."""
    if pa.types.is_decimal(array.type) and array.type.scale:
        return pc.replace_substring_regex(array.cast(pa.string()), r"\.?0+$", "")
    if pa.types.is_floating(array.type):  # Arrow's cast would write a barcode with an exponent
        integers = array.cast(pa.int64(), safe=False)
        is_integer = pc.equal(array, integers.cast(array.type, safe=False))
        strings = pc.if_else(is_integer, integers.cast(pa.string()), array.cast(pa.string()))
        return pc.if_else(pc.is_nan(array), None, strings)
    return array
