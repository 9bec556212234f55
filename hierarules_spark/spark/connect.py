"""Workarounds for Spark Connect, whose client sends a frame's whole plan with every request."""

import uuid
import weakref
from contextlib import suppress

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from hierarules_spark.spark.identifiers import quote_identifier


def is_connect(spark: SparkSession) -> bool:
    return ".connect." in type(spark).__module__


class _ViewName(str):
    """A name whose lifetime can be observed. The plan of every frame derived from the view references it."""

    owner: object


def truncate_plan(frame: DataFrame, owner: object = None) -> DataFrame:
    """Return `frame` as a temporary view under Spark Connect, and unchanged otherwise.

    The server keeps the plan, with its pickled functions and lookup tables, so they are sent only once.
    The view and `owner` live as long as any frame derived from the result.
    """
    spark = frame.sparkSession
    if not is_connect(spark):
        return frame
    name = create_view(frame)
    name.owner = owner
    return spark.table(name)


def drop_collations(frame: DataFrame) -> DataFrame:
    """Cast text columns to plain strings under Spark Connect, which gives them an explicit collation.

    Delta would store it in the table's schema, which only Spark could then read.
    """
    if not is_connect(frame.sparkSession):
        return frame
    casts = {
        name: F.col(quote_identifier(name)).cast(data_type)
        for name, data_type in frame.dtypes
        if data_type in ("string", "array<string>")
    }
    return frame.withColumns(casts) if casts else frame


def create_view(frame: DataFrame) -> _ViewName:
    """Register `frame` as a temporary view, which is dropped when the returned name is garbage collected."""
    plain_name = f"hierarules_{uuid.uuid4().hex}"
    frame.createTempView(plain_name)
    name = _ViewName(plain_name)
    weakref.finalize(name, _drop_view, frame.sparkSession, plain_name).atexit = False
    return name


def _drop_view(spark: SparkSession, name: str) -> None:
    with suppress(Exception):  # the session may have stopped
        spark.catalog.dropTempView(name)
