"""A Delta table of runs, at a path or in a catalog, accessed without the `delta` package."""

import re
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, DataFrameReader, Row, SparkSession
from pyspark.sql import functions as F

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.common.redaction import redact
from hierarules_spark.spark.connect import drop_collations
from hierarules_spark.spark.delta_snapshots import cache_delta_snapshot
from hierarules_spark.spark.errors import SPARK_ERRORS
from hierarules_spark.spark.identifiers import CATALOG_PREFIX, quote_identifier
from hierarules_spark.spark.paths import escape_glob
from hierarules_spark.storage.attempts import ATTEMPT_PATTERN, Attempt
from hierarules_spark.storage.commits import Commit, format_user_metadata
from hierarules_spark.storage.ownership import (
    OWNERSHIP_KEY,
    PARTITION_COLUMNS,
    build_unmanaged_error,
    has_ownership_metadata,
)

_TABLE_PROPERTIES = {
    # Runs are selected by partition, so column statistics would only slow a write.
    "delta.dataSkippingNumIndexedCols": "0",
    # Some platforms enable deletion vectors by default, and older readers do not support them.
    "delta.enableDeletionVectors": "false",
}
_IDLE_THRESHOLD = timedelta(days=1)
_CREATE_RETRY_DELAYS_SECONDS = (0.5, 1, 2, 4)
_MANAGED_FILE_PATTERN = re.compile(rf"/run=[^/]+/attempt={ATTEMPT_PATTERN}/[^/]+\.parquet$")
_NOT_FOUND_PATTERN = re.compile(
    r"TABLE_OR_VIEW_NOT_FOUND|PATH_NOT_FOUND|DELTA_(PATH_DOES_NOT_EXIST|MISSING_DELTA_TABLE|TABLE_NOT_FOUND)"
)


@dataclass(frozen=True, repr=False)
class DeltaTable(ABC):
    """A table partitioned by run, so that writers of different runs do not conflict."""

    parent: str
    name: str

    @property
    @abstractmethod
    def identifier(self) -> str:
        """The table's SQL identifier."""

    @abstractmethod
    def validate_creatable(self, spark: SparkSession) -> None:
        """Raise if the table, which does not exist, cannot be created."""

    @abstractmethod
    def create_if_absent(self, frame: DataFrame, attempt: Attempt) -> bool:
        """Create the table unless a concurrent writer does. Return whether `frame`'s rows were committed."""

    @abstractmethod
    def _is_managed(self, spark: SparkSession, properties: dict[str, str]) -> bool: ...

    @abstractmethod
    def _load_frame(self, reader: DataFrameReader) -> DataFrame: ...

    @abstractmethod
    def _overwrite_run(self, rows: DataFrame, run: str, options: dict[str, str]) -> None: ...

    def exists(self, spark: SparkSession) -> bool:
        """Return whether the table exists. Raise if it exists but Hierarules does not manage it."""
        try:
            properties = spark.sql(f"SHOW TBLPROPERTIES {self.identifier}").collect()
        except AnalysisException as error:
            if _NOT_FOUND_PATTERN.search(str(error)):
                return False
            raise
        if not self._is_managed(spark, {row.key: row.value for row in properties}):
            raise build_unmanaged_error(self, "is a table")
        cache_delta_snapshot(spark, self.identifier)
        return True

    def read_rows(self, spark: SparkSession, version: int | None = None) -> DataFrame:
        """Return the rows of all runs at `version`, by default the current one."""
        reader = spark.read.format("delta").option("ignoreMissingFiles", "false")
        return self._load_frame(reader if version is None else reader.option("versionAsOf", version))

    def replace_run(self, frame: DataFrame, attempt: Attempt) -> None:
        """Replace the rows of `attempt.run` with `frame`, in one commit."""
        options = {"mergeSchema": "true", "userMetadata": format_user_metadata(attempt)}
        self._overwrite_run(self._add_run_columns(frame, attempt), attempt.run, options)

    def ensure_recent_version(self, spark: SparkSession, attempt: Attempt) -> None:
        """Add an empty commit to an idle table, so that a load can time travel to it if `attempt` fails.

        Delta 4 rejects time travel to a version older than a week, even if its files remain.
        """
        if datetime.now() - self._get_detail(spark).lastModified > _IDLE_THRESHOLD:
            # Delta skips a commit of zero rows unless it has a transaction id.
            writer = self.read_rows(spark).limit(0).writeTo(self.identifier)
            writer.options(txnAppId=attempt.id, txnVersion="0").append()

    def read_history(self, spark: SparkSession) -> Iterator[Commit]:
        """Yield the commits in the log, newest first. Older pages are fetched lazily."""
        limit, oldest_version = 8, float("inf")
        while True:
            page = spark.sql(f"DESCRIBE HISTORY {self.identifier} LIMIT {limit}").collect()
            for row in page:
                if row.version < oldest_version:
                    oldest_version = row.version
                    yield Commit.from_history_row(row.asDict())
            if len(page) < limit:
                return
            limit *= 8

    def _get_detail(self, spark: SparkSession) -> Row:
        return spark.sql(f"DESCRIBE DETAIL {self.identifier}").collect()[0]

    def _add_run_columns(self, frame: DataFrame, attempt: Attempt) -> DataFrame:
        attempt_column = F.lit(attempt.id).alias("attempt", metadata={OWNERSHIP_KEY: self.name})
        return drop_collations(frame).select(F.lit(attempt.run).alias("run"), attempt_column, "*")


class PathTable(DeltaTable):
    """A table in the subdirectory `name` of the directory or URI `parent`."""

    @property
    def path(self) -> str:
        return f"{self.parent.removesuffix('/')}/{self.name}"

    @property
    def identifier(self) -> str:
        return f"delta.{quote_identifier(self.path)}"

    def validate_creatable(self, spark: SparkSession) -> None:
        parent = Path(self.parent.removeprefix("file:"))
        if parent.is_absolute() and any(path.is_file() for path in (parent, *parent.parents)):
            raise HierarulesError(f"{parent} or one of its ancestors is a file. Name a directory.")
        reader = spark.read.format("binaryFile").option("recursiveFileLookup", "true")
        try:
            # The path is passed twice, because Spark logs a stack trace if a single path does not exist.
            files = reader.load([escape_glob(self.path)] * 2).inputFiles()
        except AnalysisException as error:
            if _NOT_FOUND_PATTERN.search(str(error)):
                return
            raise
        # Files in an attempt's partition belong to a first write that is in progress or was killed.
        if not all(map(_MANAGED_FILE_PATTERN.search, files)):
            raise build_unmanaged_error(self, "contains files")

    def create_if_absent(self, frame: DataFrame, attempt: Attempt) -> bool:
        writer = self._add_run_columns(frame, attempt).write.format("delta").partitionBy(*PARTITION_COLUMNS)
        writer = writer.options(**_TABLE_PROPERTIES, userMetadata=format_user_metadata(attempt))
        try:
            writer.mode("error").save(self.path)
        except SPARK_ERRORS:
            if not self.exists(frame.sparkSession):
                raise
            return False  # a concurrent writer created the table
        return True

    def _is_managed(self, spark: SparkSession, properties: dict[str, str]) -> bool:
        metadata_by_column = [field.metadata for field in self.read_rows(spark).schema]
        return has_ownership_metadata(self.name, metadata_by_column, self._get_detail(spark).partitionColumns)

    def _load_frame(self, reader: DataFrameReader) -> DataFrame:
        return reader.load(self.path)

    def _overwrite_run(self, rows: DataFrame, run: str, options: dict[str, str]) -> None:
        writer = rows.write.format("delta").mode("overwrite")
        writer.options(replaceWhere=_format_run_predicate(run), **options).save(self.path)

    def __repr__(self) -> str:
        return redact(self.path)


class CatalogTable(DeltaTable):
    """The table `name` in the schema whose quoted identifier is `parent`."""

    @property
    def identifier(self) -> str:
        return f"{self.parent}.{quote_identifier(self.name)}"

    def exists(self, spark: SparkSession) -> bool:
        # PySpark 4 logs a query of a missing table as an error with a stack trace, even if it is caught.
        return spark.catalog.tableExists(self.identifier) and super().exists(spark)

    def validate_creatable(self, spark: SparkSession) -> None:
        if not spark.catalog.databaseExists(self.parent):
            schema = self.parent.replace("`", "")  # in a message, backticks denote an option
            raise HierarulesError(f"The schema {schema!r} does not exist. Create it with CREATE SCHEMA.")

    def create_if_absent(self, frame: DataFrame, attempt: Attempt) -> bool:
        # The table is created empty, because a catalog rejects a location with a killed job's data files.
        writer = self._add_run_columns(frame, attempt).limit(0).writeTo(self.identifier).using("delta")
        for key, value in {OWNERSHIP_KEY: self.name, **_TABLE_PROPERTIES}.items():
            writer = writer.tableProperty(key, value)
        writer = writer.partitionedBy(*map(F.col, PARTITION_COLUMNS))
        for delay_seconds in _CREATE_RETRY_DELAYS_SECONDS:
            try:
                writer.create()
                return False
            except SPARK_ERRORS:
                time.sleep(delay_seconds)  # a concurrent writer may be about to register the table
                if self.exists(frame.sparkSession):
                    return False
        writer.create()
        return False

    def _is_managed(self, spark: SparkSession, properties: dict[str, str]) -> bool:
        return properties.get(OWNERSHIP_KEY) == self.name

    def _load_frame(self, reader: DataFrameReader) -> DataFrame:
        return reader.table(self.identifier)

    def _overwrite_run(self, rows: DataFrame, run: str, options: dict[str, str]) -> None:
        # Not saveAsTable: on Spark 3.5 it can drop the table, regardless of replaceWhere.
        writer = rows.writeTo(self.identifier).options(**options)
        if "${" in run:  # Delta reparses the condition as SQL, which would substitute the variable
            writer.option("replaceWhere", _format_run_predicate(run)).overwrite(F.lit(True))
        else:
            writer.overwrite(F.col("run") == run)

    def __repr__(self) -> str:
        return CATALOG_PREFIX + self.identifier.replace("`", "")


def _format_run_predicate(run: str) -> str:
    # A hexadecimal literal needs no escaping of quotes, backslashes or ${variable} references.
    return f"run = CAST(X'{run.encode().hex()}' AS STRING)"
