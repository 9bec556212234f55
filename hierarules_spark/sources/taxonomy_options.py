"""The options that describe taxonomy files."""

from collections.abc import Sequence

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.config.filters import BooleanOption, CountOption, NamesOption, StringOption
from hierarules_spark.config.options import Option, Options
from hierarules_spark.config.parsers import (
    build_choice_parser,
    parse_boolean,
    parse_comma_separated,
    parse_names,
    parse_string,
    parse_string_list,
)
from hierarules_spark.sources.options import (
    ReaderOption,
    parse_reader_options,
    parse_row_count,
    parse_separator,
)
from hierarules_spark.sources.source import FORMATS, Source


class TaxonomySourceOptions(Options):
    """Where the taxonomy is, and how to read it."""

    taxonomy: NamesOption = Option((), parse_string_list, "an edge or level table; repeatable")
    levels: NamesOption = Option((), parse_comma_separated, "the level table's columns, nearest level first")
    taxonomy_item: StringOption = Option(None, parse_string, "the level table's item column (default: item)")
    check_level_order: BooleanOption = Option(True, parse_boolean, "reject levels that appear reversed")
    taxonomy_columns: NamesOption = Option((), parse_comma_separated, "an edge table's columns: CHILD,PARENT")
    taxonomy_format: StringOption = Option(None, build_choice_parser(FORMATS), "as input_format")
    taxonomy_delimiter: StringOption = Option(None, parse_separator, "as delimiter")
    taxonomy_encoding: StringOption = Option(None, parse_string, "as encoding")
    taxonomy_skip_rows: CountOption = Option(0, parse_row_count, "as skip_rows")
    taxonomy_sheet: StringOption = Option(None, parse_string, "as sheet")
    taxonomy_null_value: NamesOption = Option((), parse_names, "as null_value")
    taxonomy_header: Option[bool, bool | None] = Option(
        None, parse_boolean, "whether edge files have a header"
    )
    taxonomy_read_option: ReaderOption = Option((), parse_reader_options, "as read_option")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.levels and not self.taxonomy:
            raise HierarulesError("`levels` names columns of a level table. Name the table with `taxonomy`.")
        if self.taxonomy_item and not self.levels:
            raise HierarulesError("`taxonomy_item` requires a level table. Name its columns with `levels`.")
        if self.taxonomy_columns and (self.levels or not self.taxonomy):
            raise HierarulesError("`taxonomy_columns` requires an edge table: `taxonomy` without `levels`.")

    def build_source(self, location: str, columns: Sequence[str] = ()) -> Source:
        """Return the source of one table. `columns` identify its header and its sheet."""
        return Source(
            location,
            format=self.taxonomy_format,
            delimiter=self.taxonomy_delimiter,
            encoding=self.taxonomy_encoding,
            skip_rows=self.taxonomy_skip_rows,
            options=self.taxonomy_read_option,
            header=self.taxonomy_header is not False,
            null_values=self.taxonomy_null_value,
            sheet=self.taxonomy_sheet,
            columns=tuple(columns),
        )
