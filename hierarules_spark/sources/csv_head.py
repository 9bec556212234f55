"""The first lines of a delimited file, which the driver parses to detect the file's structure."""

import csv
import re
from dataclasses import dataclass
from typing import NamedTuple

from pyspark.sql import functions as F

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.sources.charsets import REPLACEMENT_CHARACTER
from hierarules_spark.sources.csv_files import DELIMITERS, CsvFiles
from hierarules_spark.spark.error_messages import ENCODING_HINT

_HEAD_LINE_COUNT = 200
_MAX_SNIFFED_LENGTH = 5000
_SEPARATOR_LINE = re.compile(r'(?i)"?sep=(.)"?\1*')  # Excel's declaration of the delimiter
_BLANK_CHARACTERS = DELIMITERS + ' \xa0"'


class Row(NamedTuple):
    line_index: int  # of the row's first line, in its file
    line: str
    fields: list[str]  # trimmed

    @property
    def values(self) -> list[str]:
        """The non-blank fields."""
        return list(filter(None, self.fields))


@dataclass(frozen=True)
class Head:
    """The first lines of the file `path`, including those that `skip_rows` excludes."""

    csv_files: CsvFiles
    path: str
    first_bytes: bytes
    raw_lines: list[str]

    @property
    def location(self) -> str:
        return self.csv_files.files.location

    @property
    def declared_delimiter(self) -> str | None:
        """The delimiter that a first line of `sep=;` declares."""
        match = _SEPARATOR_LINE.fullmatch(self.raw_lines[0]) if self.raw_lines else None
        return match[1] if match else None

    @property
    def skipped_line_count(self) -> int:
        return max(self.csv_files.skip_rows, int(self.declared_delimiter is not None))

    @property
    def lines(self) -> list[str]:
        """The lines after the skipped ones that are neither blank nor comments."""
        comment_prefix = self.csv_files.comment_prefix or "\n"
        return [
            line
            for line in self.raw_lines[self.skipped_line_count :]
            if line.strip(_BLANK_CHARACTERS) and not line.startswith(comment_prefix)
        ]

    def parse_rows(self, delimiter: str) -> list[Row]:
        """Return the non-blank rows after the skipped lines. Raises HierarulesError if there are none."""
        offset = self.skipped_line_count
        lines = self.raw_lines[offset:]
        rows = [
            Row(offset + line_range.start, lines[line_range.start], [field.strip() for field in fields])
            for line_range, fields in self.csv_files.parse_lines(lines, delimiter)
            if "".join(lines[line_range]).strip(_BLANK_CHARACTERS) and "".join(fields).strip()
        ]
        if not rows:
            raise HierarulesError(f"{self.location} has no rows to read.")
        return rows

    def validate(self) -> None:
        """Raise if the file is empty, in another encoding, or in the ARFF format."""
        if not (lines := self.lines):
            raise HierarulesError(f"{self.location} has no rows to read.")
        if REPLACEMENT_CHARACTER in lines[0] or "\0" in lines[0]:
            raise HierarulesError(
                f"{self.location} is not {self.csv_files.charset.name} text. {ENCODING_HINT}"
            )
        first_statement = next((line for line in lines if not line.startswith("%")), "")
        if re.match(r"(?i)\s*@(relation|attribute)\s", first_statement):
            raise HierarulesError(
                f"{self.location} is an ARFF file, which is not supported. Save it as CSV in Weka, and read "
                "a column per item with `layout=flags`."
            )


def read_head(csv_files: CsvFiles, path: str | None = None) -> Head:
    """Read the head of the file `path`, or of any one file."""
    lines = csv_files.read_lines()
    line_bytes = csv_files.charset.map_code_page(F.col("value")).cast("binary")
    rows = (lines.where(F.col("_file") == path) if path else lines).select(line_bytes, "_file")
    first_rows = rows.head(csv_files.skip_rows + _HEAD_LINE_COUNT)
    if not first_rows:
        raise HierarulesError(f"{csv_files.files.location} has no rows to read.")
    first_bytes, path = first_rows[0]
    raw_lines = [line.decode(errors="replace") for line, line_path in first_rows if line_path == path]
    return Head(csv_files, str(path), bytes(first_bytes), raw_lines)


def detect_delimiter(line: str) -> str:
    try:
        return csv.Sniffer().sniff(line[:_MAX_SNIFFED_LENGTH], DELIMITERS).delimiter
    except csv.Error:  # `line` has a single field
        return ","
