"""The key, item and segment columns of the input: their lookup, validation and normalization.

`mine` and `recommend` both use this module, so they compare values in the same way.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.common.names import INVISIBLE_PATTERN, NULL_MARKERS, WHITESPACE
from hierarules_spark.spark.codes import (
    DELIMITER_METADATA,
    KEEP_MARKERS_METADATA,
    reject_stray_quote,
    validate_code,
)
from hierarules_spark.spark.columns import (
    NESTED_TYPES,
    find_column,
    get_column,
    has_plain_spaces,
    normalize_to_string,
)
from hierarules_spark.spark.errors import build_error_column


@dataclass(frozen=True)
class InputColumns:
    """The fields that the options `basket`, `item` and `segment` refer to."""

    keys: tuple[T.StructField, ...]  # empty only if `item` is an array; each row is then a basket
    item: T.StructField
    segment: T.StructField | None

    @classmethod
    def resolve(cls, source: DataFrame, *, basket: Sequence[str], item: str, segment: str | None) -> Self:
        """Look up the named columns in `source`. Raises HierarulesError if one is missing or unusable."""
        return cls(
            item=find_column(source, item, setting="item"),
            keys=tuple(find_column(source, name, setting="basket") for name in basket),
            segment=find_column(source, segment, setting="segment") if segment else None,
        )

    def __post_init__(self) -> None:
        if not self.keys and not self.has_item_array:
            raise HierarulesError("`basket` is missing. Name the column or columns that identify a basket.")
        if self.item in self.keys:
            raise HierarulesError(
                f"`basket` and `item` both name the column {self.item.name!r}. Name two different columns."
            )
        if isinstance(self.item_type, NESTED_TYPES):
            raise _build_type_error("item", self.item, "a column of scalars, or of arrays of scalars")
        for option_name, field in [*(("basket", key) for key in self.keys), ("segment", self.segment)]:
            if field is not None and isinstance(field.dataType, NESTED_TYPES):
                raise _build_type_error(option_name, field, "a column of scalars")

    @property
    def has_item_array(self) -> bool:
        return isinstance(self.item.dataType, T.ArrayType)

    @property
    def item_type(self) -> T.DataType:
        """The type of one item: the element type, if `item` is an array."""
        data_type = self.item.dataType
        return data_type.elementType if isinstance(data_type, T.ArrayType) else data_type

    def normalize_keys(self, *, ignore_case: bool) -> dict[str, Column]:
        """Return the columns `key_0`, `key_1`, … that baskets are compared by. A missing value is null."""
        return {
            f"key_{index}": normalize_key(field, ignore_case, is_partial=len(self.keys) > 1)
            for index, field in enumerate(self.keys)
        }

    def normalize_item(self, value: Column) -> Column:
        """Return the code of `value`, which is of `item_type`, or null if it is blank."""
        return validate_code(normalize_to_string(value, self.item_type), value, self.item_type, self.item)

    def normalize_segment(self, *, blank_name: str = "") -> Column:
        """Return each row's segment: `blank_name` for a blank value, the empty string without `segment`."""
        if self.segment is None:
            return F.lit("")
        segment = reject_stray_quote(_normalize_field(self.segment), get_column(self.segment), self.segment)
        return F.coalesce(segment, F.lit(blank_name))


def normalize_code(field: T.StructField) -> Column:
    """Return the validated strings of the scalar column `field`, or null where it is blank."""
    return validate_code(_normalize_field(field), get_column(field), field.dataType, field)


def normalize_key(field: T.StructField, ignore_case: bool, *, is_partial: bool = False) -> Column:
    """Return the value that `field` is compared by, or null if it is blank or one of NULL_MARKERS.

    `is_partial` means that `field` is one of several columns of a basket key.
    """
    value = get_column(field)
    if isinstance(field.dataType, T.IntegralType):
        return value  # integers are equal exactly when their strings are, and sort much faster
    if isinstance(field.dataType, T.StringType):
        key = _normalize_text_key(field, is_partial)
    else:
        key = normalize_code(field)
    return F.lower(key) if ignore_case else key


def _normalize_text_key(field: T.StructField, is_partial: bool) -> Column:
    value = get_column(field)
    key = F.when(_is_plain_key(field), value).otherwise(normalize_code(field))
    markers = set() if field.metadata.get(KEEP_MARKERS_METADATA) else set(NULL_MARKERS)
    if is_partial and markers:  # skipping a region called NA would lose all its baskets
        markers.remove("NA")
        key = F.when(F.trim(value) == "NA", _build_ambiguous_marker_error(field)).otherwise(key)
    padding = f"[{WHITESPACE}{INVISIBLE_PATTERN}]*+"  # in Java, a nested class is a union
    is_missing = value.rlike(f"^{padding}(?:{'|'.join(map(re.escape, sorted(markers)))})?{padding}$")
    has_non_marker_prefix = value.between("0", ":") | value.between("A", "N") | value.between("O", "[")
    # The branch is not nullable, so Spark reduces `key IS NOT NULL` to the condition, which is cheap.
    return F.when(has_non_marker_prefix | ~is_missing, F.coalesce(key, F.lit("")))


def _is_plain_key(field: T.StructField) -> Column:
    """Return a sufficient condition that `field` is valid and normalized, without a regular expression."""
    value = get_column(field)
    is_plain = has_plain_spaces(value)
    for string in filter(None, [".", "+", field.metadata.get(DELIMITER_METADATA)]):
        is_plain &= ~value.contains(string)
    return is_plain


def _build_ambiguous_marker_error(field: T.StructField) -> Column:
    return build_error_column(
        f"The `basket` column {field.name!r} contains 'NA', which may be a missing value or a name. Set "
        "`null_value=NA` to skip its rows, or `null_value=''` to keep them. In a DataFrame, replace it."
    )


def _normalize_field(field: T.StructField) -> Column:
    return normalize_to_string(get_column(field), field.dataType)


def _build_type_error(option_name: str, field: T.StructField, requirement: str) -> HierarulesError:
    return HierarulesError(
        f"`{option_name}` names the column {field.name!r} of type {field.dataType.simpleString()}. "
        f"Name {requirement}."
    )
