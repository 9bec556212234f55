"""Loading a run with either engine: all rows of the attempt that `runs` records, or an error."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from operator import itemgetter
from typing import Any

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.common.formatting import format_suggestion, format_truncated_list
from hierarules_spark.spark.threads import map_in_threads
from hierarules_spark.storage.attempts import Attempt, validate_run_name
from hierarules_spark.storage.engine import Engine, Relation, StoredTable
from hierarules_spark.storage.location import Location
from hierarules_spark.storage.record import RunRecord
from hierarules_spark.storage.runs_table import RUNS, get_row_counts, parse_record, validate_format_version

# The string columns that earlier releases did not write. They are null in the runs of those releases.
_ADDED_COLUMNS = {"rules": ["covered_by_rule"]}


@dataclass(frozen=True)
class StoredRun:
    """One attempt. Its `tables` are pinned to table versions, so a later rerun does not change them."""

    run: str
    attempt: str
    finished_at: datetime
    record: RunRecord
    tables: dict[str, Relation]  # without the columns `run` and `attempt`


def load_run(engine: Engine, location: Location, run: str | None = None) -> StoredRun:
    """Return the last finished attempt of `run`, or of the only run at `location` if `run` is None."""
    if run is not None:
        validate_run_name(run)
    row = find_run_row(list_runs(engine, location), location, run)
    validate_format_version(row, location)
    attempt, record = Attempt(row["run"], row["attempt"]), parse_record(row)
    row_counts = get_row_counts(record)
    with engine.translate_errors(f"read {location}"):
        tables = map_in_threads(
            row_counts, lambda name: _read_attempt(engine, location, name, attempt, row_counts[name])
        )
    return StoredRun(attempt.run, attempt.id, row["finished_at"], record, tables)


def list_runs(engine: Engine, location: Location) -> list[dict[str, Any]]:
    """Return the rows of `runs`, one per finished run, sorted by run name. Raise if there is none."""
    with engine.translate_errors(f"read {location}"):
        table = engine.open_table(location, RUNS)
        rows = table.read_records() if table else []
    if not rows:
        raise HierarulesError(f"There is no finished run at {location}. Name the output location of a run.")
    return sorted(rows, key=itemgetter("run", "attempt"))


def find_run_row(rows: list[dict[str, Any]], location: Location, run: str | None) -> dict[str, Any]:
    """Return the one of `rows` that records `run`, or the only one if `run` is None."""
    matches = [row for row in rows if run in (None, row["run"])]
    if len(matches) == 1:
        return matches[0]
    names = [row["run"] for row in rows]
    if run is None:
        raise HierarulesError(
            f"{location} contains several runs: {format_truncated_list(names, 20)}. Name one."
        )
    if matches:
        raise HierarulesError(f"{location} records the run {run!r} {len(matches)} times. Rerun it.")
    raise HierarulesError(
        f"{location} has no run {run!r}, only {format_truncated_list(names, 20)}."
        + (format_suggestion(run, names) or " Name one of those.")
    )


def _read_attempt(
    engine: Engine, location: Location, name: str, attempt: Attempt, row_count: int
) -> Relation:
    """Return the rows of `attempt` at the newest version of the table `name` that has all `row_count`."""
    if table := engine.open_table(location, name):
        for version in _find_candidate_versions(table, attempt):
            rows = table.read_attempt(attempt, version, row_count, _ADDED_COLUMNS.get(name, ()))
            if rows is not None:
                return rows
    raise HierarulesError(
        f"The run {attempt.run!r} is incomplete in the table {name} at {location}: its rows were deleted, or "
        "an unfinished job replaced them and VACUUM or log cleanup has since removed them. Rerun it."
    )


def _find_candidate_versions(table: StoredTable, attempt: Attempt) -> Iterator[int]:
    """Yield the current version of `table`, then the version before each later attempt of the same run."""
    for index, commit in enumerate(table.read_history()):
        if index == 0:
            yield commit.version
        if commit.attempt == attempt:
            return
        if commit.belongs_to_run(attempt.run) and commit.version > 0:
            yield commit.version - 1
