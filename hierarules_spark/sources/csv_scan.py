"""One scan of the raw lines, which validates each file's quotes, encoding and header before it is parsed."""

from dataclasses import dataclass

from pyspark.sql import Column
from pyspark.sql import functions as F

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.sources.charsets import BYTE_ORDER_MARK, build_utf8_error
from hierarules_spark.sources.csv_files import DELIMITERS, CsvFiles
from hierarules_spark.sources.csv_header import Header
from hierarules_spark.sources.paths import format_uri
from hierarules_spark.sources.patterns import count_separators, escape_regex, split_string
from hierarules_spark.spark.error_messages import BROKEN_QUOTE_HINT

_HEADER_PREFIX_LENGTH = 8
# UTF-8, as it appears when decoded as Latin-1.
_UTF8_PATTERN = (
    r"^(?:[\x00-\x7f]++|[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3})*+\z"
)
# Its lead bytes, except those of the capitals Æ to Ë and Ü to ß: "É®" is valid UTF-8 by accident.
_UTF8_LEAD_PATTERN = r"[\xc2-\xc5\xcc-\xdb\xe0-\xf4]"


@dataclass(frozen=True)
class FileStatistics:
    """Counts over the lines of one file. Positions are those of `CsvFiles.get_line_position`."""

    path: str
    first_position: int
    first_record_position: int | None  # of a line that is neither empty nor a comment
    quoted_line_count: int  # other than the header
    last_opening_position: int | None  # of a line that can start a multiline field
    last_closing_position: int | None  # of a line that can end one
    quote_toggle_count: int  # of such lines with an odd number of quotes
    header_position: int | None = None
    irregular_line_count: int = 0  # see `_is_irregular`
    is_utf8: bool = False  # although a code page was requested
    last_line: str | None = None  # the last non-empty one, of a file without a header
    # The remaining counts are 0 for a file with a header.
    delimited_line_count: int = 0  # of lines that contain any of DELIMITERS
    max_field_count: int = 0
    opening_field_count: int = 0  # the sum of the field counts of the lines that can start a multiline field

    @property
    def has_multiline_fields(self) -> bool:
        return self.last_opening_position is not None

    @property
    def title_line_count(self) -> int:
        """The number of lines above the header, or 0 if none of them is a record."""
        if self.header_position in (None, self.first_record_position):
            return 0
        return (self.header_position or 0) - self.first_position

    @property
    def has_unclosed_quote(self) -> bool:
        opening, closing = self.last_opening_position, self.last_closing_position or 0
        # A line that ends in `,"` can open a field or close one; the parity of the toggles decides.
        return opening is not None and (
            closing < opening or (closing == opening and self.quote_toggle_count % 2 == 1)
        )


def scan_files(csv_files: CsvFiles, delimiter: str, header: Header | None = None) -> list[FileStatistics]:
    """Return each file's statistics. Raises HierarulesError for a broken quote, encoding or header."""
    line, position = F.col("value"), F.col("_position")
    is_comment = line.startswith(csv_files.comment_prefix or "\n")
    has_quote = line.contains(csv_files.quote) & ~is_comment if csv_files.quote else F.lit(False)
    record_pattern, closing_pattern = _build_line_patterns(csv_files, delimiter)
    lines = csv_files.read_lines().withColumns(
        {
            "_position": csv_files.get_line_position(),
            "_is_opening": has_quote & ~line.rlike(record_pattern),
            "_is_closing": has_quote & line.rlike(closing_pattern),
            "_is_header": is_header_line(csv_files, header) if header else F.lit(False),
        }
    )
    is_opening, is_closing, is_header = F.col("_is_opening"), F.col("_is_closing"), F.col("_is_header")
    has_odd_quote_count = F.regexp_count(line, F.lit(escape_regex(csv_files.quote or '"'))) % 2 == 1
    record_position = F.when((line != "") & ~is_comment, position)
    aggregates = {
        "first_position": F.min(position),
        "first_record_position": F.min(record_position),
        "quoted_line_count": F.count_if(has_quote & ~is_header),
        "last_opening_position": F.max(F.when(is_opening, position)),
        "last_closing_position": F.max(F.when(is_closing, position)),
        "quote_toggle_count": F.count_if((is_opening | is_closing) & has_odd_quote_count),
    }
    if header:
        aggregates["irregular_line_count"] = F.count_if(_is_irregular(line, is_header, header))
        aggregates["header_position"] = F.min(F.when(is_header, position))
    else:
        field_count = F.size(split_string(line, delimiter))
        aggregates["delimited_line_count"] = F.count_if(line.rlike(f"[{escape_regex(DELIMITERS)}]"))
        aggregates["last_line"] = F.max_by(line, record_position)
        aggregates["max_field_count"] = F.max(field_count)
        aggregates["opening_field_count"] = F.sum(F.when(is_opening, field_count).otherwise(0))
    if csv_files.charset.upper_half:
        aggregates["is_utf8"] = _is_mostly_utf8(line)
    rows = lines.groupBy(F.col("_file").alias("path")).agg(
        *(value.alias(name) for name, value in aggregates.items())
    )
    statistics = [FileStatistics(**row.asDict()) for row in rows.collect()]
    for file in statistics:
        name = format_uri(file.path)
        if file.is_utf8:
            raise build_utf8_error(name, csv_files.charset.name)
        if file.has_unclosed_quote:
            example = lines.where((F.col("_file") == file.path) & is_opening).tail(1)[0].value
            raise HierarulesError(f"{name} has a broken quote in {example[:120]!r}. {BROKEN_QUOTE_HINT}")
        if header and file.first_record_position is not None and file.header_position is None:
            raise HierarulesError(
                f"The files have different headers: {name} lacks {header.row.line[:120]!r}. Give them "
                "the same columns in the same order, or select among them with a glob."
            )
    return statistics


def _is_irregular(line: Column, is_header: Column, header: Header) -> Column:
    """Return whether `line` may have too many fields, or its first field may not tell if it is data."""
    name, delimiter = header.row.fields[0], header.delimiter
    starts_with_name = line.startswith(name + delimiter) | line.startswith(f'"{name}"{delimiter}')
    separator = escape_regex(delimiter)
    has_unclear_start = line.rlike(rf'^[\x00-\x20"]*(?:$|{separator}|{escape_regex(name) or separator})')
    if not name[:1].isdigit():
        has_unclear_start = ~line.between("0", "9~") & has_unclear_start
    has_extra_fields = count_separators(line, delimiter) >= header.column_count
    return F.when(is_header, ~starts_with_name).otherwise(
        (line != "") & (has_unclear_start | has_extra_fields)
    )


def _is_mostly_utf8(line: Column) -> Column:
    """Aggregate whether at least half of the non-ASCII lines, decoded as Latin-1, are valid UTF-8."""
    is_non_ascii = F.octet_length(line) != F.length(line)
    is_utf8 = is_non_ascii & line.rlike(_UTF8_PATTERN)
    return F.bool_or(is_utf8 & line.rlike(_UTF8_LEAD_PATTERN)) & (
        2 * F.count_if(is_utf8) >= F.count_if(is_non_ascii)
    )


def _build_line_patterns(csv_files: CsvFiles, delimiter: str) -> tuple[str, str]:
    """Return Java patterns for a complete record, and for a line that ends a multiline field and a record."""
    quote, escape = escape_regex(csv_files.quote or '"'), escape_regex(csv_files.escape or '"')
    separator = escape_regex(delimiter)
    padding = "" if " " in delimiter else " *+"
    quoted_content = f"(?:[^{quote}{escape}]++|{escape}{quote}|(?!{quote}){escape}.?)*+"
    field = f"{padding}(?:{quote}{quoted_content}{quote}{padding}|(?!{quote}).*?(?={separator}|\\z))"
    remaining_fields = f"(?:{separator}(?>{field}))*+\\z"
    return f"(?s)^(?>{field}){remaining_fields}", f"(?s)^{quoted_content}{quote}{padding}{remaining_fields}"


def is_header_line(csv_files: CsvFiles, header: Header) -> Column:
    """Return whether the raw line `value` is `header`, ignoring letter case, padding and quotes."""
    header_line, delimiter = header.row.line, header.delimiter
    padding = "".join(sorted(set(f" \xa0\t{BYTE_ORDER_MARK}{csv_files.quote}") - set(delimiter)))

    def normalize_line(string: Column) -> Column:
        trailing_delimiters = f"({escape_regex(delimiter)})+$"
        return F.regexp_replace(F.lower(F.translate(string, padding, "")), trailing_delimiters, "")

    # Matching the first characters skips the full comparison for most lines.
    prefix = [character for character in header_line.rstrip(padding + delimiter) if character not in padding]
    prefix_pattern = "(?iu)^" + "".join(
        f"[{escape_regex(padding)}]*+{escape_regex(character)}"
        for character in prefix[:_HEADER_PREFIX_LENGTH]
    )
    line = csv_files.charset.map_code_page(F.col("value"))
    is_header = line.rlike(prefix_pattern) & (normalize_line(line) == normalize_line(F.lit(header_line)))
    return is_header if prefix[0].isdigit() else ~F.col("value").between("0", "9~") & is_header
