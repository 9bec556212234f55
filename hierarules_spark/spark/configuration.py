"""Changing a default of the caller's session for the duration of one operation."""

from collections.abc import Iterator
from contextlib import contextmanager

from pyspark.sql import SparkSession

from hierarules_spark.spark.connect import is_connect


@contextmanager
def override_default(spark: SparkSession, key: str, value: str) -> Iterator[None]:
    """Set `key` to `value` and unset it on exit, unless the caller has set it or uses Spark Connect.

    Other threads see the value meanwhile, so `key` must not affect results. A clone of the session would be
    private, but it starts its own Python workers.
    """
    if is_connect(spark) or spark.conf.get(key, None) is not None:
        yield
        return
    spark.conf.set(key, value)
    try:
        yield
    finally:
        spark.conf.unset(key)
