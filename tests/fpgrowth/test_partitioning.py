"""The NumPy implementations of Spark's hashes, and the partition keys. These tests need Spark."""

import numpy as np
import pyarrow as pa
from pyspark.sql import functions as F

from hierarules_spark.arrays.hashing import compute_spark_hash, compute_spark_xxhash64
from hierarules_spark.fpgrowth.plan import plan_groups
from hierarules_spark.spark.frames import from_arrow
from tests.fpgrowth.inputs import Dataset


def test_hashes_equal_spark_hashes(spark):
    values = np.array([0, 1, 7, 123_456, 2**31 - 1], np.int32)
    frame = from_arrow(spark, pa.table({"value": values}))

    expected = [tuple(row) for row in frame.select(F.hash("value"), F.xxhash64("value")).collect()]

    assert list(zip(compute_spark_hash(values), compute_spark_xxhash64(values), strict=True)) == expected


def test_each_group_has_its_own_partition(spark):
    plan = plan_groups(Dataset([[1, 2]]).build_ranking(min_count=1), max_size=3, group_count=12)
    frame = from_arrow(spark, pa.table({"key": plan.partition_keys})).repartition(12, "key")

    partitions = dict(frame.select("key", F.spark_partition_id()).collect())

    assert [partitions[key] for key in plan.partition_keys.tolist()] == list(range(12))
