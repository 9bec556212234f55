"""Reading and querying the runs in a local directory without a JVM, through deltalake and DuckDB."""

import glob
import os
import shutil
import tempfile
import weakref
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse

import duckdb
import pyarrow as pa
from deltalake import DeltaTable
from deltalake.exceptions import DeltaError, TableNotFoundError

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.storage.attempts import Attempt
from hierarules_spark.storage.commits import Commit
from hierarules_spark.storage.engine import Relation, StoredTable, to_records
from hierarules_spark.storage.location import Location
from hierarules_spark.storage.ownership import (
    PARTITION_COLUMNS,
    build_unmanaged_error,
    has_ownership_metadata,
)

_MEMORY_LIMIT = "600MB"  # a larger sort or aggregation spills to a temporary directory
_MAX_THREADS = 4  # each needs its own buffers within `_MEMORY_LIMIT`
_BATCH_ROWS = 10_000


class UnsupportedTableError(HierarulesError):
    """A table uses Delta features that change the meaning of its data files, such as deletion vectors."""


class LocalEngine:
    """A relation is a string: a query in DuckDB's dialect."""

    def __init__(self) -> None:
        spill_directory = tempfile.mkdtemp(prefix="hierarules-")
        weakref.finalize(self, shutil.rmtree, spill_directory, ignore_errors=True)
        self._database = duckdb.connect(
            config={
                "memory_limit": _MEMORY_LIMIT,
                "threads": min(os.cpu_count() or 1, _MAX_THREADS),
                "temp_directory": spill_directory,
                "autoinstall_known_extensions": False,
                "python_enable_replacements": False,
            }
        )

    def open_table(self, location: Location, name: str) -> StoredTable | None:
        path = Path(location.path_or_schema, name)
        if not (path / "_delta_log").is_dir():
            return None
        try:
            table = DeltaTable(path.as_uri())
        except TableNotFoundError:  # a job was terminated before its first commit
            return None
        metadata_by_column = [field.metadata for field in table.schema().fields]
        if not has_ownership_metadata(name, metadata_by_column, table.metadata().partition_columns):
            raise build_unmanaged_error(path, "is a table")
        if table.protocol().min_reader_version > 1:
            raise UnsupportedTableError(
                f"{path} uses Delta features that only Spark reads. Set `engine=spark`."
            )
        return _LocalTable(self, path, table)

    def execute(self, sql: str, relations: Mapping[str, Relation]) -> pa.Table:
        with self.translate_errors("query the run"), self.open_cursor(relations) as cursor:
            return cursor.sql(_translate_sql(sql)).to_arrow_table()

    def stream(self, sql: str, relations: Mapping[str, Relation]) -> pa.RecordBatchReader:
        def read_batches(cursor: duckdb.DuckDBPyConnection) -> Iterator[pa.RecordBatch]:
            with self.translate_errors("query the run"), cursor:
                yield from reader

        with self.translate_errors("query the run"):
            cursor = self.open_cursor(relations)
            reader = cursor.sql(_translate_sql(sql)).arrow(_BATCH_ROWS)
        return pa.RecordBatchReader.from_batches(reader.schema, read_batches(cursor))

    def open_cursor(self, relations: Mapping[str, Relation]) -> duckdb.DuckDBPyConnection:
        """Return a new connection in which each of `relations` is a view."""
        cursor = self._database.cursor()
        cursor.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
        for name, rows in relations.items():
            if isinstance(rows, str):
                cursor.execute(f"CREATE TEMPORARY VIEW {name} AS {rows}")
            else:
                cursor.register(name, rows)
        return cursor

    @contextmanager
    def translate_errors(self, action: str) -> Iterator[None]:
        try:
            yield
        except (duckdb.Error, DeltaError, OSError) as error:
            cause = str(error).strip().partition("\n")[0][:400]
            raise HierarulesError(f"Could not {action}: {cause}") from error


@dataclass(frozen=True)
class _LocalTable:
    engine: LocalEngine
    path: Path
    table: DeltaTable

    def read_records(self) -> list[dict[str, Any]]:
        attempts = self._list_files(self.table)
        sql = self._build_scan_sql(self.table, attempts, ["filename"])
        with self.engine.open_cursor({}) as cursor:
            records = to_records(cursor.sql(sql).to_arrow_table())
        return [
            {"run": attempt.run, "attempt": attempt.id, **record}
            for record in records
            for attempt in [attempts[record.pop("filename")]]
        ]

    def read_history(self) -> Iterator[Commit]:
        return map(Commit.from_history_row, self.table.history())

    def read_attempt(
        self, attempt: Attempt, version: int, row_count: int, added_columns: Collection[str]
    ) -> str | None:
        try:
            table = self.table if version == self.table.version() else DeltaTable(self.path.as_uri(), version)
        except DeltaError:  # log cleanup removed that version
            return None
        files = [file for file, owner in self._list_files(table).items() if owner == attempt]
        if not all(Path(file).is_file() for file in files):
            return None
        sql = self._build_scan_sql(table, files, added_columns)
        with self.engine.open_cursor({}) as cursor:
            return sql if cursor.sql(f"SELECT count(*) FROM ({sql})").fetchall() == [(row_count,)] else None

    def _list_files(self, table: DeltaTable) -> dict[str, Attempt]:
        """Return the absolute path of each data file, with the values of its partition columns."""
        actions = table.get_add_actions(flatten=True)
        columns = [
            actions.column(name).to_pylist() for name in ("path", "partition.run", "partition.attempt")
        ]
        return {
            str(self.path / unquote(urlparse(uri).path)): Attempt(run, attempt_id)
            for uri, run, attempt_id in zip(*columns, strict=True)
        }

    def _build_scan_sql(
        self, table: DeltaTable, files: Collection[str], added_columns: Collection[str]
    ) -> str:
        """Return a query for the rows of `files` in the schema of `table`, which may have more columns."""
        empty_table = pa.Table.from_batches([], pa.schema(table.schema().to_arrow()))
        with self.engine.open_cursor({}) as cursor:
            relation = cursor.from_arrow(empty_table)
            types = dict(zip(relation.columns, map(str, relation.types), strict=True))
        types |= {name: "VARCHAR" for name in added_columns if name not in types}
        columns = {_quote_text(name, '"'): types[name] for name in types if name not in PARTITION_COLUMNS}
        sql = f"SELECT {', '.join(f'NULL::{columns[name]} AS {name}' for name in columns)} WHERE FALSE"
        if files:
            patterns = ", ".join(_quote_text(glob.escape(file), "'") for file in files)
            has_filename = "filename" in added_columns
            options = f"hive_partitioning = false, union_by_name = true, filename = {has_filename}"
            sql += f" UNION ALL BY NAME FROM read_parquet([{patterns}], {options})"
        return f"SELECT {', '.join(columns)} FROM ({sql})"  # a file may also store the partition columns


def _quote_text(text: str, quote: str) -> str:
    return quote + text.replace(quote, 2 * quote) + quote


def _translate_sql(sql: str) -> str:
    import sqlglot  # slow to import, and listing runs does not need it

    query = sqlglot.parse_one(sql, read="spark")
    for select in query.find_all(sqlglot.exp.Select):
        select.set("hint", None)
    return query.sql("duckdb", copy=False, unsupported_level=sqlglot.ErrorLevel.RAISE)
