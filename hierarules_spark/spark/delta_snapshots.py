"""Making Delta replay a small log in one task, without changing the caller's configuration."""

from pyspark.sql import SparkSession

from hierarules_spark.spark.cluster import is_single_machine
from hierarules_spark.spark.connect import is_connect

_PARTITIONS_KEY = "spark.databricks.delta.snapshotPartitions"


def cache_delta_snapshot(spark: SparkSession, identifier: str) -> None:
    """On one machine, list the files of the table `identifier` in a clone of `spark` with one log partition.

    Delta caches the state of a table for all sessions, in the partitions of the first to read it. With the
    default of 50, every later read or overwrite runs 50 tasks, which only a cluster runs in parallel.
    """
    if is_connect(spark) or not is_single_machine(spark) or spark.conf.get(_PARTITIONS_KEY, None):
        return
    clone = spark._jsparkSession.cloneSession()  # unlike `newSession`, it keeps credentials and catalogs
    clone.conf().set(_PARTITIONS_KEY, "1")
    clone.sql(f"SELECT * FROM {identifier}").inputFiles()
