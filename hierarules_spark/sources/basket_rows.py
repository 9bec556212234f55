"""The layouts with a row per basket: a list of items, an item in each column, or a flag in each column."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.common.formatting import format_truncated_list
from hierarules_spark.common.names import ROW_INDEX_NAMES, WHITESPACE
from hierarules_spark.sources.basket_lines import has_list_lines
from hierarules_spark.sources.cells import CELLS_COLUMN, Cells, pack_columns, parse_item_cells
from hierarules_spark.sources.csv_header import fold_name, match_names
from hierarules_spark.sources.delimited import DelimitedText
from hierarules_spark.sources.files import PARTITION_METADATA
from hierarules_spark.sources.flags import parse_flags
from hierarules_spark.sources.item_lists import parse_item_list, reject_stray_quote
from hierarules_spark.sources.options import TransactionSourceOptions
from hierarules_spark.sources.totals import mask_total_rows
from hierarules_spark.spark.codes import DELIMITER_METADATA
from hierarules_spark.spark.columns import find_column, get_column, get_string_column

_HEADER_HINT = " If those are not the file's header, check `skip_rows`, `delimiter`, `header` and `layout`."


def find_named_column(frame: DataFrame, name: str, option_name: str, *, is_text: bool) -> T.StructField:
    try:
        return find_column(frame, name, setting=option_name)
    except HierarulesError as error:
        raise HierarulesError(f"{error}{_HEADER_HINT * is_text}") from None


@dataclass(frozen=True)
class BasketRowReader:
    """`named_columns` maps option names to the columns that they name, which are not items.

    Of many columns with items, the result retains only those that the condition `where` mentions.
    """

    options: TransactionSourceOptions
    named_columns: Mapping[str, Sequence[str]]
    where: str
    null_values: tuple[str, ...]

    def read_rows(self, rows: DataFrame | DelimitedText) -> tuple[DataFrame, str]:
        """Return a frame, and the name of its array column of items."""
        if not isinstance(rows, DelimitedText):
            frame, items = self._read_columns(rows, is_text=False)
        elif self.options.item:
            frame, items = self._read_columns(
                rows.read_table(header=self.options.header is not False), is_text=True
            )
        elif not self._has_header(rows) and not self._get_file_columns(rows) and has_list_lines(rows.head):
            frame, items = self._read_columns(rows.read_lines("line"), is_text=True)
        else:
            frame, items = self._read_cells(rows)
        keys = [find_column(frame, name, setting="basket") for name in self.options.basket]
        labels = [get_column(key).cast("string") for key in keys]
        column_name = "items"
        while column_name in map(str.lower, frame.columns):
            column_name = f"_{column_name}"
        return frame.withColumn(column_name, mask_total_rows(items, labels)).drop(CELLS_COLUMN), column_name

    def _has_header(self, text: DelimitedText) -> bool:
        if self.options.header is not None:
            return self.options.header
        return self.options.layout == "flags" or bool(self._get_file_columns(text))

    def _get_file_columns(self, text: DelimitedText) -> list[str]:
        """Return the named columns other than partition columns."""
        partition_names = text.head.csv_files.files.partition_names
        names = (name for group in self.named_columns.values() for name in group)
        return [name for name in names if not match_names(partition_names, [name])]

    def _read_columns(self, frame: DataFrame, *, is_text: bool) -> tuple[DataFrame, Column]:
        excluded_names = self._find_non_items(frame, is_text=is_text)
        if self.options.item:
            fields = [find_named_column(frame, self.options.item, "item", is_text=is_text)]
        else:
            indices = self._select_item_indices(frame.columns, excluded_names, has_header=True)
            fields = list(map(frame.schema.fields.__getitem__, indices))
        if self.options.layout == "baskets" and len(fields) == 1:
            if isinstance(fields[0].dataType, T.ArrayType):
                return frame, get_column(fields[0])
            string = get_string_column(frame, fields[0].name, setting="item")
            if isinstance(
                fields[0].dataType, T.StringType
            ):  # normalizing would replace a separator such as a tab
                delimiter = fields[0].metadata.get(DELIMITER_METADATA)
                string = F.btrim(reject_stray_quote(get_column(fields[0]), delimiter), F.lit(WHITESPACE))
            return frame, parse_item_list(string, self.options.item_separator, self.null_values)
        if any(isinstance(field.dataType, T.ArrayType | T.StructType | T.MapType) for field in fields):
            raise HierarulesError(
                "Some columns are nested. Name the column of items with `item` and `layout=baskets`, or the "
                f"other columns with `not_items`; the source has {format_truncated_list(frame.columns, 20)}."
            )
        cells = pack_columns(frame, fields)
        unused_names = [field.name for field in fields if not self._is_in_where(field.name)]
        return cells.frame.drop(*unused_names), self._parse_cells(cells, list(range(len(fields))))

    def _read_cells(self, text: DelimitedText) -> tuple[DataFrame, Column]:
        file_columns, has_header = self._get_file_columns(text), self._has_header(text)

        def select_columns(names: list[str]) -> list[int]:
            indices = match_names(names, file_columns)
            is_complete = len(indices) == len(set(map(fold_name, file_columns)))  # if not, an error lists all
            return [
                index
                for index, name in enumerate(names)
                if not is_complete or index in indices or self._is_in_where(name)
            ]

        if has_header:
            cells = text.read_cells(select_columns)
        else:
            separator, is_checked = self.options.item_separator, self.options.header is None
            cells = text.read_ragged_cells(
                select_columns, separator, len(file_columns), is_checked=is_checked
            )
        excluded_names = self._find_non_items(cells.frame.drop(CELLS_COLUMN), is_text=True)
        indices = self._select_item_indices(cells.names, excluded_names, has_header=has_header)
        row_labels = (
            [F.substring_index(CELLS_COLUMN, cells.separator, 1)]
            if indices[0] and not self.options.basket
            else []
        )
        return cells.frame, mask_total_rows(self._parse_cells(cells, indices), row_labels)

    def _parse_cells(self, cells: Cells, indices: list[int]) -> Column:
        if self.options.layout == "flags":
            return parse_flags(cells, indices, quantities=self.options.quantities)
        return parse_item_cells(cells, indices, self.options.item_separator, self.null_values)

    def _is_in_where(self, name: str) -> bool:
        return bool(self.where) and fold_name(name).replace("`", "``") in fold_name(self.where)

    def _find_non_items(self, frame: DataFrame, *, is_text: bool) -> set[str]:
        """Return the names of the partition columns and of the `named_columns`, which must exist."""
        return {
            field.name for field in frame.schema if PARTITION_METADATA.items() <= field.metadata.items()
        } | {
            find_named_column(frame, name, option_name, is_text=is_text).name
            for option_name, group in self.named_columns.items()
            for name in group
        }

    def _select_item_indices(
        self, names: list[str], excluded_names: set[str], *, has_header: bool
    ) -> list[int]:
        indices = [
            index
            for index, name in enumerate(names)
            if name not in excluded_names and not (has_header and name in ROW_INDEX_NAMES)
        ]
        if not indices:
            raise HierarulesError(
                f"None of the columns {format_truncated_list(names)} remains for the items. "
                "Name fewer in `basket` and `not_items`."
            )
        return indices
