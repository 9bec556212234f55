"""CSV and other delimited text: every value is a string, and input that Spark would misread is an error.

`csv_header` finds the delimiter and the header in the first lines. `csv_scan` validates every file and
detects multiline fields, which restrict a file to one task. `csv_records` then parses the files.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.sources import basket_lines
from hierarules_spark.sources.cells import CELLS_COLUMN, Cells
from hierarules_spark.sources.csv_head import Head, detect_delimiter, read_head
from hierarules_spark.sources.csv_header import find_header
from hierarules_spark.sources.csv_records import (
    CsvStructure,
    Records,
    parse_records,
    split_records,
)
from hierarules_spark.sources.csv_rows import skip_leading_lines
from hierarules_spark.sources.csv_scan import scan_files
from hierarules_spark.sources.null_values import get_marker_metadata, mask_value
from hierarules_spark.sources.paths import format_uri
from hierarules_spark.spark.codes import DELIMITER_METADATA
from hierarules_spark.spark.columns import get_column

ColumnSelector = Callable[[list[str]], list[int]]


@dataclass(frozen=True)
class DelimitedText:
    """The delimited files that `head` begins, readable as a table or as cells.

    `delimiter` is the user's and `declared_delimiter` the file's; without either it is detected. `columns`
    identify the header.
    """

    head: Head
    delimiter: str | None
    declared_delimiter: str | None
    columns: Sequence[str]
    null_values: tuple[str, ...]

    def read_table(self, *, header: bool = True) -> DataFrame:
        """Return a column per field, named by the header, or `_c0`, `_c1`, ... if it is blank or absent."""
        structure = self._scan_table() if header else self._scan_headerless_table()
        return self._select_columns(
            structure, parse_records(structure), lambda names: list(range(len(names)))
        )

    def read_cells(self, select_columns: ColumnSelector) -> Cells:
        """Return the rows below the header. `select_columns` picks the names that also become columns."""
        return self._build_cells(self._scan_table(), select_columns)

    def read_ragged_cells(
        self,
        select_columns: ColumnSelector,
        item_separator: str | None,
        named_count: int,
        *,
        is_checked: bool,
    ) -> Cells:
        """Return lines of any length without a header, of whose fields `named_count` are not items.

        With `is_checked`, a line or a field that appears not to contain items is an error.
        """
        head = self.head
        basket_lines.validate_not_spmf(head, self.null_values)
        delimiter = (
            self.delimiter
            or self.declared_delimiter
            or basket_lines.choose_delimiter(head, item_separator, has_named_fields=named_count > 0)
        )
        rows = head.parse_rows(delimiter)
        if is_checked:
            basket_lines.validate_only_baskets(head, rows)
        has_lists = all(len(row.values) <= named_count + 1 for row in rows)
        is_detected = not (self.delimiter or item_separator)
        if is_detected and has_lists and not named_count:
            raise basket_lines.build_separator_error(max(head.lines, key=len))
        if is_detected and not self.declared_delimiter:
            basket_lines.validate_no_other_delimiter(rows, delimiter)
        statistics = scan_files(head.csv_files, delimiter)
        if is_checked:
            basket_lines.validate_no_footer(statistics)
        if is_detected:
            basket_lines.validate_same_delimiter(statistics, delimiter)
        column_count = max(file.max_field_count + file.opening_field_count for file in statistics)
        cells = self._build_cells(
            CsvStructure(head, delimiter, None, column_count, statistics), select_columns
        )
        return replace(cells, has_header=False, has_lists=has_lists and bool(item_separator or named_count))

    def read_lines(self, column_name: str) -> DataFrame:
        """Return each whole line in `column_name`, unquoted if it is one quoted field."""
        csv_files = self.head.csv_files
        lines = skip_leading_lines(csv_files.read_lines(), self.head.skipped_line_count)
        line = F.trim(csv_files.decode_value(F.col("value")))
        unquoted = F.replace(line.substr(F.lit(2), F.length(line) - 2), F.lit('""'), F.lit('"'))
        value = F.when(line.startswith('"') & line.endswith('"'), unquoted).otherwise(line)
        return self._select_with_partitions(
            lines.where(csv_files.is_record(F.col("value"))), [value.alias(column_name)]
        )

    def _scan_table(self) -> CsvStructure:
        head = self.head
        header = find_header(head, self.delimiter or self.declared_delimiter, self.columns)
        statistics = scan_files(head.csv_files, header.delimiter, header)
        for file in statistics:
            if file.title_line_count > header.row.line_index:  # a longer title than the validated one
                other_header = find_header(
                    read_head(head.csv_files, file.path), header.delimiter, header.row.values
                )
                if other_header.row.line_index != file.title_line_count:
                    raise HierarulesError(
                        f"{format_uri(file.path)} has many rows above its header. Move the header to the top."
                    )
        return CsvStructure(head, header.delimiter, header, header.column_count, statistics)

    def _scan_headerless_table(self) -> CsvStructure:
        head = self.head
        delimiter = self.delimiter or self.declared_delimiter or detect_delimiter(head.lines[0])
        column_count = max(len(row.fields) for row in head.parse_rows(delimiter))
        return CsvStructure(head, delimiter, None, column_count, scan_files(head.csv_files, delimiter))

    def _build_cells(self, structure: CsvStructure, select_columns: ColumnSelector) -> Cells:
        records = split_records(structure)
        frame = self._select_columns(
            structure, records, select_columns, records.joined_fields.alias(CELLS_COLUMN)
        )
        return Cells(
            frame,
            _get_column_names(structure),
            records.separator,
            self._read_value,
            delimiter=structure.delimiter,
        )

    def _select_columns(
        self,
        structure: CsvStructure,
        records: Records,
        select_columns: ColumnSelector,
        *other_columns: Column,
    ) -> DataFrame:
        names = _get_column_names(structure)
        metadata = {DELIMITER_METADATA: structure.delimiter, **get_marker_metadata(self.null_values)}
        columns = [
            self._read_value(records.get_field(index)).alias(names[index], metadata=metadata)
            for index in select_columns(names)
        ]
        return self._select_with_partitions(records.frame, [*columns, *other_columns])

    def _read_value(self, raw_value: Column) -> Column:
        return mask_value(self.head.csv_files.decode_value(raw_value), self.null_values)

    def _select_with_partitions(self, records: DataFrame, columns: list[Column]) -> DataFrame:
        files = self.head.csv_files.files
        partition_columns = (get_column(records.schema[name]) for name in files.partition_names)
        return files.mark_partitions(records.select(*columns, *partition_columns))


def _get_column_names(structure: CsvStructure) -> list[str]:
    names = structure.header.row.fields if structure.header else [""] * structure.column_count
    return [name or f"_c{index}" for index, name in enumerate(names)]
