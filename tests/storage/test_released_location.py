"""Writing into a location that contains a run of commit 26441f9, which has no `affinities` table."""

import shutil
from dataclasses import replace

import pytest
from pyspark.sql import functions as F

import hierarules_spark as hr
from hierarules_spark.analysis.run import open_run
from hierarules_spark.storage.attempts import Attempt
from hierarules_spark.storage.local_engine import LocalEngine
from hierarules_spark.storage.location import Location
from hierarules_spark.storage.spark_engine import SparkEngine
from tests.support.paths import PROJECT_ROOT

RELEASED_TABLES = PROJECT_ROOT / "tests/fixtures/format_1/tables"
COUNT_SQL = """
    SELECT count(*) AS rule_count, count(covered_by_rule) AS covered_count,
        (SELECT count(*) FROM affinities) AS affinity_count
    FROM rules
"""


def assert_counts(spark, location, run, expected_counts):
    for engine in (LocalEngine(), SparkEngine(spark)):
        (counts,) = open_run(engine, location, run).fetch_records(COUNT_SQL)
        assert tuple(counts.values()) == expected_counts


@pytest.mark.slow
def test_new_and_released_attempts_replace_each_other(spark, tmp_path):
    location = shutil.copytree(RELEASED_TABLES, tmp_path / "out")
    released = hr.load(spark, location)
    null_row = [F.lit(None).cast(field.dataType).alias(field.name) for field in released.affinities.schema]
    new = hr.Result(
        released.items,
        released.itemsets,
        released.rules.withColumn("covered_by_rule", F.col("rule")),
        replace(released.record, affinity_rows=4),
        affinities=spark.range(3).select(null_row),
    )
    with pytest.raises(hr.HierarulesError, match="3 rows were written"):
        new.write(location, "released")
    assert_counts(spark, location, "released", (102, 0, 0))

    new.record.affinity_rows = 3
    new.write(location, "released")
    assert_counts(spark, location, "released", (102, 102, 3))

    # That commit writes only its four tables and their columns, so the rows of `affinities` remain.
    attempt = Attempt.for_run("released")
    for name in ("items", "itemsets", "rules", "runs"):
        rows = spark.read.format("delta").load(str(RELEASED_TABLES / name)).drop("run", "attempt")
        Location.parse(location).get_table(name).replace_run(rows, attempt)
    assert_counts(spark, location, "released", (102, 0, 0))

    released.write(location, "released")
    assert_counts(spark, location, "released", (102, 0, 0))
    assert Location.parse(location).get_table("affinities").read_rows(spark).isEmpty()
