"""Fields of structs and of arrays of structs, named by paths such as `lines.name`."""

from collections.abc import Sequence

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from hierarules_spark.sources.csv_header import match_names
from hierarules_spark.spark.frames import replace_columns
from hierarules_spark.spark.identifiers import quote_identifier


def select_nested_fields(frame: DataFrame, names: Sequence[str], *, explode: str | None) -> DataFrame:
    """Add a column for each of `names` that is the path of a nested field.

    If the path `explode` starts at an array, that is replaced by a row per element, so that `where` and the
    other options can refer to the fields of one line.
    """
    if explode and (fields := _resolve_path(frame, explode)) and isinstance(fields[0].dataType, T.ArrayType):
        frame = frame.withColumn(fields[0].name, F.explode_outer(quote_identifier(fields[0].name)))
    columns = {
        name: F.col(".".join(quote_identifier(field.name) for field in fields))
        for name in names
        if (fields := _resolve_path(frame, name))
    }
    return replace_columns(frame, columns)


def _resolve_path(frame: DataFrame, path: str) -> list[T.StructField]:
    """Return the fields along `path`; none if it is the name of a column or of nothing."""
    if "." not in path or match_names(frame.columns, [path]):
        return []
    fields: list[T.StructField] = []
    data_type: T.DataType = frame.schema
    for name in path.split("."):
        if isinstance(data_type, T.ArrayType):
            data_type = data_type.elementType
        if not isinstance(data_type, T.StructType) or not (indices := match_names(data_type.names, [name])):
            return []
        fields.append(data_type[indices[0]])
        data_type = fields[-1].dataType
    return fields
