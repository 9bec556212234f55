"""The `statistics` column, through which a `mapInArrow` task returns its totals beside its rows."""

from typing import TypeVar, get_type_hints

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

Statistics = TypeVar("Statistics")

_ARROW_TYPES = {
    int: pa.int64(),
    float: pa.float64(),
    bool: pa.bool_(),
    list[int] | None: pa.list_(pa.int64()),
}


def build_statistics_type(statistics_class: type) -> pa.DataType:
    """Return the column's type: a list of one struct with the annotated fields of `statistics_class`.

    It is a list because Arrow transfers every field of a null struct, but no element of a null list.
    """
    fields = get_type_hints(statistics_class)
    return pa.list_(pa.struct({name: _ARROW_TYPES[field_type] for name, field_type in fields.items()}))


def collect_statistics(task_output: DataFrame, statistics_class: type[Statistics]) -> list[Statistics]:
    return [statistics_class(**row.asDict()) for row in task_output.select(F.inline("statistics")).collect()]


def drop_statistics(task_output: DataFrame) -> DataFrame:
    """Return `task_output` without the column, and without the rows in which it is set."""
    return task_output.where(F.col("statistics").isNull()).drop("statistics")
