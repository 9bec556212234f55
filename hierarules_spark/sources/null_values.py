"""Missing values: those that `null_value` declares, and the markers that would otherwise become items."""

from collections.abc import Sequence

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from hierarules_spark.common.names import NULL_MARKERS
from hierarules_spark.sources.metadata import add_metadata
from hierarules_spark.spark.codes import KEEP_MARKERS_METADATA
from hierarules_spark.spark.columns import get_column
from hierarules_spark.spark.errors import build_error_column


def get_marker_metadata(null_values: Sequence[str]) -> dict[str, bool]:
    """Return the field metadata for `null_values`, where the empty string disables the null markers."""
    return {KEEP_MARKERS_METADATA: True} if "" in null_values else {}


def mask_value(value: Column, null_values: Sequence[str]) -> Column:
    """Return `value`, or null if its trimmed string is one of `null_values`."""
    if not any(null_values):
        return value
    return F.when(~F.trim(value.cast("string")).isin(*null_values), value)


def mask_columns(frame: DataFrame, null_values: Sequence[str]) -> DataFrame:
    """Apply `mask_value` to the strings and numbers of `frame`, including those in arrays and structs."""
    if metadata := get_marker_metadata(null_values):
        frame = add_metadata(frame, metadata)
    if not any(null_values):
        return frame

    def mask_nested(value: Column, data_type: T.DataType) -> Column:
        if isinstance(data_type, T.ArrayType):
            return F.transform(value, lambda element: mask_nested(element, data_type.elementType))
        if isinstance(data_type, T.StructType):
            return F.struct(
                *(mask_nested(value[field.name], field.dataType).alias(field.name) for field in data_type)
            )
        return (
            mask_value(value, null_values) if isinstance(data_type, T.StringType | T.NumericType) else value
        )

    return frame.select(
        *(
            mask_nested(get_column(field), field.dataType).alias(field.name, metadata=field.metadata)
            for field in frame.schema
        )
    )


def remove_missing_items(items: Column, null_values: Sequence[str]) -> Column:
    """Return the array `items` without blanks and `null_values`; fail the job if a null marker pads it.

    The empty string among `null_values` declares that the markers are items.
    """
    items = F.filter(items, lambda item: ~F.trim(item).isin("", *null_values))
    if "" in null_values:
        return items

    def validate_basket(basket: Column) -> Column:
        marker = F.get(F.filter(basket, lambda item: F.trim(item).isin(*NULL_MARKERS)), 0)
        error = build_error_column(
            "The basket ",
            F.array_join(basket, ","),
            " contains ",
            F.trim(marker),
            ", which usually marks a missing value. If it does, name it with `null_value`; "
            "if it is an item, pass `null_value=''`.",
        )
        return F.when((F.size(basket) > 1) & marker.isNotNull(), error).otherwise(basket)

    # The lambda binds `items`, which would otherwise be evaluated for each reference.
    return F.transform(F.array(items), validate_basket)[0]
