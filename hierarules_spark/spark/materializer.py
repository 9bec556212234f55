"""Materializing intermediate data, in Spark's cache or in scratch Delta tables."""

import re
import uuid
import weakref
from collections.abc import Callable
from contextlib import suppress

from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession

from hierarules_spark.spark.configuration import override_default
from hierarules_spark.spark.connect import truncate_plan
from hierarules_spark.spark.identifiers import parse_schema_name

_CACHE_FORBIDDEN_PATTERN = re.compile("NOT_SUPPORTED_WITH_SERVERLESS|is not supported on serverless")


class Materializer:
    """Owns materialized frames until `release`, `close` or its own garbage collection."""

    def __init__(self, spark: SparkSession, schema: str | None = None) -> None:
        self._spark = spark
        self._schema = parse_schema_name(schema, subject="`scratch_schema`") if schema else None
        self._release_callbacks: dict[int, Callable[[], object]] = {}
        weakref.finalize(self, _release_all, self._release_callbacks)

    def materialize(self, frame: DataFrame) -> DataFrame:
        """Return a frame with the rows of `frame` that is computed at most once."""
        if self._schema is None:
            cached = truncate_plan(frame)
            try:
                # Compressing Spark's cache takes longer than reading it.
                with override_default(self._spark, "spark.sql.inMemoryColumnarStorage.compressed", "false"):
                    cached.persist()
            except PySparkException as error:
                if not _CACHE_FORBIDDEN_PATTERN.search(str(error)):
                    raise
            else:
                self._release_callbacks[id(cached)] = cached.unpersist
                return cached
        return self._write_scratch_table(frame)

    def _write_scratch_table(self, frame: DataFrame) -> DataFrame:
        spark = self._spark  # a callback that referenced self would prevent its garbage collection
        identifier = f"hierarules_scratch_{uuid.uuid4().hex}"
        if self._schema:
            identifier = f"{self._schema}.{identifier}"
        frame.write.format("delta").saveAsTable(identifier)
        materialized = spark.table(identifier)
        self._release_callbacks[id(materialized)] = lambda: spark.sql(f"DROP TABLE IF EXISTS {identifier}")
        return materialized

    def bind_lifetime(self, frame: DataFrame) -> DataFrame:
        """Return a frame that keeps `self` alive. Under Spark Connect, so does any frame derived from it."""
        frame = truncate_plan(frame, owner=self)
        vars(frame)["_hierarules_materializer"] = self
        return frame

    def release(self, materialized: DataFrame) -> None:
        self._release_callbacks.pop(id(materialized))()

    def close(self) -> None:
        _release_all(self._release_callbacks)


def _release_all(release_callbacks: dict[int, Callable[[], object]]) -> None:
    while release_callbacks:
        with suppress(Exception):  # the session may have stopped
            release_callbacks.popitem()[1]()
