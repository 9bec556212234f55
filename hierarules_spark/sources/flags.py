"""The `flags` layout: a column per item, whose values are booleans or quantities."""

import re
from collections import Counter

from pyspark.sql import Column
from pyspark.sql import functions as F

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.common.formatting import format_truncated_list
from hierarules_spark.common.names import NULL_MARKERS, WHITESPACE
from hierarules_spark.sources.cells import CELLS_COLUMN, Cells
from hierarules_spark.sources.patterns import UNIT_SEPARATOR, count_separators, escape_regex, split_string
from hierarules_spark.sources.totals import TOTAL_PATTERN
from hierarules_spark.spark.errors import build_error_column

_COMMON_TRUE_VALUES = ("1", "true", "True", "TRUE", "1.0")
_COMMON_FALSE_VALUES = ("0", "false", "False", "FALSE", "0.0", "")
_TRUE_PATTERN = r"(?i)^(?:true|t|yes|y|x|1(?:[.,]0+)?)$"
_FALSE_PATTERN = r"(?i)^(?:false|f|no|n|\?|-|0(?:[.,]0+)?|)$"
_NUMBER = r"[.,]?\d[\d., \xa0]*+(?:[eE][-+]?\d+)?"
_POSITIVE_PATTERN = rf"^\+?(?=[^eE]*[1-9]){_NUMBER}$"
_NUMBER_PATTERN = rf"^(?:[-+]?{_NUMBER}|\({_NUMBER}\))$"
# Any numeric column passes as quantities, so these names are the only sign that it is not an item.
_IDENTIFIER_NAME = re.compile(
    r"(?i)(.*[ _.])?t?id|index|year|month|week|day"
    r"|(invoice|receipt|order|transaction|basket|bill|ticket|customer|member|store)"
    r"[ _.]?(id|no|nr|num|number|#)?"
)


def parse_flags(cells: Cells, item_indices: list[int], *, quantities: bool) -> Column:
    """Return an array of the names at `item_indices` whose cells are true, or with `quantities` positive."""
    _validate_names([cells.names[index] for index in item_indices], quantities=quantities)
    selected = set(item_indices)
    item_names = [name if index in selected else "" for index, name in enumerate(cells.names)]
    names = split_string(F.lit(UNIT_SEPARATOR.join(item_names)), UNIT_SEPARATOR)  # one literal, however many

    def get_name_if_true(raw_value: Column, name: Column) -> Column:
        value = F.btrim(cells.read_value(raw_value), F.lit(WHITESPACE))

        def build_error(hint: str) -> Column:
            return build_error_column(
                "The column ",
                name,
                " contains ",
                value,
                f", which is neither true nor false. {hint}If it is not an item, name it in `basket` or "
                "`not_items`.",
            )

        number_error = build_error("If its numbers are quantities, pass `quantities=True`. ")
        return (
            F.when(name.isNull() | (name == ""), None)
            .when(raw_value.isin(*_COMMON_TRUE_VALUES), name)
            .when(raw_value.isin(*_COMMON_FALSE_VALUES), None)
            .when(value.rlike(f"{_POSITIVE_PATTERN}|{_TRUE_PATTERN}" if quantities else _TRUE_PATTERN), name)
            .when(value.isNull() | value.rlike(_FALSE_PATTERN) | value.isin(*NULL_MARKERS), None)
            .when(value.rlike(_NUMBER_PATTERN), None if quantities else number_error)
            .otherwise(build_error(""))
        )

    def add_run(state: Column, run: Column) -> Column:
        index = state["index"] + run["cell_count"]
        items = F.concat(state["items"], F.array(get_name_if_true(run["value"], F.get(names, index))))
        return F.struct(index.alias("index"), items.alias("items"))

    initial_state = F.struct(F.lit(-1).alias("index"), F.array().cast("array<string>").alias("items"))
    return F.array_compact(F.aggregate(_split_runs(cells), initial_state, add_run)["items"])


def _split_runs(cells: Cells) -> Column:
    """Split a row into runs of false cells, each ended by one more cell: its `value`, and the `cell_count`.

    Nearly every cell is false, and a regular expression skips those much faster than a lambda.
    """
    separator, false_pattern = (
        escape_regex(cells.separator),
        "|".join(map(escape_regex, _COMMON_FALSE_VALUES)),
    )
    pattern = f"(?s){separator}(?:(?:{false_pattern}){separator})*+(?:(?!{separator}).)*+"
    return F.transform(
        F.regexp_extract_all(F.concat(F.lit(cells.separator), CELLS_COLUMN), F.lit(pattern), 0),
        lambda run: F.struct(
            count_separators(run, cells.separator).alias("cell_count"),
            F.substring_index(run, cells.separator, -1).alias("value"),
        ),
    )


def _validate_names(names: list[str], *, quantities: bool) -> None:
    name_counts = Counter(name.casefold() for name in names)
    if duplicates := [name for name in names if name_counts[name.casefold()] > 1]:
        raise HierarulesError(
            f"The columns {format_truncated_list(duplicates)} have duplicate names, ignoring letter case. "
            "Rename them."
        )
    if not quantities:
        return
    non_item_names = [
        name for name in names[:-1] if _IDENTIFIER_NAME.fullmatch(name) or name.lower() == "grand total"
    ]
    if _IDENTIFIER_NAME.fullmatch(names[-1]) or re.search(TOTAL_PATTERN, names[-1]):
        non_item_names.append(names[-1])
    if non_item_names:
        raise HierarulesError(
            f"The columns {format_truncated_list(non_item_names)} appear to be ids or totals, but "
            "`quantities=True` would mine them as items. Name them in `basket` or `not_items`, or rename "
            "them if they are items."
        )
