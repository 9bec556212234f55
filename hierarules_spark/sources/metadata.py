"""Field metadata, through which a frame tells `mine` how its text was written."""

from collections.abc import Mapping
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import types as T

from hierarules_spark.spark.columns import get_column


def add_metadata(frame: DataFrame, metadata: Mapping[str, Any]) -> DataFrame:
    """Add `metadata` to each string column of `frame`."""
    positional = frame.toDF(*(f"_{index}" for index in range(len(frame.columns))))  # names can repeat
    return positional.select(
        *(
            get_column(column).alias(
                field.name,
                metadata={**field.metadata, **metadata}
                if field.dataType == T.StringType()
                else field.metadata,
            )
            for column, field in zip(positional.schema, frame.schema, strict=True)
        )
    )
