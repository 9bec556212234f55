"""Delimited files as raw lines and records, with their encoding and quoting."""

import csv
from collections.abc import Iterable, Iterator, Sequence

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.sources.charsets import BYTE_ORDER_MARK, REPLACEMENT_CHARACTER, Charset
from hierarules_spark.sources.files import Files
from hierarules_spark.sources.patterns import UNIT_SEPARATOR
from hierarules_spark.spark.error_messages import BROKEN_QUOTE_HINT, ENCODING_HINT
from hierarules_spark.spark.errors import build_error_column

DELIMITERS = ",;\t|"  # the candidates for detection, in ascending order of specificity
_MAX_FIELD_LENGTH = 2**31 - 1
_PARTITION_ROW_MASK = (1 << 33) - 1  # the bits of monotonically_increasing_id that count a partition's rows


class CsvFiles:
    """Delimited `files` that Spark reads, and the options that do not depend on the delimiter.

    Lines and records have their file's path in `_file`, and the byte offset of their split in `_block_start`.
    """

    def __init__(self, files: Files, charset: Charset, skip_rows: int) -> None:
        self.files, self.charset, self.skip_rows = files, charset, skip_rows
        self.quote = files.options.get("quote", '"')
        self.escape = files.options.get("escape", self.quote)
        self.comment_prefix = files.options.get("comment", "")
        if len(self.quote) > 1 or len(self.escape) > 1:
            raise HierarulesError(
                "The reader options quote and escape must each be one character or empty; "
                f"got {self.quote!r} and {self.escape!r}."
            )

    def read_lines(self) -> DataFrame:
        """Return the lines as Spark decodes them, in `value`."""
        lines = _add_file_position(self.files.load("text", wholetext=str(self.charset.is_utf16)))
        line = F.col("value")
        if self.charset.spark_name != "UTF-8":
            line = F.decode(line.cast("binary"), self.charset.spark_name)
        if self.charset.is_utf16:
            line = F.explode(F.split(F.regexp_replace(line, f"^{BYTE_ORDER_MARK}", ""), r"\r\n?|\n"))
        return lines.withColumn("value", line)

    def get_line_position(self) -> Column:
        """Return a number that increases with the lines of a file, by 1 within its first split."""
        return F.col("_block_start") + F.monotonically_increasing_id().bitwiseAND(_PARTITION_ROW_MASK)

    def parse_records(self, schema: T.StructType, delimiter: str, options: dict[str, str]) -> DataFrame:
        """Return the records as Spark's CSV parser reads them with `options`, which include `delimiter`."""
        return _add_file_position(self.files.load("csv", schema, encoding=self.charset.spark_name, **options))

    def is_record(self, line: Column) -> Column:
        """Return whether `line` is neither blank nor a comment, both of which the CSV parser drops."""
        is_non_blank = (line >= "!") | (F.btrim(line, F.lit(" \t")) != "")  # btrim is slow
        return is_non_blank & ~line.startswith(self.comment_prefix) if self.comment_prefix else is_non_blank

    def parse_lines(self, lines: Sequence[str], delimiter: str) -> Iterator[tuple[slice, list[str]]]:
        """Parse `lines` on the driver. Yield the range of lines and the fields of each record."""
        # The csv module accepts only single-character delimiters.
        prepared_lines: Iterable[str] = (
            "\n"
            if self.comment_prefix and line.startswith(self.comment_prefix)
            else line.replace(delimiter, UNIT_SEPARATOR) + "\n"
            for line in lines
        )
        reader = csv.reader(
            prepared_lines,
            delimiter=UNIT_SEPARATOR,
            quotechar=self.quote or None,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            escapechar=self.escape if self.escape not in ("", self.quote) else None,
            skipinitialspace=True,
        )
        start, previous_limit = 0, csv.field_size_limit(_MAX_FIELD_LENGTH)
        try:
            for fields in reader:
                yield (
                    slice(start, reader.line_num),
                    [field.replace(UNIT_SEPARATOR, delimiter) for field in fields],
                )
                start = reader.line_num
        except csv.Error as error:
            raise HierarulesError(f"{self.files.location} is not CSV: {error}. {BROKEN_QUOTE_HINT}") from None
        finally:
            csv.field_size_limit(previous_limit)

    def decode_value(self, raw_value: Column) -> Column:
        """Return the decoded `raw_value`. Invalid bytes fail the job, but only in a column that it uses."""
        value = self.charset.map_code_page(raw_value)
        encoding_error = build_error_column(
            "The value ",
            F.translate(value, REPLACEMENT_CHARACTER, "?"),
            f" is not {self.charset.name} text. {ENCODING_HINT}",
        )
        # Most values need neither mapping nor the slow btrim.
        is_plain = raw_value.between("!", "~") & ~raw_value.endswith("\0") & ~raw_value.endswith("\x1a")
        if self.charset.upper_half:
            is_plain &= F.octet_length(raw_value) == F.length(raw_value)
        return (
            F.when(is_plain & ~raw_value.contains(REPLACEMENT_CHARACTER), raw_value)
            .when(value.contains(REPLACEMENT_CHARACTER), encoding_error)
            .otherwise(F.btrim(value, F.lit("\0\x1a" + BYTE_ORDER_MARK)))
        )


def _add_file_position(rows: DataFrame) -> DataFrame:
    return rows.select(
        "*",
        F.col("_metadata.file_path").alias("_file"),
        F.col("_metadata.file_block_start").alias("_block_start"),
    )
