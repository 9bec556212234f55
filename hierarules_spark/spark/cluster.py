"""The size of the cluster, and the number of tasks to divide a job into."""

import math

from pyspark.errors import PySparkException
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

_ROWS_PER_TASK = 50_000  # a smaller task does not justify an additional core
_DEFAULT_SLOT_LIMIT = 200  # for a cluster that can grow but states no limit


def choose_parallelism(spark: SparkSession, row_count: int) -> int:
    """Return the current task slots, or as many more as the cluster can add and `row_count` rows can use."""
    useful_count = math.ceil(row_count / _ROWS_PER_TASK)
    return max(count_task_slots(spark), min(useful_count, _get_slot_limit(spark)))


def count_task_slots(spark: SparkSession) -> int:
    """Return the default parallelism. Spark Connect exposes it only as the partition count of a range."""
    row_count = 1 << 16
    last_row = spark.range(row_count).where(F.col("id") == row_count - 1)
    return last_row.select(F.spark_partition_id()).collect()[0][0] + 1


def is_single_machine(spark: SparkSession) -> bool:
    return _get_conf(spark, "spark.master").startswith("local")


def _get_slot_limit(spark: SparkSession) -> int:
    """Return the task slots that the configuration allows, or 0 if the current ones are all."""
    if is_single_machine(spark):
        return 0
    is_dynamic = _get_conf(spark, "spark.dynamicAllocation.enabled").lower() == "true"
    executor_key = "spark.dynamicAllocation.maxExecutors" if is_dynamic else "spark.executor.instances"
    executor_count, executor_cores, max_cores, task_cores = (
        int(_get_conf(spark, key) or 0)
        for key in (executor_key, "spark.executor.cores", "spark.cores.max", "spark.task.cpus")
    )
    # Without `spark.executor.cores`, an executor has one core, or on a standalone cluster all of a worker's.
    is_standalone = _get_conf(spark, "spark.master").startswith("spark:")
    executor_cores = executor_cores or (0 if is_standalone else 1)
    if core_limits := [count for count in (executor_count * executor_cores, max_cores) if count]:
        return min(core_limits) // (task_cores or 1)
    is_serverless = not _get_conf(spark, "spark.master")
    is_autoscaling = _get_conf(spark, "spark.databricks.clusterUsageTags.clusterMaxWorkers")
    return _DEFAULT_SLOT_LIMIT if is_dynamic or is_serverless or is_autoscaling else 0


def _get_conf(spark: SparkSession, key: str) -> str:
    """Return the value of `key`, or the empty string if it is unset or, as on serverless compute, hidden."""
    try:
        return spark.conf.get(key, None) or ""
    except PySparkException:
        return ""
