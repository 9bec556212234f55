"""A run's record as a Spark DataFrame in the schema of `runs`."""

import json
from dataclasses import asdict, replace
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from hierarules_spark.common.redaction import redact, redact_options
from hierarules_spark.spark.identifiers import quote_identifier
from hierarules_spark.storage.record import RunRecord
from hierarules_spark.storage.runs_table import FORMAT_VERSION

_SQL_TYPES = {str: "string", int: "bigint", float: "double", bool: "boolean"}


def build_record_frame(spark: SparkSession, record: RunRecord) -> DataFrame:
    """Return `record` as one row, with credentials redacted. A literal needs no Python worker."""
    record = replace(record, sources=redact_options(record.sources), notes=list(map(redact, record.notes)))
    schema = ", ".join(
        f"{quote_identifier(name)} {_format_sql_type(hint)}"
        for name, hint in get_type_hints(RunRecord).items()
    )
    record_json = json.dumps(asdict(record), default=lambda numpy_number: numpy_number.item())
    return spark.range(0, 1, 1, 1).select(
        F.lit(FORMAT_VERSION).alias("format_version"),
        F.current_timestamp().alias("finished_at"),
        F.inline(F.array(F.from_json(F.lit(record_json), schema, {"mode": "FAILFAST"}))),
    )


def _format_sql_type(hint: Any) -> str:
    argument_types = [_format_sql_type(argument) for argument in get_args(hint) if argument is not NoneType]
    if isinstance(hint, UnionType):
        return argument_types[0]
    if argument_types:
        return f"{'map' if get_origin(hint) is dict else 'array'}<{', '.join(argument_types)}>"
    return _SQL_TYPES[hint]
