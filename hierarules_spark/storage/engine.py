"""The interface through which Spark or DuckDB reads and queries the tables of runs."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager
from typing import Any, Protocol

import pyarrow as pa

from hierarules_spark.storage.attempts import Attempt
from hierarules_spark.storage.commits import Commit
from hierarules_spark.storage.location import Location

Relation = Any  # rows that an engine can query: a `pa.Table`, or a lazy value of that engine's own type


class StoredTable(Protocol):
    """An existing Delta table that Hierarules manages."""

    def read_records(self) -> list[dict[str, Any]]:
        """Return all current rows, with maps as dictionaries and timestamps in UTC."""

    def read_history(self) -> Iterator[Commit]:
        """Yield the commits in the log, newest first."""

    def read_attempt(
        self, attempt: Attempt, version: int, row_count: int, added_columns: Collection[str]
    ) -> Relation | None:
        """Return the rows of `attempt` at `version`, or None unless exactly `row_count` are readable.

        The partition columns are omitted. Those of `added_columns` that the table lacks are null strings.
        """


class Engine(Protocol):
    """`sql` is one query in Spark's dialect, which refers to `relations` by their keys."""

    def open_table(self, location: Location, name: str) -> StoredTable | None:
        """Return the table `name`, or None if it is absent. Raise if Hierarules does not manage it."""

    def execute(self, sql: str, relations: Mapping[str, Relation]) -> pa.Table: ...

    def stream(self, sql: str, relations: Mapping[str, Relation]) -> pa.RecordBatchReader: ...

    def translate_errors(self, action: str) -> AbstractContextManager[None]:
        """Turn the engine's errors into a HierarulesError that starts with "Could not `action`"."""


def to_records(rows: pa.Table | pa.RecordBatch) -> list[dict[str, Any]]:
    """Return `rows` as dictionaries, in which the value of a map column is also a dictionary."""
    records = rows.to_pylist()
    for name in [field.name for field in rows.schema if pa.types.is_map(field.type)]:
        for record in records:
            record[name] = None if record[name] is None else dict(record[name])
    return records
