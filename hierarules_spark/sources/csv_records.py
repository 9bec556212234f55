"""Splitting delimited files into fields: with Spark's CSV parser, or directly if no field is quoted."""

from collections.abc import Callable
from dataclasses import dataclass

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from hierarules_spark.sources.charsets import BYTE_ORDER_MARK
from hierarules_spark.sources.csv_files import CsvFiles
from hierarules_spark.sources.csv_head import Head
from hierarules_spark.sources.csv_header import Header, fold_name
from hierarules_spark.sources.csv_rows import skip_leading_lines, skip_leading_records, skip_titles
from hierarules_spark.sources.csv_scan import FileStatistics, is_header_line
from hierarules_spark.sources.item_lists import build_stray_quote_error
from hierarules_spark.sources.patterns import UNIT_SEPARATOR, count_separators, escape_regex, split_string
from hierarules_spark.spark.errors import build_error_column

_CORRUPT_RECORD = "_ragged_row"
_SEPARATOR_FIELD = "sep="  # the first field of Excel's `sep=;` line


@dataclass(frozen=True)
class CsvStructure:
    """The structure of the files that `head` begins."""

    head: Head
    delimiter: str
    header: Header | None
    column_count: int
    statistics: list[FileStatistics]

    @property
    def has_multiline_fields(self) -> bool:
        return any(file.has_multiline_fields for file in self.statistics)

    @property
    def has_titles(self) -> bool:
        return bool(self.head.csv_files.skip_rows) or any(file.title_line_count for file in self.statistics)

    @property
    def is_regular(self) -> bool:
        """Whether the scan has validated every record, and a header differs from data in its first field."""
        csv_files = self.head.csv_files
        has_irregular_lines = any(file.irregular_line_count for file in self.statistics)
        needs_all_fields = self.has_titles or self.has_multiline_fields or csv_files.charset.is_utf16
        return not (has_irregular_lines or needs_all_fields or csv_files.files.options)


@dataclass(frozen=True)
class Records:
    """The data rows in `frame`, and their undecoded fields: one by one, or joined by `separator`."""

    frame: DataFrame
    get_field: Callable[[int], Column]
    joined_fields: Column
    separator: str


def parse_records(structure: CsvStructure) -> Records:
    """Parse the files. A record with too few fields is padded with nulls; one with too many fails the job."""
    csv_files, delimiter = structure.head.csv_files, structure.delimiter
    names = [f"_c{index}" for index in range(structure.column_count)]
    schema = T.StructType([T.StructField(name, T.StringType()) for name in [*names, _CORRUPT_RECORD]])
    options = {
        "sep": delimiter.replace("\\", "\\\\"),
        "escape": csv_files.escape,
        "multiLine": str(csv_files.charset.is_utf16 or structure.has_multiline_fields),
        "ignoreLeadingWhiteSpace": "true",
        "unescapedQuoteHandling": "RAISE_ERROR",
        "columnNameOfCorruptRecord": _CORRUPT_RECORD,
        "maxColumns": str(structure.column_count + 20_000),
    }
    records = csv_files.parse_records(schema, delimiter, options)
    # SQL, because building a Column for each of a thousand fields takes seconds.
    fields = F.expr(f"array({', '.join(names)})")
    if structure.header and structure.is_regular:  # Spark then parses only the columns that the job uses
        records = records.where(~F.col("_c0").eqNullSafe(F.lit(structure.header.row.fields[0] or None)))
    else:
        records = _select_valid_data(structure, records, names, fields)
    joined_fields = F.array_join(fields, UNIT_SEPARATOR, "")
    return Records(records, lambda index: F.col(names[index]), joined_fields, UNIT_SEPARATOR)


def _select_valid_data(
    structure: CsvStructure, records: DataFrame, names: list[str], fields: Column
) -> DataFrame:
    """Drop titles, headers and blank rows from `records`, whose columns `names` form the array `fields`."""
    csv_files, delimiter = structure.head.csv_files, structure.delimiter
    if structure.header:
        records = _drop_headers(
            structure, records, _is_header_record(csv_files, names, structure.header.row.fields)
        )
    else:
        records = skip_leading_records(csv_files, records)
        if structure.head.declared_delimiter:
            records = records.where(
                ~F.lower(F.replace("_c0", F.lit(BYTE_ORDER_MARK))).eqNullSafe(_SEPARATOR_FIELD)
            )

    quote, raw_record = escape_regex(csv_files.quote or "\n"), F.col(_CORRUPT_RECORD)
    unquoted = F.regexp_replace(raw_record, f"{quote}[^{quote}]*{quote}", "x")
    has_extra_fields = raw_record.isNotNull() & (F.size(split_string(unquoted, delimiter)) > len(names))
    is_data = F.when(
        has_extra_fields, _build_field_count_error(structure, F.btrim(raw_record, F.lit("\r\n")))
    )
    if structure.has_multiline_fields:
        merged_rows = _find_merged_rows(fields, delimiter)
        is_data = is_data.when(merged_rows.isNotNull(), build_stray_quote_error(merged_rows))
    return records.where(is_data.otherwise(F.expr(f"coalesce({', '.join(names)}) IS NOT NULL")))


def split_records(structure: CsvStructure) -> Records:
    """As `parse_records`, but without a column per field if the files have no quoted data."""
    csv_files, delimiter, header = structure.head.csv_files, structure.delimiter, structure.header
    if any(file.quoted_line_count or file.has_multiline_fields for file in structure.statistics):
        return parse_records(structure)
    lines = csv_files.read_lines()
    if header:
        lines = _drop_headers(structure, lines, is_header_line(csv_files, header))
    else:
        lines = skip_leading_lines(lines, csv_files.skip_rows)
        if structure.head.declared_delimiter:
            lines = lines.where(~F.col("value").rlike(f"(?i)^{_SEPARATOR_FIELD}{escape_regex(delimiter)}+$"))
    lines = lines.where(csv_files.is_record(F.col("value")))
    line = F.ltrim("value") if delimiter == " " else F.col("value")
    joined_fields = line
    if header:
        has_extra_fields = count_separators(line, delimiter) >= structure.column_count
        joined_fields = F.when(has_extra_fields, _build_field_count_error(structure, line)).otherwise(line)

    def get_field(index: int) -> Column:
        return F.get(split_string(F.substring_index(line, delimiter, index + 1), delimiter), index)

    return Records(lines, get_field, joined_fields, delimiter)


def _drop_headers(structure: CsvStructure, rows: DataFrame, is_header: Column) -> DataFrame:
    """Drop every copy of the header from `rows`, and what precedes the header in each file."""
    head = structure.head
    if structure.has_titles:
        header_line = fold_name(structure.header.row.line) if structure.header else None
        skipped_lines = head.raw_lines[: head.csv_files.skip_rows]
        rows = skip_titles(rows, is_header, sum(fold_name(line) == header_line for line in skipped_lines))
    return rows.where(~is_header)


def _build_field_count_error(structure: CsvStructure, row: Column) -> Column:
    return build_error_column(
        "The row ",
        row,
        f" has more than {structure.column_count} fields. Quote the values that contain "
        f"{structure.delimiter!r}, or correct `delimiter`.",
    )


def _find_merged_rows(fields: Column, delimiter: str) -> Column:
    """Return a field that contains the start of another record, as between two stray quotes, or null.

    The last line of such a field has the preceding fields of that record, the first with this record's shape.
    """

    def get_shape(string: Column) -> Column:
        return F.regexp_replace(F.regexp_replace(F.trim(string), r"\p{L}+", "a"), r"\d+", "0")

    def has_record_start(field: Column, index: Column) -> Column:
        parts = split_string(F.substring_index(field, "\n", -1), delimiter)
        shape = get_shape(parts[0])
        is_aligned = field.contains("\n") & (index > 0) & (F.size(parts) == index + 1)
        return is_aligned & shape.contains("0") & (shape == get_shape(F.col("_c0")))

    return F.get(F.filter(fields, has_record_start), 0)


def _is_header_record(csv_files: CsvFiles, field_names: list[str], names: list[str]) -> Column:
    """Return whether the fields equal the header's `names`, ignoring letter case, white space and quotes."""

    def normalize_value(string: Column) -> Column:
        # In multiline mode, Spark leaves the byte-order mark, and so the quotes, on a file's first field.
        return F.lower(F.translate(string, f" \xa0\t\r\n{BYTE_ORDER_MARK}{csv_files.quote}", ""))

    index, name = next((index, name) for index, name in enumerate(names) if name)
    field = csv_files.charset.map_code_page(F.col(field_names[index]))
    record = csv_files.charset.map_code_page(F.expr(f"concat_ws('', {', '.join(field_names)})"))
    is_header = (
        F.lower(field).contains(F.lower(F.lit(name[:1])))
        & (normalize_value(field) == normalize_value(F.lit(name)))
        & (normalize_value(record) == normalize_value(F.lit("".join(names))))
    )
    return F.coalesce(is_header, F.lit(False))
