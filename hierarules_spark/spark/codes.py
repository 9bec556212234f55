"""Rejecting rounded codes and stray quotes, and the field metadata that readers set."""

from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql import types as T

from hierarules_spark.common.names import EXACT_SCIENTIFIC_PATTERN, SCIENTIFIC_PATTERN
from hierarules_spark.spark.errors import build_error_column

DECIMAL_MARK_METADATA = "hierarules.decimal"  # the default of `decimal` for this column
DELIMITER_METADATA = "hierarules.delimiter"  # the delimiter of the text file that the column was read from
KEEP_MARKERS_METADATA = "hierarules.keep_markers"  # true if NULL_MARKERS are ordinary values in this column

ROUNDED_CODE_MESSAGE = (
    "is a rounded number, so distinct codes may have become one. "
    "Export the column again from its source, as text or integers."
)
STRAY_QUOTE_MESSAGE = (
    "contains a line break and the delimiter, so a stray quote has joined several rows. "
    "Correct the quote, or set `read_option=quote=` (empty) if quotes are ordinary characters in this file."
)

# From these values on, the type cannot represent every integer.
_MAX_EXACT_INTEGERS: dict[T.DataType, int] = {T.FloatType(): 2**24, T.DoubleType(): 2**53}


def validate_code(code: Column, raw_value: Column, data_type: T.DataType, field: T.StructField) -> Column:
    """Return `code`, the string of `raw_value`, or fail the job if it is rounded or spans several rows.

    `raw_value` is of `data_type`, and is a value or an array element of `field`.
    """
    if limit := _MAX_EXACT_INTEGERS.get(data_type):
        is_rounded = (F.abs(raw_value) >= limit) & ~F.isnan(raw_value)
    elif isinstance(data_type, T.StringType):
        may_match = (raw_value < ":") & (raw_value.contains("E") | raw_value.contains("e"))  # for speed
        is_scientific = may_match & F.trim(raw_value).rlike(SCIENTIFIC_PATTERN)
        is_rounded = is_scientific & ~code.rlike(EXACT_SCIENTIFIC_PATTERN)
    else:
        return code
    code = reject_stray_quote(code, raw_value, field)
    return F.when(is_rounded, _build_error(raw_value, field, ROUNDED_CODE_MESSAGE)).otherwise(code)


def reject_stray_quote(result: Column, raw_value: Column, field: T.StructField) -> Column:
    """Return `result`, or fail the job if `raw_value` of `field` has a line break and the delimiter."""
    if not (delimiter := field.metadata.get(DELIMITER_METADATA)):
        return result
    spans_rows = (raw_value.contains("\n") | raw_value.contains("\r")) & raw_value.contains(delimiter)
    return F.when(spans_rows, _build_error(raw_value, field, STRAY_QUOTE_MESSAGE)).otherwise(result)


def _build_error(raw_value: Column, field: T.StructField, message: str) -> Column:
    return build_error_column("The value ", raw_value, f" in {field.name!r} {message}")
