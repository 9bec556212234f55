"""Validating that a file without a header has only a basket on each line."""

import re
from collections import Counter
from itertools import pairwise

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.sources.csv_files import DELIMITERS
from hierarules_spark.sources.csv_head import Head, Row, detect_delimiter
from hierarules_spark.sources.csv_scan import FileStatistics
from hierarules_spark.sources.item_lists import LIST_PATTERN
from hierarules_spark.sources.paths import format_uri

_MIN_SAMPLE_ROW_COUNT = 4
_NUMBERED_NAME = re.compile(r"(\D*?)(\d+)")
_HEADING_WORD = re.compile(
    r"(?i)^[#%`]|(?<![a-z])(?:(?:item|product|basket|transaction|order|receipt|invoice|purchase|report|article)s?"
    r"|sales|export(?:ed)?|generated|t?id|sku)(?![a-z])|\b\d{4}-\d\d-\d\d\b|\b\d\d?[/.]\d\d?[/.]\d{4}\b"
)
_FOOTER_PATTERN = re.compile(
    r"(?i)^\W*(?:\d[\d,.]* (?:row|record|basket|transaction|line)s?\b|(?:grand )?totals?(?: [a-z]+)?\s*[:=]"
    r"|(?:grand )?totals?[\s,;]+[\d,.]+\W*$|end of (?:report|file|data|export)"
    r"|(?:generated|exported|printed)\b|page \d|source:)|^[-=`]{3,}"
)
_ALL_ITEMS_HINT = "If every line and field is part of a basket, pass `header=False`."


def has_list_lines(head: Head) -> bool:
    """Return whether each line is a list such as `['milk', 'tea']`. Raises if they have a header."""
    first_is_list, *are_lists = (bool(re.search(LIST_PATTERN, line.strip('"'))) for line in head.lines)
    if not first_is_list and are_lists and all(are_lists):
        raise _build_header_error(head, head.lines[0])
    return first_is_list and all(are_lists)


def choose_delimiter(head: Head, item_separator: str | None, *, has_named_fields: bool) -> str:
    """Return what separates the fields of a line. After a key, that can differ from `item_separator`."""
    common_delimiters = [other for other in DELIMITERS if all(other in line for line in head.lines)]
    if has_named_fields and common_delimiters:  # the first one, as in `7<tab>milk,tea`
        return min(common_delimiters, key=head.lines[0].index)
    return item_separator or detect_delimiter(max(head.lines, key=len))


def validate_not_spmf(head: Head, null_values: tuple[str, ...]) -> None:
    """Raise for the parts of SPMF's formats that are not items, unless the options exclude them."""
    if any(re.match(r"@(CONVERTED_FROM_|ITEM=)", line) for line in head.lines):
        raise HierarulesError(
            f"{head.location} is an SPMF file, whose @ lines are not baskets. Skip them with "
            "`read_option=comment=@`; the items are then its numbers."
        )
    if all(re.fullmatch(r"[\d ]+:[\d.]+:[\d. -]+", line) for line in head.lines):
        raise HierarulesError(
            f"{head.location} is an SPMF utility file. Read only its items with `header=False` `delimiter=:` "
            "`item=_c0` `item_separator=space`."
        )
    if all(line.split()[-2:] == ["-1", "-2"] for line in head.lines) and not {"-1", "-2"} <= set(null_values):
        raise HierarulesError(
            f"{head.location} is an SPMF sequence file, in which -1 and -2 are not items. To mine each "
            "sequence as one basket, pass `null_value=-1` and `null_value=-2`."
        )


def validate_only_baskets(head: Head, rows: list[Row]) -> None:
    """Raise if the first of `rows` is a title or a header, or if their first field is an id or a size."""
    if len(rows) > 1 and _is_heading(rows[0], rows[1:]):
        raise _build_header_error(head, rows[0].line)
    if (
        len(rows) >= _MIN_SAMPLE_ROW_COUNT
        and any(len(row.values) > 1 for row in rows)
        and _has_id_field(rows)
    ):
        raise HierarulesError(
            f"The first field of {head.location}, as in {rows[0].line[:80]!r}, appears to be an id or a "
            "count and not an item. Pass `header=False` with `basket=_c0` or `not_items=_c0`. "
            f"{_ALL_ITEMS_HINT}"
        )


def validate_no_footer(statistics: list[FileStatistics]) -> None:
    for file in statistics:
        if file.last_line and _FOOTER_PATTERN.search(file.last_line):
            raise HierarulesError(
                f"The last line of {format_uri(file.path)}, {file.last_line[:80]!r}, appears to be a footer. "
                f"Delete it. {_ALL_ITEMS_HINT}"
            )


def validate_no_other_delimiter(rows: list[Row], delimiter: str) -> None:
    """Raise if a field of `rows` contains a candidate that is more specific than `delimiter`."""
    candidates = DELIMITERS[DELIMITERS.find(delimiter) + 1 :]
    for row in rows:
        if any(candidate in field for field in row.fields for candidate in candidates):
            raise build_separator_error(row.line)


def build_separator_error(line: str) -> HierarulesError:
    return HierarulesError(
        f"The item separator in {line[:80]!r} is ambiguous. Set `item_separator`, such as ',' or ' '."
    )


def validate_same_delimiter(statistics: list[FileStatistics], delimiter: str) -> None:
    for file in statistics:
        if file.max_field_count == 1 and file.delimited_line_count:
            raise HierarulesError(
                f"{format_uri(file.path)} does not separate its items with {delimiter!r}, as the other files "
                "do. Use one separator in every file, or set `item_separator`."
            )


def _build_header_error(head: Head, line: str) -> HierarulesError:
    return HierarulesError(
        f"The first line of {head.location}, {line[:80]!r}, appears to be a header or a title. Name its "
        "column of lists with `item`, or its column of basket ids with `basket`; pass `header=True` if "
        f"every column has items; or skip a title with `skip_rows`. {_ALL_ITEMS_HINT}"
    )


def _is_heading(first_row: Row, rows: list[Row]) -> bool:
    """Return whether `first_row` differs from the baskets `rows` in one of the ways that headings do."""
    values = first_row.values
    row_counts = Counter(value for row in rows for value in set(row.values))
    column_numbers = [str(index) for index in range(len(first_row.fields))]
    if (
        first_row.fields in (column_numbers, ["", *column_numbers[:-1]]) and len(values) > 1
    ):  # as pandas writes
        return all(len(row.fields) == len(first_row.fields) for row in rows)
    if any(value in row_counts for value in values):
        return False
    line_indices = [row.line_index for row in [first_row, *rows]]
    first_gap, *other_gaps = (after - before > 1 for before, after in pairwise(line_indices))
    is_only_isolated_row = all(any(row_counts[value] > 1 for value in row.values) for row in rows)
    return (
        _has_numbered_names(values)
        or 2 * sum(bool(_HEADING_WORD.search(value)) for value in values) >= len(values)
        or (all(map(str.isdigit, row_counts)) and not all(map(str.isdigit, values)))
        or (len(rows) > 1 and first_gap and not any(other_gaps))
        or (len(rows) >= _MIN_SAMPLE_ROW_COUNT and is_only_isolated_row)
        or (
            len(rows) >= _MIN_SAMPLE_ROW_COUNT - 1
            and _has_id_field(rows)
            and not _has_id_field([first_row, *rows])
        )
    )


def _has_numbered_names(values: list[str]) -> bool:
    """Return whether `values` end like `V1,V2` or `Count,Item 1,Item 2`."""
    matches = [match for match in map(_NUMBERED_NAME.fullmatch, values) if match and match[1]]
    numbers = [int(match[2]) for match in matches]
    return (
        len(matches) >= max(2, len(values) / 2)
        and len({match[1] for match in matches}) == 1
        and numbers[0] <= 2
        and numbers == list(range(numbers[0], numbers[0] + len(numbers)))
    )


def _has_id_field(rows: list[Row]) -> bool:
    """Return whether the first fields of `rows` ascend like `T1`, `T2`, or count the other fields."""
    if all(row.fields[0] == str(len(row.values) - 1) for row in rows):
        return True
    matches = [_NUMBERED_NAME.fullmatch(row.fields[0]) for row in rows]
    numbers = [int(match[2]) for match in matches if match and len(match[2]) < 100]
    if len(numbers) < len(rows) or len({match[1] for match in matches if match}) > 1:
        return False
    has_numeric_items = any(value.isdigit() for row in rows for value in row.values[1:])
    if has_numeric_items:
        return all(before < after for before, after in pairwise(numbers))
    is_numeric = rows[0].fields[0].isdigit()  # and so unlike every item
    return is_numeric or all(before < after for before, after in pairwise(numbers))
