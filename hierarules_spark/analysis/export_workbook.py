"""Writing Arrow tables as the sheets of an Excel workbook."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pyarrow as pa
import xlsxwriter

from hierarules_spark.common.errors import HierarulesError

MAX_ROW_COUNT = 1_048_575  # below the header
_MAX_STRING_LENGTH = 32_767
_COLUMN_WIDTHS = {"rule": 60, "pair": 60, "covered_by_rule": 60}
_DEFAULT_COLUMN_WIDTH = 22


def write_workbook(path: Path, sheets: Iterable[tuple[str, pa.RecordBatchReader]]) -> dict[str, int]:
    """Write each (name, rows) of `sheets`, with every string as a text cell. Return the row counts."""
    with xlsxwriter.Workbook(path, {"constant_memory": True, "use_zip64": True}) as workbook:
        header_format = workbook.add_format({"bold": True})
        return {
            name: _write_sheet(workbook.add_worksheet(name), reader, header_format) for name, reader in sheets
        }


def _write_sheet(sheet: Any, reader: pa.RecordBatchReader, header_format: Any) -> int:
    writers = []
    for index, field in enumerate(reader.schema):
        sheet.set_column(index, index, _COLUMN_WIDTHS.get(field.name, _DEFAULT_COLUMN_WIDTH))
        sheet.write_string(0, index, field.name, header_format)
        writers.append(_get_cell_writer(sheet, field.type))
    row_count = 0
    for batch in reader:
        for row in zip(*(column.to_pylist() for column in batch.columns), strict=True):
            row_count += 1
            for index, value in enumerate(row):
                if value is not None:
                    writers[index](row_count, index, value)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, row_count, len(writers) - 1)
    return row_count


def _get_cell_writer(sheet: Any, data_type: pa.DataType) -> Any:
    def write_text(row: int, column: int, value: str) -> None:
        if len(value) > _MAX_STRING_LENGTH:
            raise HierarulesError(
                f"{value[:40]!r}... exceeds the {_MAX_STRING_LENGTH:,} characters of a cell. Export CSV."
            )
        if value.startswith("<r>"):  # XlsxWriter would copy such a string into the file as XML
            sheet.write_rich_string(row, column, value[0], value[1], value[2:])
        else:
            sheet.write_string(row, column, value)

    if pa.types.is_boolean(data_type):
        return sheet.write_boolean
    return (
        sheet.write_number
        if pa.types.is_integer(data_type) or pa.types.is_floating(data_type)
        else write_text
    )
