"""Arrow conversion and query plan helpers that work on every supported Spark version."""

import warnings
from typing import TYPE_CHECKING, TypeAlias, cast

import pyarrow as pa
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.spark.connect import is_connect, truncate_plan
from hierarules_spark.spark.local_tables import convert_local_table

if TYPE_CHECKING:
    import pandas as pd

Table: TypeAlias = "DataFrame | pd.DataFrame | pa.Table"

_HAS_ARROW_API = hasattr(DataFrame, "toArrow")  # since Spark 4
_MAX_BROADCAST_BYTES = 256 << 20
_MAX_CLOSURE_BYTES = 96 << 20  # a Spark Connect message has at most 128 MB
_MAX_RESENT_BYTES = 1 << 20


def to_arrow(frame: DataFrame) -> pa.Table:
    """Collect `frame`, which must fit in the driver's memory."""
    if _HAS_ARROW_API:
        return frame.toArrow()
    with warnings.catch_warnings(action="ignore"):  # PySpark emits each error as a warning before raising it
        return pa.Table.from_pandas(frame.toPandas(), to_arrow_schema(frame.schema), preserve_index=False)


def from_arrow(spark: SparkSession, table: pa.Table) -> DataFrame:
    """Return `table`, whose types must be Spark's, as a DataFrame."""
    table = table if len(table) else table.schema.empty_table()  # Spark rejects a table without chunks
    schema = from_arrow_schema(table.schema, prefer_timestamp_ntz=True)
    # `createDataFrame` embeds the rows in the query plan, where every planning step traverses them. Only a
    # classic session avoids that, above 48 MB.
    if _HAS_ARROW_API and (len(table) <= 1000 or (table.nbytes > 48 << 20 and not is_connect(spark))):
        return spark.createDataFrame(table, schema)
    compressed = _compress_table(table)
    if _HAS_ARROW_API and compressed.size > _MAX_CLOSURE_BYTES:
        return spark.createDataFrame(table, schema)  # uploaded in chunks
    # The function reads its input, one batch. Spark replaces a worker that does not, which costs seconds.
    frame = spark.range(0, 1, 1, numPartitions=1).mapInArrow(
        lambda batches: (batch for _ in batches for batch in pa.ipc.open_stream(compressed)), schema
    )
    return truncate_plan(frame) if compressed.size > _MAX_RESENT_BYTES else frame


def _compress_table(table: pa.Table) -> pa.Buffer:
    stream, options = pa.BufferOutputStream(), pa.ipc.IpcWriteOptions(compression="zstd")
    with pa.ipc.new_stream(stream, table.schema, options=options) as writer:
        writer.write_table(table, max_chunksize=10_000)
    return stream.getvalue()


def to_spark_frame(table: Table, spark: SparkSession | None = None, *, name: str = "lines") -> DataFrame:
    """Return `table` as a DataFrame of `spark` or the active session. Errors call it `name`."""
    if hasattr(type(table), "sparkSession"):  # on Spark 3.5, Connect's class is not a subclass of DataFrame
        return cast(DataFrame, table)
    arrow_table = convert_local_table(table, name)
    spark = spark or SparkSession.getActiveSession()
    if spark is None:
        raise HierarulesError(
            f"There is no Spark session to convert {name} in. Call hr.create_session() first."
        )
    return from_arrow(spark, arrow_table)


def broadcast_if_small(table: DataFrame, max_row_count: int) -> DataFrame:
    """Add a broadcast or merge join hint to `table`, which has up to `max_row_count` rows of numbers.

    Spark has no size statistics for the output of a Python function.
    """
    estimated_bytes = max_row_count * 8 * (len(table.columns) + 4)
    return table.hint("broadcast" if estimated_bytes <= _MAX_BROADCAST_BYTES else "merge")


def add_codegen_barrier(frame: DataFrame) -> DataFrame:
    """End the whole-stage code generation of `frame`, without changing its rows or partitions.

    A fused method can exceed 8,000 bytes of bytecode, which the JVM interprets, four times as slowly.
    """
    return frame.coalesce(100_000)


def replace_columns(frame: DataFrame, columns: dict[str, Column]) -> DataFrame:
    """Return `frame.withColumns(columns)`, which under Spark Connect fails for an empty `columns`."""
    return frame.withColumns(columns) if columns else frame


def extend_schema(frame: DataFrame, added_columns: str) -> str:
    """Return the DDL schema of `frame` followed by the DDL `added_columns`. Column names are not quoted."""
    return ", ".join([*(f"{name} {data_type}" for name, data_type in frame.dtypes), added_columns])
