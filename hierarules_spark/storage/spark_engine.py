"""Reading and querying runs with Spark, at any location. A relation is a DataFrame."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from hierarules_spark.spark.errors import SPARK_ERRORS, translate_errors
from hierarules_spark.spark.frames import from_arrow, to_arrow
from hierarules_spark.spark.sql import run_sql, stream_batches
from hierarules_spark.storage.attempts import Attempt
from hierarules_spark.storage.commits import Commit
from hierarules_spark.storage.delta_tables import DeltaTable
from hierarules_spark.storage.engine import Relation, StoredTable
from hierarules_spark.storage.location import Location
from hierarules_spark.storage.ownership import PARTITION_COLUMNS

_VACUUMED_PATTERN = re.compile(
    r"FileNotFound|FILE_NOT_(EXIST|FOUND)|VERSION_NOT_FOUND|Cannot time travel"
    r"|TIME_TRAVEL_BEYOND|TRUNCATED_TRANSACTION_LOG"
)


@dataclass(frozen=True)
class SparkEngine:
    spark: SparkSession

    def open_table(self, location: Location, name: str) -> StoredTable | None:
        table = location.get_table(name)
        return _SparkTable(self.spark, table) if table.exists(self.spark) else None

    def to_frame(self, sql: str, relations: Mapping[str, Relation]) -> DataFrame:
        """Return the lazy result of `sql`. Arrow tables are broadcast."""
        frames = {
            name: from_arrow(self.spark, rows).hint("broadcast") if isinstance(rows, pa.Table) else rows
            for name, rows in relations.items()
        }
        return run_sql(self.spark, sql, frames)

    def execute(self, sql: str, relations: Mapping[str, Relation]) -> pa.Table:
        return to_arrow(self.to_frame(sql, relations))

    def stream(self, sql: str, relations: Mapping[str, Relation]) -> pa.RecordBatchReader:
        return stream_batches(self.to_frame(sql, relations))

    def translate_errors(self, action: str) -> AbstractContextManager[None]:
        return translate_errors(action)


@dataclass(frozen=True)
class _SparkTable:
    spark: SparkSession
    table: DeltaTable

    def read_records(self) -> list[dict[str, Any]]:
        return [
            {
                name: value.astimezone(UTC) if isinstance(value, datetime) else value
                for name, value in row.asDict().items()
            }
            for row in self.table.read_rows(self.spark).collect()
        ]

    def read_history(self) -> Iterator[Commit]:
        return self.table.read_history(self.spark)

    def read_attempt(
        self, attempt: Attempt, version: int, row_count: int, added_columns: Collection[str]
    ) -> DataFrame | None:
        is_attempt = (F.col("run") == attempt.run) & (F.col("attempt") == attempt.id)
        try:
            frame = self.table.read_rows(self.spark, version).where(is_attempt)
            # Delta can answer count() from its log; a sum forces it to open the data files.
            if (frame.agg(F.sum(F.lit(1))).collect()[0][0] or 0) != row_count:
                return None
        except SPARK_ERRORS as error:
            if _VACUUMED_PATTERN.search(str(error)):
                return None
            raise
        nulls = [
            F.lit(None).cast("string").alias(name) for name in added_columns if name not in frame.columns
        ]
        return frame.select("*", *nulls).drop(*PARTITION_COLUMNS)
