"""Publishing and loading runs, and validating their locations and names."""

import math
import shutil
import traceback
from datetime import timedelta
from pathlib import Path

import pytest
from pyspark.sql import functions as F

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.spark.errors import translate_errors
from hierarules_spark.storage import delta_tables, publishing
from hierarules_spark.storage.loading import list_runs
from hierarules_spark.storage.location import Location
from hierarules_spark.storage.publishing import TABLES, publish_table, validate_output
from hierarules_spark.storage.runs_table import DATA_TABLES
from hierarules_spark.storage.spark_engine import SparkEngine
from tests.support.storage import (
    assert_run_has_tag,
    collect_tags,
    create_record,
    create_tagged_frame,
    load_tagged_run,
    read_current_tags,
    write_tagged_run,
)

QUOTED_NAME = "x' OR \\'1'='1"
SPECIAL_NAME = "x' OR '1'='1 \"/../\\%41 ${env:HOME} `é日本🧀"


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def test_location_parses_paths_uris_and_schemas(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert Location.parse("out/") == Location.parse(Path("out"))
    assert Location.parse("out").get_table("rules").path == f"file:{tmp_path}/out/rules"
    (tmp_path / "link").symlink_to(tmp_path / "target")
    assert Location.parse(tmp_path / "link").get_table("rules").path == f"{tmp_path}/link/rules"
    assert Location.parse("table:main.`a.b`").get_table("rules").identifier == "`main`.`a.b`.`rules`"
    assert str(Location.parse("table:shop")) == "table:shop"
    with_credentials = Location.parse("s3a://ann:hunter2@bucket/out/")
    assert with_credentials.get_table("rules").path == "s3a://ann:hunter2@bucket/out/rules"
    assert "hunter2" not in f"{with_credentials} {with_credentials!r} {with_credentials.get_table('rules')!r}"


@pytest.mark.parametrize(
    "raw_value",
    ["", None, "table:", "table:a.b.c", "table:a; DROP x", "${env:HOME}/out", "s3a://b/x?sig=hunter2"],
)
def test_location_rejects_invalid_value(raw_value):
    with pytest.raises(HierarulesError) as caught:
        Location.parse(raw_value)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("run", ["", " ", None, 7, "a\nb", "\udc80", "/" * 81, "__HIVE_DEFAULT_PARTITION__"])
def test_validate_output_rejects_invalid_run_name(spark, tmp_path, run):
    with pytest.raises(HierarulesError, match="run name"):
        validate_output(spark, Location.parse(tmp_path), run)


@pytest.fixture(params=["directory", pytest.param("catalog", marks=pytest.mark.slow)])
def location(request, spark, tmp_path, monkeypatch):
    if request.param == "directory":
        monkeypatch.chdir(tmp_path)
        yield "a [b] {c}*`d' %41 é"
    else:
        spark.sql("CREATE SCHEMA stored")
        yield "table:spark_catalog.stored"
        spark.sql("DROP SCHEMA stored CASCADE")


def test_rerun_replaces_only_its_own_rows(spark, location, caplog):
    with pytest.raises(HierarulesError, match="no finished run"):
        load_tagged_run(spark, location)
    first_attempt = write_tagged_run(spark, location, "first", SPECIAL_NAME)
    before = load_tagged_run(spark, location, None)
    write_tagged_run(spark, location, "other", QUOTED_NAME, row_counts=(2, 1, 0, 1))
    assert not caplog.messages
    write_tagged_run(spark, location, "again", QUOTED_NAME, row_counts=(2, 1, 0, None))
    second_attempt = write_tagged_run(spark, location, "second", SPECIAL_NAME)
    assert caplog.messages[-1].startswith(f"Replaced attempt {first_attempt} of the run")

    after = load_tagged_run(spark, location, SPECIAL_NAME)
    assert (before.run, before.attempt) == (SPECIAL_NAME, first_attempt)
    assert_run_has_tag(before, "first")
    assert after.attempt == second_attempt
    assert_run_has_tag(after, "second")
    assert read_current_tags(spark, location, "rules", SPECIAL_NAME) == ["second"] * 2
    assert collect_tags(load_tagged_run(spark, location, QUOTED_NAME)) == ["again"] * 4
    assert [row["run"] for row in list_runs(SparkEngine(spark), Location.parse(location))] == sorted(
        [QUOTED_NAME, SPECIAL_NAME]
    )
    assert read_current_tags(spark, location, "items", QUOTED_NAME) == ["again"] * 2
    assert read_current_tags(spark, location, "affinities", QUOTED_NAME) == []
    with pytest.raises(HierarulesError, match="several runs"):
        load_tagged_run(spark, location, None)
    with pytest.raises(HierarulesError, match="no run 'y'"):
        load_tagged_run(spark, location, "y")
    detail = spark.sql(f"DESCRIBE DETAIL {Location.parse(location).get_table('rules').identifier}").first()
    assert (detail.minReaderVersion, detail.minWriterVersion) == (1, 2)


@pytest.mark.slow
def test_idle_table_gets_empty_commit_before_rerun(spark, location, monkeypatch):
    write_tagged_run(spark, location, "old")
    monkeypatch.setattr(delta_tables, "_IDLE_THRESHOLD", timedelta(0))
    write_tagged_run(spark, location, "new")
    commits = list(Location.parse(location).get_table("rules").read_history(spark))
    assert [commit.belongs_to_run("a") for commit in commits[:3]] == [True, False, True]
    assert_run_has_tag(load_tagged_run(spark, location), "new")


def test_record_round_trips_redacted_and_newer_format_is_rejected(spark, tmp_path):
    fields = {"baskets": 2**40, "best_reached": {"lift": math.inf}, "segment_baskets": {"": 1, "é'": 2}}
    sources = {"transactions": "s3a://ann:hunter2@bucket/x", "fs.s3a.secret.key": "hunter2"}
    write_tagged_run(spark, tmp_path, "m", "/" * 80, row_counts=(1, 0, 0, 0), sources=sources, **fields)
    redacted_sources = {"transactions": "s3a://***@bucket/x", "fs.s3a.secret.key": "***"}
    assert load_tagged_run(spark, tmp_path, None).record == create_record(
        "m", (1, 0, 0, 0), sources=redacted_sources, **fields
    )

    spark.sql(f"UPDATE delta.`{tmp_path}/runs` SET format_version = 2")
    for operation in (
        lambda: load_tagged_run(spark, tmp_path, None),
        lambda: write_tagged_run(spark, tmp_path, "n"),
    ):
        with pytest.raises(HierarulesError, match=r"format version 2.*Upgrade"):
            operation()


def test_cluster_rejects_relative_path(spark, monkeypatch):
    monkeypatch.setattr(publishing, "is_single_machine", lambda _: False)
    with pytest.raises(HierarulesError, match="relative path"):
        validate_output(spark, Location.parse("out"), "a")


def test_error_traceback_contains_no_credentials(spark):
    message = "cannot reach s3a://ann:" + "hunter2@bucket"
    with (
        pytest.raises(HierarulesError, match=r"cannot reach s3a://\*\*\*@") as caught,
        translate_errors("write"),
    ):
        spark.range(1).select(F.raise_error(message)).collect()
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))


@pytest.mark.slow
def test_each_frame_is_computed_once(spark, tmp_path):
    log = tmp_path / "computed"

    def log_evaluation(batches):
        with log.open("a") as file:
            file.write("x")
        yield from batches

    frame = create_tagged_frame(spark, "m").coalesce(1)
    for expected in ("x" * 4, "x" * 8):
        write_tagged_run(
            spark,
            tmp_path,
            "m",
            frames=dict.fromkeys(DATA_TABLES, frame.mapInArrow(log_evaluation, frame.schema)),
        )
        assert log.read_text() == expected


@pytest.mark.parametrize(
    "scenario", ["delta", "parquet", "nested file", "file", "parent is table", "parent is file"]
)
def test_write_rejects_unmanaged_path(spark, tmp_path, scenario):
    location = tmp_path / "out[1]"
    rows = create_tagged_frame(spark, "m").withColumns({"run": F.lit("a"), "attempt": F.lit("1")})
    if scenario in ("delta", "parquet"):
        rows.write.format(scenario).partitionBy("run", "attempt").save(f"{location}/rules")
    elif scenario == "parent is table":
        rows.write.format("delta").save(str(location))
    else:
        file = {
            "nested file": location / "runs/deep/notes.txt",
            "file": location / "items",
            "parent is file": location,
        }[scenario]
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("user data")
    before = read_files(tmp_path)
    expected_message = r"did not create|is a Delta table|is a file"
    with pytest.raises(HierarulesError, match=expected_message):
        validate_output(spark, Location.parse(location), "a")
    with pytest.raises(HierarulesError, match=expected_message):
        write_tagged_run(spark, location, "m")
    assert read_files(tmp_path) == before


@pytest.mark.parametrize("definition", ["TABLE {} USING delta", "TABLE {} USING parquet", "VIEW {}"])
def test_write_rejects_unmanaged_catalog_table(spark, definition):
    with pytest.raises(HierarulesError, match="schema 'unmanaged' does not exist"):
        write_tagged_run(spark, "table:unmanaged", "m")
    spark.sql("CREATE SCHEMA unmanaged")
    try:
        spark.sql(f"CREATE {definition.format('unmanaged.rules')} AS SELECT 'a' AS run")
        with pytest.raises(HierarulesError, match=r"table:unmanaged\.rules is a table that"):
            write_tagged_run(spark, "table:unmanaged", "m")
        assert spark.table("unmanaged.rules").collect() == [("a",)]
        assert not spark.catalog.tableExists("unmanaged.items")
    finally:
        spark.sql("DROP SCHEMA unmanaged CASCADE")


@pytest.mark.slow
def test_copy_of_managed_rows_is_unmanaged(spark, tmp_path):
    write_tagged_run(spark, tmp_path / "managed", "m")
    rows = Location.parse(tmp_path / "managed").get_table("rules").read_rows(spark)
    rows.write.format("delta").save(f"{tmp_path}/unmanaged/rules")
    with pytest.raises(HierarulesError, match="did not create"):
        validate_output(spark, Location.parse(tmp_path / "unmanaged"), "a")


@pytest.mark.slow
def test_write_accepts_uncommitted_files_of_killed_first_write(spark, tmp_path):
    write_tagged_run(spark, tmp_path / "killed", "old")
    # A new path, so that the session has no cached snapshot of it.
    shutil.copytree(tmp_path / "killed", tmp_path / "out", ignore=shutil.ignore_patterns("0000*", ".0000*"))
    assert all(list((tmp_path / "out" / name).rglob("*.parquet")) for name in TABLES)
    write_tagged_run(spark, tmp_path / "out", "new")
    assert_run_has_tag(load_tagged_run(spark, tmp_path / "out"), "new")


def test_publish_table_replaces_runs_and_rejects_reserved_names(spark, tmp_path):
    location = Location.parse(tmp_path)
    for run, tag, row_count in [
        ("a", "old", 2),
        ("b", "old", 1),
        ("a", "new", 1),
        ("c", "", 0),
        ("b", "", 0),
    ]:
        publish_table(spark, location, "recommendations", run, create_tagged_frame(spark, tag, row_count))
    rows = location.get_table("recommendations").read_rows(spark).select("run", "tag").collect()
    assert rows == [("a", "new")]

    (tmp_path / "unmanaged").write_text("user data")
    for name, frame, expected_message in [
        ("unmanaged", spark.range(1), "did not create"),
        ("rules", spark.range(1), "reserved for mined runs"),
        ("recommendations", spark.range(1).toDF("Run"), "column name 'Run' is reserved"),
    ]:
        with pytest.raises(HierarulesError, match=expected_message):
            publish_table(spark, location, name, "a", frame)
