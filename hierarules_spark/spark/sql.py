"""Running SQL over DataFrames, and streaming a DataFrame to the driver as Arrow batches."""

import inspect
import re
from collections.abc import Iterator, Mapping
from itertools import chain

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import to_arrow_schema

from hierarules_spark.spark.connect import create_view, truncate_plan


def run_sql(spark: SparkSession, sql: str, frames: Mapping[str, DataFrame]) -> DataFrame:
    """Return the lazy result of the query `sql`, which refers to `frames` by their keys."""
    if not frames:
        return spark.sql(sql)
    definitions = ", ".join(f"{name} AS (SELECT * FROM {{{name}}})" for name in frames)
    body = re.sub(r"^\s*WITH\b", ",", sql.replace("{", "{{").replace("}", "}}"), flags=re.IGNORECASE)
    template = f"WITH {definitions} {body}"
    # Dropping a view uncaches any frame that has the same plan, so the filter makes the plans differ.
    arguments = {name: frame.where("TRUE") for name, frame in frames.items()}
    # Under Spark Connect the result refers to views by name, without keeping them alive.
    if "kwargs" in inspect.signature(spark.sql).parameters:
        return truncate_plan(spark.sql(template, args=None, **arguments), owner=frames)
    view_names = {name: create_view(frame) for name, frame in arguments.items()}  # Spark Connect 3.5
    return truncate_plan(spark.sql(template.format(**view_names)), owner=frames)


def stream_batches(frame: DataFrame) -> pa.RecordBatchReader:
    """Return the rows of `frame` in order. The driver buffers one partition at a time."""
    schema = to_arrow_schema(frame.schema)

    def serialize_batches(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            sink = pa.BufferOutputStream()
            with pa.ipc.new_stream(sink, batch.schema) as writer:
                writer.write_batch(batch)
            yield pa.record_batch([[sink.getvalue().to_pybytes()]], ["stream"])

    rows = frame.mapInArrow(serialize_batches, "stream binary").toLocalIterator()
    tables = (pa.ipc.open_stream(pa.py_buffer(row.stream)).read_all().cast(schema) for row in rows)
    return pa.RecordBatchReader.from_batches(schema, chain.from_iterable(map(pa.Table.to_batches, tables)))
