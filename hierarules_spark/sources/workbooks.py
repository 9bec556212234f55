"""Spreadsheets. A sheet is converted to tab-separated text, so the rules for text files apply to it."""

import io
import zipfile
from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.csv

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.common.formatting import format_truncated_list
from hierarules_spark.sources.csv_header import MAX_TITLE_ROWS, match_names
from hierarules_spark.sources.documents import Document, validate_size

SHEET_DELIMITER = "\t"
_MAX_XML_BYTES = 1_000_000_000
_SHEET_HINT = "Name one with `sheet` (`taxonomy_sheet` for a taxonomy)."


def convert_workbook(document: Document, sheet_name: str | None, columns: Sequence[str]) -> Document:
    """Return the sheet `sheet_name` as UTF-8 text. The default is the only sheet that has the `columns`."""
    import fastexcel

    try:
        if zipfile.is_zipfile(io.BytesIO(document.content)):
            members = zipfile.ZipFile(io.BytesIO(document.content)).infolist()
            validate_size(document.path, sum(member.file_size for member in members), _MAX_XML_BYTES)
        workbook = fastexcel.read_excel(document.content)
        names = (
            [_find_sheet(document, workbook.sheet_names, sheet_name)] if sheet_name else workbook.sheet_names
        )
        sheets = [workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in names]
        tables = {sheet.name: sheet.to_arrow() for sheet in sheets if sheet.height}
    except (fastexcel.FastExcelError, zipfile.BadZipFile) as error:
        raise HierarulesError(
            f"Could not read {document.path} as a workbook: {str(error).splitlines()[0]}. Save it again "
            "without a password or, if it is text under that name, set `input_format=csv`."
        ) from None
    hidden_names = {sheet.name for sheet in sheets if sheet.visible != "visible"}
    name = _choose_sheet(document, tables, hidden_names, columns)
    text = io.BytesIO()
    pyarrow.csv.write_csv(
        tables[name], text, pyarrow.csv.WriteOptions(include_header=False, delimiter=SHEET_DELIMITER)
    )
    return replace(document, content=text.getvalue())


def _find_sheet(document: Document, names: list[str], requested_name: str) -> str:
    if indices := match_names(names, [requested_name]):
        return names[indices[0]]
    raise HierarulesError(
        f"{document.path} has no sheet {requested_name!r}; it has {format_truncated_list(names, 20)}. "
        f"{_SHEET_HINT}"
    )


def _choose_sheet(
    document: Document, tables: dict[str, pa.RecordBatch], hidden_names: set[str], columns: Sequence[str]
) -> str:
    """Return the name of the only sheet with the most `columns` in one row, preferring visible sheets."""
    if not tables:
        raise HierarulesError(f"{document.path} has no rows to read.")
    scores = {
        name: (
            max(
                len(match_names([value or "" for value in row.values()], columns))
                for row in table.slice(0, MAX_TITLE_ROWS).to_pylist()
            ),
            name not in hidden_names,
        )
        for name, table in tables.items()
    }
    best_score = max(scores.values())
    names = [name for name, score in scores.items() if score == best_score]
    if len(names) > 1:
        condition = f" with the columns {format_truncated_list(columns)}" if best_score[0] else ""
        raise HierarulesError(
            f"{document.path} has several sheets{condition}: {format_truncated_list(names, 20)}. "
            f"{_SHEET_HINT}"
        )
    return names[0]
