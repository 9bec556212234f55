"""Reading a source of any format as a DataFrame."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from pyspark.sql import DataFrame, SparkSession

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.common.formatting import format_truncated_list
from hierarules_spark.common.redaction import redact
from hierarules_spark.sources.charsets import (
    get_charset,
    get_marked_encoding,
    transcode_to_utf8,
)
from hierarules_spark.sources.csv_documents import CsvDocuments
from hierarules_spark.sources.csv_files import CsvFiles
from hierarules_spark.sources.csv_head import Head, read_head
from hierarules_spark.sources.delimited import DelimitedText
from hierarules_spark.sources.delta import read_catalog_table, read_delta_path, validate_outside_delta_table
from hierarules_spark.sources.documents import Document, read_documents
from hierarules_spark.sources.files import Files, get_delta_version, list_files
from hierarules_spark.sources.formats import DATA_SUFFIXES, FORMATS, detect_format, validate_csv_options
from hierarules_spark.sources.hidden_files import validate_no_hidden_files
from hierarules_spark.sources.null_values import mask_columns
from hierarules_spark.sources.parquet import read_parquet
from hierarules_spark.sources.paths import build_pattern, make_absolute
from hierarules_spark.sources.typed_documents import read_typed_documents
from hierarules_spark.sources.workbooks import SHEET_DELIMITER, convert_workbook
from hierarules_spark.spark.errors import translate_errors
from hierarules_spark.spark.identifiers import CATALOG_PREFIX
from hierarules_spark.spark.paths import escape_glob


@dataclass(frozen=True, repr=False)
class Source:
    """A path, URI, glob or `table:catalog.schema.name`, and how to read it.

    A `format` of None is detected from the file names. `options` are passed to Spark's reader. `columns` are
    the names of keys, items or levels, which identify the header and the sheet. `is_used` selects the columns
    that the job reads, if they are known.
    """

    location: str
    format: str | None = None
    delimiter: str | None = None
    encoding: str | None = None
    skip_rows: int = 0
    options: Mapping[str, str] = field(default_factory=dict)
    header: bool = True
    null_values: tuple[str, ...] = ()
    sheet: str | None = None
    columns: tuple[str, ...] = ()
    is_used: Callable[[str], bool] | None = None

    def __post_init__(self) -> None:
        if not self.location.strip():
            raise HierarulesError(
                "The location of a source is blank. Use a path, a URI or table:catalog.schema.name."
            )
        if self.format not in (None, *FORMATS):
            raise HierarulesError(
                f"The format {self.format!r} is unknown. Use one of {format_truncated_list(FORMATS, 10)}."
            )
        if self.skip_rows < 0:
            raise HierarulesError(f"`skip_rows` must be >= 0; got {self.skip_rows}.")

    def __repr__(self) -> str:
        return f"Source({redact(self.location)!r})"

    def get_null_values(self) -> tuple[str, ...]:
        """Return `null_values`, and the value of Spark's option nullValue, which not every reader applies."""
        return (
            *self.null_values,
            *(value for key, value in self.options.items() if key.lower() == "nullvalue"),
        )


def read_table(spark: SparkSession, source: Source) -> DataFrame:
    """Return `source` as a table. Run actions on it within `translate_errors()`."""
    with translate_errors(f"read {source.location}"):
        opened = open_source(spark, source)
        return opened.read_table(header=source.header) if isinstance(opened, DelimitedText) else opened


def open_source(spark: SparkSession, source: Source) -> DataFrame | DelimitedText:
    """Return a frame, or a DelimitedText that the caller reads as a table or as baskets."""
    opened = _open_location(spark, source)
    return opened if isinstance(opened, DelimitedText) else mask_columns(opened, source.get_null_values())


def _open_location(spark: SparkSession, source: Source) -> DataFrame | DelimitedText:
    location, options = source.location, dict(source.options)
    if location.startswith(CATALOG_PREFIX):
        return read_catalog_table(spark, location.removeprefix(CATALOG_PREFIX), options)
    path = make_absolute(location)
    pattern = build_pattern(spark, path, options)
    version = get_delta_version(spark, pattern, options) if pattern == escape_glob(path) else None
    if version is not None and source.format not in (None, "delta"):
        raise HierarulesError(f"{location} is a Delta table, not {source.format}. Omit the format.")
    if version is not None or source.format == "delta":
        return read_delta_path(spark, path, version, options)
    files = list_files(spark, location, pattern, options)
    validate_no_hidden_files(files, DATA_SUFFIXES)
    if not files.paths:
        raise HierarulesError(f"{location} has no data files.")
    return _open_files(files, source)


def _open_files(files: Files, source: Source) -> DataFrame | DelimitedText:
    documents = read_documents(files) if ".zip" in files.suffixes else []
    format = source.format or detect_format(
        files.location, [document.path for document in documents] or files.paths
    )
    if source.sheet and format != "excel":
        raise HierarulesError(
            f"{files.location} is not a workbook, so it has no sheet {source.sheet!r}. Omit that."
        )
    if format in ("csv", "excel"):
        validate_csv_options(files.options)
        head = (
            _read_sheet_head(files, documents, source)
            if format == "excel"
            else _read_text_head(files, documents, source)
        )
        head.validate()
        declared_delimiter = SHEET_DELIMITER if format == "excel" else head.declared_delimiter
        delimiter = None if format == "excel" else source.delimiter
        return DelimitedText(head, delimiter, declared_delimiter, source.columns, source.get_null_values())
    return files.mark_partitions(_read_typed_files(files, documents, format, source))


def _read_typed_files(files: Files, documents: list[Document], format: str, source: Source) -> DataFrame:
    if format == "parquet" and not documents:
        validate_outside_delta_table(files)
        return read_parquet(files, source.is_used)
    if format == "json" and not documents and _can_spark_decode_json(source):
        encoding = {"encoding": source.encoding} if source.encoding else {}
        if not (records := files.load("json", None, mode="FAILFAST", **encoding)).columns:
            raise HierarulesError(f"{files.location} has no rows to read.")
        return records
    return read_typed_documents(files, documents or read_documents(files), format, source.encoding)


def _can_spark_decode_json(source: Source) -> bool:
    is_multiline = "multiline" in map(str.lower, source.options)
    return is_multiline or bool(re.fullmatch("(?i)utf-8|iso-8859-1", source.encoding or "utf-8"))


def _read_sheet_head(files: Files, documents: list[Document], source: Source) -> Head:
    sheets = [
        convert_workbook(document, source.sheet, source.columns)
        for document in documents or read_documents(files)
    ]
    return read_head(CsvDocuments(files, sheets, source.skip_rows))


def _read_text_head(files: Files, documents: list[Document], source: Source) -> Head:
    """Return the head of text that Spark reads if it can, and otherwise the driver."""
    if not documents and (charset := get_charset(source.encoding or "utf-8")):
        head = read_head(CsvFiles(files, charset, source.skip_rows))
        if source.encoding or (encoding := get_marked_encoding(head.first_bytes)) == "utf-8":
            return head
        return _read_text_head(files, documents, replace(source, encoding=encoding))
    decoded = [
        replace(document, content=transcode_to_utf8(document.content, source.encoding, document.path))
        for document in documents or read_documents(files)
    ]
    return read_head(CsvDocuments(files, decoded, source.skip_rows))
