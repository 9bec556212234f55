"""The guarantees of docs/storage.md under crashes, VACUUM, concurrent writers and a full disk."""

import os
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from pyspark.sql import functions as F

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.storage import publishing
from hierarules_spark.storage.delta_tables import DeltaTable
from hierarules_spark.storage.location import Location
from hierarules_spark.storage.publishing import TABLES
from hierarules_spark.storage.runs_table import DATA_TABLES
from tests.support.storage import (
    assert_run_has_tag,
    create_tagged_frame,
    load_tagged_run,
    read_current_tags,
    start_driver,
    write_tagged_run,
)

CONFLICT_MESSAGE = "same time"


def create_failing_frame(spark):
    return create_tagged_frame(spark, "new").withColumn("tag", F.raise_error("boom").cast("string"))


def vacuum_tables(spark, location, names=TABLES):
    spark.conf.set("spark.databricks.delta.retentionDurationCheck.enabled", "false")
    spark.conf.set("spark.sql.sources.parallelPartitionDiscovery.parallelism", "2")
    try:
        for name in names:
            spark.sql(f"VACUUM delta.`{location}/{name}` RETAIN 0 HOURS")
    finally:
        spark.conf.unset("spark.databricks.delta.retentionDurationCheck.enabled")
        spark.conf.unset("spark.sql.sources.parallelPartitionDiscovery.parallelism")


def create_aged_copy(location, destination):
    """Copy `location` to a path that the session has not cached, with modification times a year earlier."""
    shutil.copytree(location, destination)
    for file in destination.rglob("*"):
        os.utime(file, (file.stat().st_mtime - 365 * 86400,) * 2)
    return destination


def test_failure_between_commits_keeps_last_finished_attempt(spark, tmp_path):
    write_tagged_run(spark, tmp_path, "old")
    with pytest.raises(HierarulesError, match=r"Could not write the run 'a'.*boom"):
        write_tagged_run(spark, tmp_path, "new", frames={"rules": create_failing_frame(spark)})
    assert_run_has_tag(load_tagged_run(spark, tmp_path), "old")


@pytest.mark.slow
def test_repeated_failures_keep_last_finished_attempt_until_vacuum(spark, tmp_path):
    write_tagged_run(spark, tmp_path, "old")
    for commit_count in (1, 3):
        with pytest.raises(HierarulesError, match=r"Could not write the run 'a'.*boom"):
            write_tagged_run(
                spark,
                tmp_path,
                "new",
                frames=dict.fromkeys(DATA_TABLES[commit_count:], create_failing_frame(spark)),
            )
        assert_run_has_tag(load_tagged_run(spark, tmp_path), "old")
    # A row count mismatch stops the job after all four commits, one of which empties `rules`.
    with pytest.raises(HierarulesError, match="0 rows were written"):
        write_tagged_run(spark, tmp_path, "new", frames={"rules": create_tagged_frame(spark, "new", 0)})
    assert [read_current_tags(spark, tmp_path, name) for name in TABLES] == [
        ["new"] * 2,
        ["new"] * 2,
        [],
        ["new"] * 2,
        ["old"],
    ]
    stored_run = load_tagged_run(spark, tmp_path)
    assert_run_has_tag(stored_run, "old")

    vacuum_tables(spark, tmp_path, ["affinities"])
    with pytest.raises(HierarulesError, match=r"VACUUM.*Rerun"):
        load_tagged_run(spark, tmp_path)
    with pytest.raises(Exception, match=r"FILE_NOT|FileNotFound"):
        stored_run.tables["affinities"].collect()
    write_tagged_run(spark, tmp_path, "newest")
    assert_run_has_tag(load_tagged_run(spark, tmp_path), "newest")


@pytest.mark.slow
def test_failed_first_attempt_creates_no_run(spark, tmp_path):
    with pytest.raises(HierarulesError, match="boom"):
        write_tagged_run(spark, tmp_path, "new", frames={"rules": create_failing_frame(spark)})
    with pytest.raises(HierarulesError, match="no finished run"):
        load_tagged_run(spark, tmp_path)
    write_tagged_run(spark, tmp_path, "newest")
    assert_run_has_tag(load_tagged_run(spark, tmp_path), "newest")


@pytest.mark.slow
def test_load_reads_history_beyond_first_page(spark, tmp_path):
    write_tagged_run(spark, tmp_path, "old")
    with pytest.raises(HierarulesError, match="boom"):
        write_tagged_run(
            spark, tmp_path, "new", frames=dict.fromkeys(DATA_TABLES[:2], create_failing_frame(spark))
        )
    for number in range(8):
        spark.sql(f"ALTER TABLE delta.`{tmp_path}/rules` SET TBLPROPERTIES (number = {number})")
    assert_run_has_tag(load_tagged_run(spark, tmp_path), "old")


@pytest.mark.slow
def test_finished_run_loads_after_vacuum_and_log_cleanup(spark, tmp_path):
    write_tagged_run(spark, tmp_path / "recent", "replaced")
    write_tagged_run(spark, tmp_path / "recent", "old")
    old = create_aged_copy(tmp_path / "recent", tmp_path / "old")
    assert_run_has_tag(load_tagged_run(spark, old), "old")
    for name in TABLES:
        spark.sql(f"ALTER TABLE delta.`{old}/{name}` SET TBLPROPERTIES (delta.checkpointInterval = 1)")
    older = create_aged_copy(old, tmp_path / "older")
    write_tagged_run(spark, older, "other", "b")
    vacuum_tables(spark, older)
    assert not list(older.glob("*/_delta_log/*0000[01].json"))
    oldest = create_aged_copy(older, tmp_path / "oldest")
    assert_run_has_tag(load_tagged_run(spark, oldest), "old")

    # Delta 4 rejects time travel to a version this old, although its files remain.
    with pytest.raises(HierarulesError, match="boom"):
        write_tagged_run(spark, oldest, "new", frames={"rules": create_failing_frame(spark)})
    assert_run_has_tag(load_tagged_run(spark, oldest), "old")


@pytest.mark.slow
def test_driver_killed_after_each_commit_keeps_last_finished_attempt(spark, tmp_path):
    write_tagged_run(spark, tmp_path / "old", "old")
    for commit_count, last_table in enumerate(TABLES, start=1):
        location = shutil.copytree(tmp_path / "old", tmp_path / last_table)
        with start_driver("crash", location, last_table) as process:
            assert process.wait() == -signal.SIGKILL
        tags = [set(read_current_tags(spark, location, name)) for name in TABLES]
        assert tags == [{"new"}] * commit_count + [{"old"}] * (len(TABLES) - commit_count)
        assert_run_has_tag(load_tagged_run(spark, location), "new" if last_table == "runs" else "old")
        vacuum_tables(spark, location)
        if last_table == "runs":
            assert_run_has_tag(load_tagged_run(spark, location), "new")
        else:
            with pytest.raises(HierarulesError, match=r"VACUUM.*Rerun"):
                load_tagged_run(spark, location)


def write_concurrently(spark, location, runs):
    """Write `runs` in parallel, each tagged with its index, and return each writer's exception or None."""
    with ThreadPoolExecutor(len(runs)) as pool:
        writers = [
            pool.submit(write_tagged_run, spark, location, str(index), run) for index, run in enumerate(runs)
        ]
    return [writer.exception() for writer in writers]


@pytest.mark.slow
@pytest.mark.parametrize("is_catalog", [False, True])
def test_concurrent_writers_of_different_runs_succeed(spark, tmp_path, is_catalog):
    location = "table:backfill" if is_catalog else tmp_path
    spark.sql("CREATE SCHEMA backfill")
    try:
        for _ in ("first writers", "reruns"):
            assert write_concurrently(spark, location, "ab") == [None, None]
            assert_run_has_tag(load_tagged_run(spark, location, "a"), "0")
            assert_run_has_tag(load_tagged_run(spark, location, "b"), "1")
    finally:
        spark.sql("DROP SCHEMA backfill CASCADE")


@pytest.mark.slow
def test_concurrent_writers_of_same_run_serialize_or_fail(spark, tmp_path):
    for _ in ("first writers", "reruns"):
        errors = [error for error in write_concurrently(spark, tmp_path, "aa") if error]
        assert all(isinstance(error, HierarulesError) and CONFLICT_MESSAGE in str(error) for error in errors)
        table_tags = [set(read_current_tags(spark, tmp_path, name)) for name in TABLES]
        assert (
            all(len(tags) <= 1 for tags in table_tags) if errors else table_tags in ([{"0"}] * 5, [{"1"}] * 5)
        )
        write_tagged_run(spark, tmp_path, "sequential")


@pytest.mark.slow
def test_attempt_overwritten_before_verification_fails_without_changing_runs(spark, tmp_path, monkeypatch):
    write_tagged_run(spark, tmp_path, "old")
    map_in_threads = publishing.map_in_threads

    def map_then_write_concurrently(names, *arguments):
        results = map_in_threads(names, *arguments)
        if tuple(names) == DATA_TABLES:  # the first such call writes these tables
            monkeypatch.undo()
            assert read_current_tags(spark, tmp_path, "rules") == ["slow"] * 2
            write_tagged_run(spark, tmp_path, "concurrent")
        return results

    monkeypatch.setattr(publishing, "map_in_threads", map_then_write_concurrently)
    with pytest.raises(HierarulesError, match=CONFLICT_MESSAGE):
        write_tagged_run(spark, tmp_path, "slow")
    assert_run_has_tag(load_tagged_run(spark, tmp_path), "concurrent")


@pytest.mark.slow
def test_attempt_overwritten_after_verification_fails_and_stays_loadable(spark, tmp_path, monkeypatch):
    write_tagged_run(spark, tmp_path, "old")
    replace_run = DeltaTable.replace_run

    def write_concurrently_then_replace(table, *arguments):
        if table.name == "runs":
            monkeypatch.undo()
            write_tagged_run(spark, tmp_path, "concurrent")
        replace_run(table, *arguments)

    monkeypatch.setattr(DeltaTable, "replace_run", write_concurrently_then_replace)
    with pytest.raises(HierarulesError, match=CONFLICT_MESSAGE):
        write_tagged_run(spark, tmp_path, "slow")
    assert_run_has_tag(load_tagged_run(spark, tmp_path), "slow")


@pytest.mark.parametrize(
    ("table_name", "version"),
    [("runs", 0), *(pytest.param(name, 1, marks=pytest.mark.slow) for name in ("affinities", "runs"))],
)
def test_write_detects_commit_overwritten_by_another_driver(
    spark, tmp_path, monkeypatch, table_name, version
):
    location, concurrent_location = tmp_path / "out", tmp_path / "concurrent"
    if version:
        write_tagged_run(spark, location, "old")
        shutil.copytree(location, concurrent_location)
    write_tagged_run(spark, concurrent_location, "concurrent", "b")

    def overwrite_commit(_):
        if (location / table_name / "_delta_log" / f"{version:020}.json").exists():
            shutil.copytree(concurrent_location / table_name, location / table_name, dirs_exist_ok=True)

    monkeypatch.setattr(publishing, "_wait_for_commits", overwrite_commit)
    with pytest.raises(HierarulesError, match=CONFLICT_MESSAGE):
        write_tagged_run(spark, location, "new")


@pytest.mark.slow
def test_concurrent_driver_processes_serialize_or_fail(spark, tmp_path):
    # Each pair of rounds uses a new location: the first round creates its tables, the second updates them.
    with (
        start_driver("race", tmp_path, "x", "x,x,s,s") as driver_x,
        start_driver("race", tmp_path, "y", "y,y,s,s") as driver_y,
    ):
        try:
            outputs = [process.communicate(timeout=600)[0].splitlines() for process in (driver_x, driver_y)]
        finally:
            driver_x.kill()
            driver_y.kill()
    outcome_lines = [[line for line in output if line.startswith("outcome")] for output in outputs]
    outcomes = list(zip(*outcome_lines, strict=True))
    assert outcomes[:2] == [("outcome: written",) * 2] * 2
    for run in ("x0", "y0", "x1", "y1"):
        assert_run_has_tag(load_tagged_run(spark, tmp_path / "0", run), run[0])
    for index in (2, 3):
        failures = [outcome for outcome in outcomes[index] if outcome != "outcome: written"]
        assert all(CONFLICT_MESSAGE in failure for failure in failures)
        if not failures:
            table_tags = [set(read_current_tags(spark, tmp_path / "1", name, f"s{index}")) for name in TABLES]
            assert table_tags in ([{"x"}] * 5, [{"y"}] * 5)


@pytest.fixture
def small_disk(tmp_path):
    if not shutil.which("mount"):
        pytest.skip("there is no mount command")
    mount_result = subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", tmp_path], capture_output=True
    )
    if mount_result.returncode:
        pytest.skip(f"cannot mount a small tmpfs: {mount_result.stderr.decode().strip()}")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


@pytest.mark.slow
def test_full_disk_keeps_previous_attempt(spark, small_disk):
    write_tagged_run(spark, small_disk, "old")
    incompressible_rows = spark.range(200_000).withColumn("tag", F.md5(F.col("id").cast("string")))
    with pytest.raises(HierarulesError, match="The disk is full") as caught:
        write_tagged_run(
            spark, small_disk, "new", row_counts=(2, 2, 200_000, 2), frames={"rules": incompressible_rows}
        )
    assert len(str(caught.value)) < 250
    assert_run_has_tag(load_tagged_run(spark, small_disk), "old")


@pytest.mark.slow
def test_publish_table_detects_concurrent_overwrite(spark, tmp_path, monkeypatch):
    location = Location.parse(tmp_path)

    def publish_rows(tag, row_count):
        publishing.publish_table(spark, location, "scores", "a", create_tagged_frame(spark, tag, row_count))

    def publish_concurrently(_):
        monkeypatch.undo()
        publish_rows("concurrent", 1)

    for row_count in (2, 0):
        monkeypatch.setattr(publishing, "_wait_for_commits", publish_concurrently)
        with pytest.raises(HierarulesError, match=CONFLICT_MESSAGE):
            publish_rows("slow", row_count)
        assert read_current_tags(spark, location, "scores") == ["concurrent"]
