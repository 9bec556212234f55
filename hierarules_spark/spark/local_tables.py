"""Converting a user's pandas DataFrame or Arrow table to the Arrow types that every Spark version accepts."""

from collections import Counter
from contextlib import suppress
from typing import Any

import pandas as pd
import pyarrow as pa

from hierarules_spark.common.errors import HierarulesError

_SPARK_TYPES = {
    "uint8": pa.int16(),
    "uint16": pa.int32(),
    "uint32": pa.int64(),
    "uint64": pa.decimal128(20),
    "halffloat": pa.float32(),
    "date64": pa.date32(),
    "duration": pa.duration("us"),
    **dict.fromkeys(["null", "large_string", "string_view", "time32", "time64"], pa.string()),
    **dict.fromkeys(["large_binary", "binary_view", "fixed_size_binary"], pa.binary()),
}


def convert_local_table(table: object, name: str) -> pa.Table:
    """Return `table` with Spark's types. A named index becomes a column. Errors call the table `name`."""
    if isinstance(table, pd.DataFrame):
        index_names = [level for level in table.index.names if level is not None and level not in table]
        frame = table.reset_index(index_names) if index_names else table
        columns = [(str(label), _convert_series(series)) for label, series in frame.items()]
    elif isinstance(table, pa.Table | pa.RecordBatch):
        columns = list(zip(table.schema.names, table.columns, strict=True))
    else:
        raise HierarulesError(
            f"{name} must be a Spark DataFrame, a pandas DataFrame or an Arrow table; got "
            f"{type(table).__name__}. To read a file, call hr.read_source(spark, path)."
        )
    for label, count in Counter(label for label, _ in columns).items():
        if count > 1:
            raise HierarulesError(f"{name} has {count} columns named {label!r}. Rename all but one of them.")
    return pa.table({label: _cast_column(column) for label, column in columns})


def _convert_series(series: pd.Series) -> pa.Array | pa.ChunkedArray:
    """Return `series` with nulls for NaN. Values that share no Arrow type become strings."""
    if isinstance(series.dtype, pd.SparseDtype):
        series = series.sparse.to_dense()
    with suppress(pa.ArrowException, OverflowError, TypeError):
        column = pa.array(series, from_pandas=True)
        if not isinstance(getattr(column.type, "value_type", column.type), pa.BaseExtensionType):
            return column
    values = list(map(_format_value, series))
    if any(isinstance(value, list) for value in values):
        values = [[value] if isinstance(value, str) else value for value in values]
    return pa.array(values)


def _format_value(value: Any) -> str | list[str | None] | None:
    if pd.api.types.is_list_like(value):
        return [None if pd.isna(element) is True else str(element) for element in value]
    return None if pd.isna(value) else str(value)


def _cast_column(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    return column.cast(_get_spark_type(column.type), safe=False)  # unsafe only in truncating nanoseconds


def _get_spark_type(data_type: pa.DataType) -> pa.DataType:
    if pa.types.is_dictionary(data_type):
        return _get_spark_type(data_type.value_type)
    if isinstance(data_type, pa.BaseExtensionType):
        return _get_spark_type(data_type.storage_type)
    if pa.types.is_timestamp(data_type):
        return pa.timestamp("us", "UTC" if data_type.tz else None)
    if pa.types.is_struct(data_type):
        return pa.struct({field.name: _get_spark_type(field.type) for field in data_type})
    if hasattr(data_type, "value_type") and not pa.types.is_map(data_type):
        return pa.list_(_get_spark_type(data_type.value_type))
    return _SPARK_TYPES.get(str(data_type).partition("[")[0], data_type)
