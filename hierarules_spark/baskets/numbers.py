"""Parsing text as exact decimals, for `where` and `value`."""

import re

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from hierarules_spark.baskets.sql_text import build_error_sql, quote_string
from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.common.names import WHITESPACE
from hierarules_spark.spark.codes import DECIMAL_MARK_METADATA
from hierarules_spark.spark.columns import find_column, get_column
from hierarules_spark.spark.identifiers import quote_identifier

_NUMBER_TYPE = "DECIMAL(38, 18)"
_SAMPLE_ROW_COUNT = 2000
_AMBIGUOUS_PATTERN = "^[-+]?[1-9][0-9]{0,2}[.][0-9]{3}$"  # 1.250
_DECIMAL_POINT_PATTERN = re.compile(r"[^\d.,]*(\d*|[\d,]+)\.\d+[^\d.,]*")
_GROUP_SEPARATORS = " \xa0\u202f\u2019"


def parse_number_column(frame: DataFrame, name: str, *, setting: str, decimal: str | None) -> Column:
    """Return the column `name` as numbers. Blank text and NaN are null, and other text fails the job."""
    field = find_column(frame, name, setting=setting)
    if isinstance(field.dataType, T.FloatType | T.DoubleType):
        return F.when(~F.isnan(get_column(field)), get_column(field))
    if isinstance(field.dataType, T.NumericType):
        return get_column(field)
    if not isinstance(field.dataType, T.StringType):
        raise HierarulesError(
            f"`{setting}` {name!r} is of type {field.dataType.simpleString()}. Name a column of numbers."
        )
    string = f"btrim({quote_identifier(field.name)}, {quote_string(WHITESPACE)})"
    decimal = decimal or infer_decimal_mark(frame, field)
    return F.expr(build_number_sql(string, decimal, setting=setting, label=field.name))


def infer_decimal_mark(frame: DataFrame, field: T.StructField) -> str | None:
    """Return the mark that the reader declared, a point if the first rows have one as in 2.5, or None."""
    if decimal := field.metadata.get(DECIMAL_MARK_METADATA):
        return decimal
    values = {row[0] for row in frame.select(get_column(field)).head(_SAMPLE_ROW_COUNT)} - {None}
    numbers = filter(_DECIMAL_POINT_PATTERN.fullmatch, values)
    is_unambiguous = (not re.match(_AMBIGUOUS_PATTERN, re.sub(r"[^\d.,]", "", value)) for value in numbers)
    return "." if any(is_unambiguous) else None


def build_number_sql(
    string: str, decimal: str | None, *, setting: str, label: str, hint: str = "", is_strict: bool = True
) -> str:
    """Return SQL that parses the SQL expression `string`, which errors call `label`.

    With the mark `decimal`, the other mark or a space may separate thousands. Without, 1.250 is an error.
    Blank text is null. Other text is an error that ends with `hint`, or null unless `is_strict`.
    """
    prefix = f"`{setting}` cannot read "
    candidates = [] if decimal == "," else [f"try_cast({string} AS {_NUMBER_TYPE})"]
    if decimal:
        candidates.append(f"try_cast({_build_digits_sql(string, decimal)} AS {_NUMBER_TYPE})")
    if is_strict:
        remedy = "Correct the value, or set `decimal=,` for 1.234,5 or `decimal=.` for 1,234.5"
        error = build_error_sql(prefix, string, f" in {label} as a number. {remedy}.{hint}")
        candidates.append(f"CASE WHEN trim({string}) <> '' THEN {error} END")
    number = f"coalesce({', '.join(candidates)})"
    if decimal:
        return number
    cause = "the point may be a decimal mark (`decimal=.`) or separate thousands (`decimal=,`). Set one."
    error = build_error_sql(prefix, string, f" in {label}: {cause}")
    return f"IF(contains({string}, '.') AND trim({string}) RLIKE '{_AMBIGUOUS_PATTERN}', {error}, {number})"


def _build_digits_sql(string: str, decimal: str) -> str:
    """Return SQL for `string` with a decimal point and no grouping; null if a separator is misplaced."""
    separators = _GROUP_SEPARATORS + ("." if decimal == "," else ",")
    integer = f"[0-9]*|[1-9][0-9]{{0,2}}([{separators}][0-9]{{3}})+"
    pattern = f"^ *[-+]?({integer})([{decimal}][0-9]*)?([eE][-+]?[0-9]+)? *$"
    return f"CASE WHEN {string} RLIKE '{pattern}' THEN translate({string}, '{decimal}{separators}', '.') END"
