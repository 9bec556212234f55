"""Resolving the column names that users supply, and normalizing column values to strings."""

from collections.abc import Sequence

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.common.formatting import format_suggestion, format_truncated_list
from hierarules_spark.common.names import (
    INTEGRAL_FLOAT_PATTERN,
    INVISIBLE_PATTERN,
    SPACES_PATTERN,
    WHITESPACE,
    normalize_name,
)
from hierarules_spark.spark.identifiers import quote_identifier

NESTED_TYPES = (T.ArrayType, T.MapType, T.StructType)


def find_column(frame: DataFrame, name: str, *, setting: str) -> T.StructField:
    """Return the field called `name`, as `find_column_index` matches it."""
    return frame.schema[find_column_index(frame.columns, name, setting=setting)]


def find_column_index(column_names: Sequence[str], name: str, *, setting: str) -> int:
    """Return the index of `name`; without an exact match, compare by `fold_column_name`.

    `setting` is the bare name of the option that supplied `name`, for error messages.
    """
    matches = [index for index, column in enumerate(column_names) if column == name] or [
        index
        for index, column in enumerate(column_names)
        if fold_column_name(column) == fold_column_name(name)
    ]
    if len(matches) > 1:
        raise HierarulesError(
            f"`{setting}` {name!r} matches {len(matches)} columns. Rename all but one of them."
        )
    if not matches:
        raise HierarulesError(
            f"`{setting}` names the column {name!r}, but the columns are "
            f"{format_truncated_list(column_names, 20)}."
            + (format_suggestion(name, column_names) or " Name one of those.")
        )
    return matches[0]


def has_column(frame: DataFrame, name: str | None) -> bool:
    """Return whether `name` matches any column of `frame`, as in `find_column`."""
    return bool(name and fold_column_name(name) in map(fold_column_name, frame.columns))


def fold_column_name(name: str) -> str:
    """Return `name` without its differences of letter case, spacing and Unicode form."""
    return normalize_name(name).casefold()


def get_column(field: T.StructField) -> Column:
    """Return a reference to `field`, whose name may contain dots and backticks."""
    return F.col(quote_identifier(field.name))


def normalize_to_string(value: Column, data_type: T.DataType) -> Column:
    """Return the canonical string of `value`, or null if it is blank: 7, 7.0, "7.0" and " 7" become "7".

    For text this is `normalize_name` without the Unicode normalization, for which Spark has no function.
    """
    string = value.cast("string")
    if isinstance(data_type, T.IntegralType):
        return string
    if isinstance(data_type, T.DecimalType):
        return F.regexp_replace(string, r"\.?0+$", "") if data_type.scale else string
    if isinstance(data_type, T.FloatType | T.DoubleType):
        is_integer = (F.abs(value) < 1e37) & (value == F.rint(value))
        return F.when(is_integer, value.cast("decimal(38,0)").cast("string")).when(~F.isnan(value), string)
    canonical = F.regexp_replace(_clean_spaces(string), INTEGRAL_FLOAT_PATTERN, "$1")
    is_canonical = has_plain_spaces(string) & ~string.contains(".0")
    return F.when(is_canonical, string).otherwise(_replace_empty_with_null(canonical))


def normalize_spaces(string: Column) -> Column:
    """Return `string` trimmed, singly spaced and without invisible characters, or null if it is blank."""
    return F.when(has_plain_spaces(string), string).otherwise(_replace_empty_with_null(_clean_spaces(string)))


def has_plain_spaces(string: Column) -> Column:
    """Return whether `string` is non-empty, trimmed and singly spaced ASCII, without a regular expression."""
    is_trimmed = (string >= "!") & ~(string.endswith(" ") | string.endswith("\n") | string.endswith("\r"))
    is_ascii = F.octet_length(string) == F.length(string)
    return is_trimmed & is_ascii & ~string.contains("  ") & ~string.contains("\t")


def _clean_spaces(string: Column) -> Column:
    collapsed = F.regexp_replace(F.regexp_replace(string, INVISIBLE_PATTERN, ""), SPACES_PATTERN, " ")
    return F.btrim(collapsed, F.lit(WHITESPACE))


def _replace_empty_with_null(string: Column) -> Column:
    """Return `nullif(string, '')`, and exclude the operator that uses it from whole-stage code generation.

    Fused with their regular expressions, the fast paths exceed the 8,000 bytes of bytecode that the JVM
    compiles. Spark generates no code for `zip_with`, and splits an operator that contains it into methods.
    """
    return F.zip_with(F.array(string), F.array(F.lit("")), lambda left, right: F.when(left != right, left))[0]


def get_string_column(frame: DataFrame, name: str, *, setting: str) -> Column:
    """Return the scalar column `name` as canonical strings. `setting` is as in `find_column`."""
    field = find_column(frame, name, setting=setting)
    if isinstance(field.dataType, NESTED_TYPES):
        raise HierarulesError(
            f"`{setting}` {name!r} is of type {field.dataType.simpleString()}. Name a scalar column."
        )
    return normalize_to_string(get_column(field), field.dataType)
