"""Delta and catalog tables, read at one version so that later commits have no effect."""

import re
from urllib.parse import unquote

from pyspark.sql import DataFrame, DataFrameReader, SparkSession

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.sources.files import Files, get_delta_version
from hierarules_spark.spark.errors import SPARK_ERRORS
from hierarules_spark.spark.paths import escape_glob

_TABLE_NAME = re.compile(r"(\w+|`([^`]|``)+`)(\.(\w+|`([^`]|``)+`))*")
# Unity Catalog's error classes for operations that a row filter or a column mask forbids.
_ACCESS_POLICY_ERROR = re.compile(r"ROW_LEVEL_SECURITY_|COLUMN_MASKS_|ROW_COLUMN_ACCESS|ABAC_")


def read_delta_path(
    spark: SparkSession, path: str, version: int | None, options: dict[str, str]
) -> DataFrame:
    return _resolve_schema(_pin_version(spark, version, options).format("delta").load(path))


def read_catalog_table(spark: SparkSession, name: str, options: dict[str, str]) -> DataFrame:
    """Read a table or view. A Delta table is pinned, unless its row filter or column masks forbid that."""
    if not _TABLE_NAME.fullmatch(name):
        raise HierarulesError(
            f"{name!r} is not a table name. Write table:catalog.schema.name, with backticks around each part "
            "that contains special characters."
        )
    table = _resolve_schema(spark.read.options(**options).table(name))
    # DESCRIBE lists the columns first, so the table's Provider overrides a column of that name.
    details = {row[0]: row[1] for row in spark.sql(f"DESCRIBE TABLE EXTENDED {name}").collect()}
    if details.get("Provider", "").lower() != "delta":
        return table
    try:
        version = spark.sql(f"DESCRIBE HISTORY {name} LIMIT 1").collect()[0].version
        return _resolve_schema(_pin_version(spark, version, options).table(name))
    except SPARK_ERRORS as error:
        if not _ACCESS_POLICY_ERROR.search(str(error)):
            raise
        return table  # mining detects a change of its input


def validate_outside_delta_table(files: Files) -> None:
    """Raise if `files` are data files of a Delta table, whose directory retains deleted rows."""
    for path in files.paths[:1]:
        table_directory = unquote(re.sub(r"(/[^/]+=[^/]*)*/[^/]+$", "", path))
        if get_delta_version(files.spark, escape_glob(table_directory), files.options) is not None:
            raise HierarulesError(
                f"{files.location} is inside the Delta table {table_directory}, whose files include "
                "deleted rows. Use the table's directory, and filter rows with `where`."
            )


def _resolve_schema(frame: DataFrame) -> DataFrame:
    frame.schema  # noqa: B018  Spark Connect analyzes the source lazily, on this access.
    return frame


def _pin_version(spark: SparkSession, version: int | None, options: dict[str, str]) -> DataFrameReader:
    """Return a reader of `version`, unless `options` select one."""
    time_travel_options = {"versionasof", "timestampasof"} & {option.lower() for option in options}
    reader = spark.read.options(**options)
    return reader if time_travel_options or version is None else reader.option("versionAsOf", version)
