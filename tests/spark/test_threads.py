"""Threads inherit the caller's job group."""

import pytest

from hierarules_spark.spark.connect import is_connect
from tests.support.storage import write_tagged_run


def test_every_job_of_a_write_is_in_the_callers_job_group(spark, tmp_path):
    if is_connect(spark):
        pytest.skip("Spark Connect has no job groups")
    context, tracker = spark.sparkContext, spark.sparkContext.statusTracker()
    ungrouped_job_ids = set(tracker.getJobIdsForGroup())
    context.setJobGroup("write", "")
    try:
        write_tagged_run(spark, tmp_path, "m")
    finally:
        context.setLocalProperty("spark.jobGroup.id", None)
    assert len(tracker.getJobIdsForGroup("write")) >= 5
    assert set(tracker.getJobIdsForGroup()) <= ungrouped_job_ids
