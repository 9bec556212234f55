"""Deciding, without importing PySpark, whether a run can be read without a JVM."""

import os
import sys
from pathlib import Path

from hierarules_spark.storage.location import Location

_HOST_VARIABLES = ("PYSPARK_GATEWAY_PORT", "SPARK_REMOTE", "DATABRICKS_RUNTIME_VERSION")


def is_hosted() -> bool:
    """Return whether spark-submit, Spark Connect or Databricks provides the session."""
    return any(name in os.environ for name in _HOST_VARIABLES)


def is_local_directory(location: Location) -> bool:
    return not location.is_catalog and Path(location.path_or_schema).is_absolute()


def has_spark_session() -> bool:
    """Return whether a session is hosted or active. Its paths need not refer to the local file system."""
    pyspark_sql = sys.modules.get("pyspark.sql")
    return is_hosted() or bool(pyspark_sql and pyspark_sql.SparkSession.getActiveSession())
