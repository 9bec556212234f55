"""When intermediate data goes to scratch tables, and how long it lives."""

import gc

import pytest
from pyspark.errors import AnalysisException

from hierarules_spark.spark.connect import is_connect
from hierarules_spark.spark.materializer import Materializer
from hierarules_spark.spark.sql import run_sql


def list_own_tables(spark):
    """Return the names of the scratch tables and temporary views."""
    gc.collect()
    return {row.tableName for row in spark.sql("SHOW TABLES LIKE 'hierarules_*'").collect()}


def fail_persist(spark, monkeypatch, message):
    def persist(_):
        raise AnalysisException(message)

    monkeypatch.setattr(type(spark.range(1)), "persist", persist)


def test_cache_error_is_raised_and_creates_no_table(spark, monkeypatch):
    fail_persist(spark, monkeypatch, "gRPC message exceeds maximum size")
    with pytest.raises(AnalysisException, match="maximum size"):
        Materializer(spark).materialize(spark.range(3))
    assert not any("scratch" in name for name in list_own_tables(spark))


def test_forbidden_cache_gives_scratch_table_that_lives_as_long_as_its_frames(spark, monkeypatch):
    fail_persist(spark, monkeypatch, "[NOT_SUPPORTED_WITH_SERVERLESS] PERSIST TABLE is not supported")
    existing_names = list_own_tables(spark)
    materializer = Materializer(spark)
    frame = materializer.bind_lifetime(materializer.materialize(spark.range(3)))
    if is_connect(spark):
        frame = frame.select("id")
    del materializer
    assert sum("scratch" in name for name in list_own_tables(spark) - existing_names) == 1
    assert frame.count() == 3
    del frame
    assert list_own_tables(spark) <= existing_names


def test_query_result_outlives_the_frames_that_it_reads(spark):
    frame = run_sql(
        spark, "SELECT id FROM numbers", {"numbers": Materializer(spark).materialize(spark.range(3))}
    )
    gc.collect()
    assert frame.count() == 3


def test_cached_frame_is_computed_once_and_stays_readable_after_close(spark, tmp_path):
    log = tmp_path / "computed"

    def log_evaluation(batches):
        with log.open("a") as file:
            file.write("x")
        yield from batches

    materializer = Materializer(spark)
    cached = materializer.materialize(spark.range(0, 3, 1, 1).mapInArrow(log_evaluation, "id long"))
    frame = materializer.bind_lifetime(cached.join(cached, "id"))
    assert (cached.count(), frame.count(), log.read_text()) == (3, 3, "x")
    for _ in range(2):
        rows = run_sql(spark, "SELECT id FROM numbers", {"numbers": cached})
        assert (len(rows.collect()), log.read_text()) == (3, "x")
        del rows
        gc.collect()
    materializer.close()
    assert frame.count() == 3
