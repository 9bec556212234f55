"""Locating the header of a delimited file, which the named columns identify, below any title."""

from collections.abc import Sequence
from dataclasses import dataclass

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.common.names import normalize_name
from hierarules_spark.sources.csv_files import DELIMITERS
from hierarules_spark.sources.csv_head import Head, Row, detect_delimiter

MAX_TITLE_ROWS = 50
SKIP_ROWS_HINT = "Skip the lines before the header with `skip_rows` (`taxonomy_skip_rows` for a taxonomy)"
_SAMPLE_ROW_COUNT = 20


@dataclass(frozen=True)
class Header:
    delimiter: str
    row: Row
    column_count: int  # can exceed the header's fields: some exports end only the other rows with a delimiter


def fold_name(name: str) -> str:
    """Return the form in which column names are compared."""
    return normalize_name(name).casefold()


def match_names(fields: Sequence[str], names: Sequence[str]) -> list[int]:
    """Return the index in `fields` of each of the `names` that occurs there."""
    index_by_name = {fold_name(field): index for index, field in reversed(list(enumerate(fields)))}
    return [index_by_name[name] for name in dict.fromkeys(map(fold_name, names)) if name in index_by_name]


def find_header(head: Head, delimiter: str | None, columns: Sequence[str]) -> Header:
    """Return the first row that has the most of `columns`. A `delimiter` of None is detected."""
    best_indices: list[int] = []
    best_rows: list[Row] = []
    for candidate in (
        [delimiter] if delimiter else dict.fromkeys([detect_delimiter(head.lines[0]), *DELIMITERS])
    ):
        rows = head.parse_rows(candidate)
        for row_index, row in enumerate(rows[:MAX_TITLE_ROWS]):
            indices = match_names(row.fields, columns)
            if not best_rows or len(indices) > len(best_indices):
                best_delimiter, best_rows, header_index, best_indices = candidate, rows, row_index, indices
            if len(best_indices) == len(columns):
                break
        if len(best_indices) == len(columns):
            break
    header_row, *data_rows = best_rows[header_index:]
    _validate_title(head, best_rows[:header_index], header_row, data_rows, best_indices)
    _validate_width(head, header_row, data_rows, is_delimiter_explicit=delimiter is not None)
    column_count = max(len(header_row.fields), min((len(row.fields) for row in data_rows), default=0))
    return Header(best_delimiter, header_row, column_count)


def _validate_title(
    head: Head, title_rows: list[Row], header_row: Row, data_rows: list[Row], named_indices: list[int]
) -> None:
    """Raise if one of `title_rows` has the shape of the data, as in a file sorted with its header."""

    def has_named_values(row: Row) -> bool:
        return all(index < len(row.fields) and row.fields[index] for index in named_indices)

    value_counts = [len(row.values) for row in data_rows[:_SAMPLE_ROW_COUNT] if has_named_values(row)]
    min_count = max(2, min(value_counts, default=len(header_row.values)))
    for row in title_rows:
        if has_named_values(row) and min_count <= len(row.values) <= len(header_row.fields):
            raise HierarulesError(
                f"{head.location} has {row.line[:80]!r} above its header, which may be a title or data. "
                f"{SKIP_ROWS_HINT}: there are {header_row.line_index}. Or move the header to the top."
            )


def _validate_width(
    head: Head, header_row: Row, data_rows: list[Row], *, is_delimiter_explicit: bool
) -> None:
    """Raise if `header_row` has too few fields to be the header of `data_rows`."""
    names = header_row.fields
    has_several_fields = any(field for row in data_rows[:5] for field in row.fields[1:])
    has_other_delimiter = (
        len(names) == 1
        and not is_delimiter_explicit
        and any(other in row.fields[0] for row in data_rows[:5] for other in DELIMITERS if other != ",")
    )
    has_extra_fields = any(field for row in data_rows[:1] for field in row.fields[len(names) :])
    if has_extra_fields or (not any(names[1:]) and (has_several_fields or has_other_delimiter)):
        raise HierarulesError(
            f"The first line of {head.location}, {header_row.line[:80]!r}, has fewer fields than the rows "
            f"after it. {SKIP_ROWS_HINT}, set `delimiter`, or use `layout=baskets` if each line is a basket."
        )
