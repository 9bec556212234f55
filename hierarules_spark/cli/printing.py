"""Results on standard output: as a table, as CSV or as JSON. No control character reaches a terminal."""

import json
import math
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import IO, TYPE_CHECKING, Any

import pyarrow as pa

from hierarules_spark.affinities.schema import AFFINITY_MEASURES
from hierarules_spark.cli.progress import end_progress
from hierarules_spark.common.formatting import escape_unprintable, format_number, format_table
from hierarules_spark.rules.measures import RULE_MEASURES
from hierarules_spark.storage.engine import to_records

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

_Record = dict[str, Any]

_FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r")
# A spreadsheet may also split a line at semicolons or tabs.
_CSV_SPECIAL_PATTERN = re.compile(r'[",;\t\r\n]')


def print_line(text: str) -> None:
    """Print `text`, with every unprintable character but the line feed escaped."""
    end_progress()
    print("\n".join(map(escape_unprintable, text.split("\n"))))


def print_note(text: str) -> None:
    """Print one line on standard error."""
    end_progress()
    sys.stdout.flush()
    print(escape_unprintable(text), file=sys.stderr)


def print_frame(frame: "DataFrame", format: str, table_columns: Sequence[str]) -> int:
    from hierarules_spark.spark.sql import stream_batches

    return print_batches(stream_batches(frame), format, table_columns)


def print_batches(reader: pa.RecordBatchReader, format: str, table_columns: Sequence[str]) -> int:
    return print_records(_iterate_records(reader), reader.schema.names, format, table_columns)


def print_records(
    records: Iterable[_Record], columns: Sequence[str], format: str, table_columns: Sequence[str]
) -> int:
    """Stream `records` as CSV or JSON, or print their `table_columns` as a table. Return the row count."""
    if format == "table":
        return print_table(records, table_columns)
    end_progress()
    if format == "csv":
        return _write_csv_records(records, columns, sys.stdout)
    return _write_json_records(records, sys.stdout)


def print_table(records: Iterable[_Record], columns: Sequence[str]) -> int:
    rows = [[_format_table_cell(name, record[name]) for name in columns] for record in records]
    print_line("\n".join(format_table([name.replace("_", " ") for name in columns], rows)))
    return len(rows)


def write_csv(reader: pa.RecordBatchReader, file: IO[str]) -> int:
    """Write `reader` so that a spreadsheet evaluates no string as a formula. Return the row count."""
    return _write_csv_records(_iterate_records(reader), reader.schema.names, file)


def _iterate_records(reader: pa.RecordBatchReader) -> Iterator[_Record]:
    for batch in reader:
        yield from to_records(batch)


def _write_csv_records(records: Iterable[_Record], columns: Sequence[str], file: IO[str]) -> int:
    is_terminal = file.isatty()

    def write_row(values: Iterable[Any]) -> None:
        line = ",".join(map(_format_csv_cell, values))
        file.write((escape_unprintable(line) if is_terminal else line) + "\n")

    write_row(columns)
    row_count = 0
    for record in records:
        write_row(record.values())
        row_count += 1
    return row_count


def _write_json_records(records: Iterable[_Record], file: IO[str]) -> int:
    row_count = 0
    file.write("[")
    for row_count, record in enumerate(records, start=1):
        values = {name: _to_json_value(value) for name, value in record.items()}
        file.write(("," if row_count > 1 else "") + "\n" + _format_json(values))
    file.write("\n]\n")
    return row_count


def _to_json_value(value: Any) -> Any:
    """Return `value` with what JSON lacks as strings, and with map entries in an order that is fixed."""
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    if isinstance(value, dict):
        return {key: _to_json_value(value[key]) for key in sorted(value)}
    return str(_to_local_time(value)) if isinstance(value, datetime) else value


def _format_json(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, default=str)
    if text.isprintable():
        return text
    return "".join(
        character if character.isprintable() else json.dumps(character)[1:-1] for character in text
    )


def _format_csv_cell(value: Any) -> str:
    if isinstance(value, float | int):
        return str(value)
    if isinstance(value, str):
        text = f"'{value}" if value.startswith(_FORMULA_PREFIXES) else value
    elif isinstance(value, list | dict):
        text = _format_json(_to_json_value(value))
    else:
        text = "" if value is None else str(_to_json_value(value))
    return '"' + text.replace('"', '""') + '"' if _CSV_SPECIAL_PATTERN.search(text) else text


def _format_table_cell(name: str, value: Any) -> str:
    if isinstance(value, float):
        name = name.removeprefix("other_")
        measure = RULE_MEASURES.get(name) or AFFINITY_MEASURES.get(name)
        return measure.format_value(value) if measure else format_number(value)
    if isinstance(value, datetime):
        return f"{_to_local_time(value):%Y-%m-%d %H:%M}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "-" if value is None else f"{value:,}" if isinstance(value, int) else str(value)


def _to_local_time(timestamp: datetime) -> datetime:
    return timestamp.astimezone().replace(tzinfo=None) if timestamp.tzinfo else timestamp
