"""Writing a run. No transaction spans Delta tables, so its row in `runs` is committed last."""

import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.common.progress import logger
from hierarules_spark.spark.cluster import is_single_machine
from hierarules_spark.spark.configuration import override_default
from hierarules_spark.spark.errors import translate_errors
from hierarules_spark.spark.threads import map_in_threads
from hierarules_spark.storage.attempts import Attempt, validate_run_name
from hierarules_spark.storage.commits import Commit
from hierarules_spark.storage.delta_tables import DeltaTable
from hierarules_spark.storage.location import Location
from hierarules_spark.storage.ownership import PARTITION_COLUMNS
from hierarules_spark.storage.record import RunRecord
from hierarules_spark.storage.record_frame import build_record_frame
from hierarules_spark.storage.runs_table import DATA_TABLES, RUNS, get_row_counts, validate_format_version

TABLES = (*DATA_TABLES, RUNS)

# On S3 one driver's commit can overwrite another's, if both started before either was visible.
_S3_SCHEMES = ("s3:", "s3a:", "s3n:")
_S3_COMMIT_WAIT_SECONDS = 3


def validate_output(
    spark: SparkSession, location: Location, run: str, table_names: Collection[str] = TABLES
) -> None:
    """Raise if `run` cannot be written to `table_names` at `location`. Nothing is written."""
    validate_run_name(run)
    _inspect_tables(spark, location, table_names)


def publish_run(
    spark: SparkSession, location: Location, run: str, tables: Mapping[str, DataFrame], record: RunRecord
) -> str:
    """Replace `run` with `tables`, whose row counts must match `record`. Return the attempt id."""
    attempt = Attempt.for_run(run)
    table_exists, finished_attempts = _inspect_tables(spark, location, TABLES)
    # A run without affinities also writes that table, to remove the rows of the attempt that it replaces.
    row_counts = dict.fromkeys(DATA_TABLES, 0) | get_row_counts(record)

    def write_table(name: str) -> None:
        table = location.get_table(name)
        if table_exists[name]:
            table.ensure_recent_version(spark, attempt)
        _write_rows(table, tables[name], attempt, table_exists=table_exists[name])

    def verify_table(name: str) -> None:
        _verify_commit(spark, location.get_table(name), attempt, row_counts[name])

    with translate_errors(f"write the run {run!r} to {location}"), _disable_partition_sort(spark):
        map_in_threads(DATA_TABLES, write_table, spark)
        _wait_for_commits(location)
        # Two writers of one run can both pass this check only if their commits did not interleave.
        map_in_threads(DATA_TABLES, verify_table, spark)
        runs = location.get_table(RUNS)
        _write_rows(runs, build_record_frame(spark, record), attempt, table_exists=table_exists[RUNS])
        _wait_for_commits(location)
        history = runs.read_history(spark)
        if _find_attempt_commit(history, attempt) is None:
            raise _build_conflict_error(runs, run)
        previous_commit = next(history, None)
        if previous_commit and previous_commit.attempt not in finished_attempts:
            map_in_threads(DATA_TABLES, verify_table, spark)  # another writer may have finished meanwhile
    for replaced in finished_attempts:
        if replaced.run == run:
            logger.warning(f"Replaced attempt {replaced.id} of the run {run!r} at {location}")
    return attempt.id


def publish_table(spark: SparkSession, location: Location, name: str, run: str, frame: DataFrame) -> None:
    """Replace the rows of `run` in the standalone table `name` with `frame`, adding `run` and `attempt`."""
    attempt = Attempt.for_run(run)
    if name in TABLES:
        raise HierarulesError(f"The table name {name!r} is reserved for mined runs. Choose another name.")
    if conflicts := [column for column in frame.columns if column.lower() in PARTITION_COLUMNS]:
        raise HierarulesError(
            f"The column name {conflicts[0]!r} is reserved in the table {name!r}. Rename that column."
        )
    table = location.get_table(name)
    table_exists, _ = _inspect_tables(spark, location, [name])
    with translate_errors(f"write the run {run!r} to {table}"), _disable_partition_sort(spark):
        _write_rows(table, frame, attempt, table_exists=table_exists[name])
        _wait_for_commits(location)
        if _find_attempt_commit(table.read_history(spark), attempt) is None:
            # Replacing zero rows with zero rows creates no commit.
            is_no_op = frame.isEmpty() and not _count_run_rows(spark, table, run)
            if not is_no_op:
                raise _build_conflict_error(table, run)


def _inspect_tables(
    spark: SparkSession, location: Location, names: Collection[str]
) -> tuple[dict[str, bool], list[Attempt]]:
    """Return whether each of `names` exists, and the attempts in `runs`. Raise if one must not be written."""
    if location.is_relative and not is_single_machine(spark):
        raise HierarulesError(
            f"The location is a relative path, {location} on this machine, which a cluster's executors may "
            "not share. Use an absolute path on shared storage, a URI or 'table:catalog.schema'."
        )
    finished_attempts = []

    def inspect_table(name: str) -> bool:
        table = location.get_table(name)
        if not table.exists(spark):
            table.validate_creatable(spark)
            return False
        if name == RUNS:
            for row in table.read_rows(spark).select("run", "attempt", "format_version").collect():
                validate_format_version(row.asDict(), location)
                finished_attempts.append(Attempt(row.run, row.attempt))
        return True

    with translate_errors(f"use {location} for output"):
        return map_in_threads(names, inspect_table, spark), finished_attempts


def _disable_partition_sort(spark: SparkSession) -> AbstractContextManager[None]:
    """Keep Delta from sorting the rows by the partition columns, which are constant."""
    return override_default(spark, "spark.sql.maxConcurrentOutputFileWriters", "8")


def _write_rows(table: DeltaTable, frame: DataFrame, attempt: Attempt, *, table_exists: bool) -> None:
    if table_exists or not table.create_if_absent(frame, attempt):
        table.replace_run(frame, attempt)


def _find_attempt_commit(history: Iterator[Commit], attempt: Attempt) -> Commit | None:
    """Advance `history` past the newest commit of `attempt.run`, and return it if `attempt` made it.

    The history is read from the log files, so a cached snapshot cannot hide an overwritten commit.
    """
    commit = next((commit for commit in history if commit.belongs_to_run(attempt.run)), None)
    return commit if commit and commit.attempt == attempt else None


def _verify_commit(spark: SparkSession, table: DeltaTable, attempt: Attempt, expected_row_count: int) -> None:
    """Raise unless the current rows of `attempt.run` are the `expected_row_count` rows of `attempt`."""
    commit = _find_attempt_commit(table.read_history(spark), attempt)
    if commit is None:
        # Replacing zero rows with zero rows creates no commit.
        if expected_row_count or _count_run_rows(spark, table, attempt.run):
            raise _build_conflict_error(table, attempt.run)
        return
    row_count = _count_run_rows(spark, table, attempt.run) if commit.row_count is None else commit.row_count
    if row_count != expected_row_count:
        raise HierarulesError(
            f"{row_count:,} rows were written to {table}, but {expected_row_count:,} were expected. "
            "Rerun on input that does not change."
        )


def _count_run_rows(spark: SparkSession, table: DeltaTable, run: str) -> int:
    return table.read_rows(spark).where(F.col("run") == run).count()


def _build_conflict_error(table: DeltaTable, run: str) -> HierarulesError:
    return HierarulesError(
        f"Another job wrote to {table} at the same time, and overwrote the run {run!r}. Rerun it."
    )


def _wait_for_commits(location: Location) -> None:
    """On S3, wait until the in-flight commits of concurrent writers are visible."""
    if location.path_or_schema.lower().startswith(_S3_SCHEMES):
        time.sleep(_S3_COMMIT_WAIT_SECONDS)
