"""The options that describe input files."""

from collections.abc import Mapping, Sequence
from typing import Any

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.config.filters import BooleanOption, CountOption, NamesOption, StringOption
from hierarules_spark.config.options import Option, Options
from hierarules_spark.config.parsers import (
    build_choice_parser,
    parse_boolean,
    parse_comma_separated,
    parse_names,
    parse_string,
)
from hierarules_spark.sources.formats import FORMATS
from hierarules_spark.sources.source import Source

LAYOUTS = ("lines", "baskets", "flags")
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}

ReaderOption = Option[Mapping[str, Any] | Sequence[str], dict[str, str]]


def parse_separator(value: Any) -> str:
    if not isinstance(value, str) or not value:
        raise ValueError("expected the characters between values, such as ',' or 'tab'")
    return _SEPARATOR_NAMES.get(value, value)


def parse_row_count(value: Any) -> int:
    if not str(value).strip().isdecimal():
        raise ValueError("expected an integer >= 0")
    return int(value)


def parse_reader_options(value: Any) -> dict[str, str]:
    """Parse a mapping, or a list of KEY=VALUE strings."""
    if isinstance(value, Mapping):
        return {
            key: str(item).lower() if isinstance(item, bool) else str(item) for key, item in value.items()
        }
    pairs = value if isinstance(value, list | tuple) else [value]
    # The invalid pair is not shown: it may be a secret without its key.
    if not all(isinstance(pair, str) and "=" in pair[1:] for pair in pairs):
        raise HierarulesError("A `read_option` lacks its key or '='. Write KEY=VALUE.")
    return dict(pair.split("=", 1) for pair in pairs)


class TransactionSourceOptions(Options):
    """How to read transactions."""

    basket: NamesOption = Option((), parse_comma_separated, "the column or columns that identify a basket")
    item: StringOption = Option(None, parse_string, "the item column")
    layout: Option[str, str] = Option(
        "lines", build_choice_parser(LAYOUTS), "lines (a row per item; default), baskets or flags"
    )
    item_separator: StringOption = Option(None, parse_separator, "what separates the items of a basket")
    not_items: NamesOption = Option(
        (), parse_comma_separated, "columns that are not items, in baskets or flags"
    )
    quantities: BooleanOption = Option(False, parse_boolean, "in flags, a positive number is true")
    null_value: NamesOption = Option((), parse_names, "text that means a missing value; repeatable")
    input_format: StringOption = Option(
        None, build_choice_parser(FORMATS), f"{', '.join(FORMATS)}; default: by file name"
    )
    delimiter: StringOption = Option(
        None, parse_separator, "default: the header's comma, semicolon, tab or bar"
    )
    encoding: StringOption = Option(
        None, parse_string, "such as windows-1252 or gbk (default: by byte-order mark, or utf-8)"
    )
    skip_rows: CountOption = Option(0, parse_row_count, "lines before the header of each file")
    header: Option[bool, bool | None] = Option(
        None, parse_boolean, "without a header, the columns are _c0, _c1, ..."
    )
    sheet: StringOption = Option(None, parse_string, "a workbook's sheet (default: the one with the columns)")
    read_option: ReaderOption = Option((), parse_reader_options, "KEY=VALUE for Spark's reader; repeatable")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.item_separator and self.layout != "baskets":
            raise HierarulesError(
                "`item_separator` requires `layout=baskets`. Set that, or omit the separator."
            )
        if self.quantities and self.layout != "flags":
            raise HierarulesError("`quantities` requires `layout=flags`, which has a column per item.")
        if self.item and self.layout == "flags":
            raise HierarulesError("With `layout=flags` the column names are the items. Omit `item`.")

    def build_source(self, location: str, other_columns: Sequence[str]) -> Source:
        """Return a source. Without `basket` and `item`, `other_columns` identify its header."""
        return Source(
            location,
            format=self.input_format,
            delimiter=self.delimiter,
            encoding=self.encoding,
            skip_rows=self.skip_rows,
            options=self.read_option,
            header=self.header is not False,
            null_values=self.null_value,
            sheet=self.sheet,
            columns=(*self.basket, *filter(None, [self.item])) or tuple(other_columns),
        )
