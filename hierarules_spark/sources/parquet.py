"""Parquet files, including those that lack a column or have the nanosecond timestamps that pandas writes."""

import re
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from hierarules_spark.sources.files import Files
from hierarules_spark.spark.columns import get_column
from hierarules_spark.spark.errors import MAX_VALUE_LENGTH, build_error_column
from hierarules_spark.spark.frames import replace_columns
from hierarules_spark.spark.identifiers import quote_identifier
from hierarules_spark.spark.paths import escape_glob

_MAX_FOOTER_BYTES = 16 << 20
_SCHEMA_THREAD_COUNT = 8
_FILE_SCHEME = "^file:/+"  # Spark writes it with one slash or with three


def read_parquet(files: Files, is_used: Callable[[str], bool] | None) -> DataFrame:
    """Read `files`. Reading a column fails the job in a file that lacks it, where Spark would give nulls.

    `is_used` restricts that check to some columns, which avoids reading the schemas of most files.
    """
    frame = _load_files(files)
    names = [name for name in filter(is_used, frame.columns) if name not in files.partition_names]
    if len(files.paths) < 2 or not names:
        return frame
    candidate_paths = _find_files_with_null_column(frame, names) if is_used else files.paths
    path = F.regexp_replace("_metadata.file_path", _FILE_SCHEME, "/")
    guarded_columns = {}
    for name, lacking_paths in _find_missing_columns(files, candidate_paths, names).items():
        error = build_error_column(
            "The file ",
            F.substring(path, -MAX_VALUE_LENGTH, MAX_VALUE_LENGTH),
            f" lacks the column {name!r}. Add it, or select the other files with a glob.",
        )
        guarded_columns[name] = F.when(path.isin(lacking_paths), error).otherwise(
            get_column(frame.schema[name])
        )
    return replace_columns(frame, guarded_columns)


def _find_files_with_null_column(frame: DataFrame, names: list[str]) -> list[str]:
    """Return the files in which one of the columns `names` has no value."""
    counts = F.expr(f"array({', '.join(f'count({quote_identifier(name)})' for name in names)})")
    rows = frame.groupBy(F.col("_metadata.file_path")).agg(counts.alias("counts"))
    return [path for path, _ in rows.where(F.array_contains("counts", 0)).collect()]


def _find_missing_columns(files: Files, paths: list[str], names: list[str]) -> dict[str, list[str]]:
    """Return, for each of `names` that some of `paths` lack, those paths without `_FILE_SCHEME`."""

    def read_column_names(path: str) -> set[str]:
        file = replace(files, pattern=escape_glob(unquote(path)), partition_names=[])
        return set(map(str.lower, _load_files(file).columns))

    lacking_paths = defaultdict(list)
    with ThreadPoolExecutor(_SCHEMA_THREAD_COUNT) as executor:
        for path, present_names in zip(paths, executor.map(read_column_names, paths), strict=True):
            for name in names:
                if name.lower() not in present_names:
                    lacking_paths[name].append(re.sub(_FILE_SCHEME, "/", path))
    return lacking_paths


def _load_files(files: Files) -> DataFrame:
    try:
        frame = files.load("parquet")
        frame.schema  # noqa: B018  Spark Connect opens the files lazily, on this access.
        return frame
    except Exception as error:
        if "NANOS" not in str(error):
            raise
    return _read_with_nanoseconds(files)


def _read_with_nanoseconds(files: Files) -> DataFrame:
    """Read nanosecond timestamps as integers. A Spark that rejects that too fails only if they are used."""
    schema = _read_footer_schema(files)
    readable_schema = pa.schema(field.with_type(_get_readable_type(field.type)) for field in schema)
    frame = files.load("parquet", from_arrow_schema(readable_schema, prefer_timestamp_ntz=True))
    timestamps = {
        field.name: _convert_to_timestamp(
            get_column(frame.schema[field.name]), has_time_zone=field.type.tz is not None
        )
        for field in schema
        if pa.types.is_timestamp(field.type) and field.type.unit == "ns"
    }
    return replace_columns(frame, timestamps)


def _get_readable_type(data_type: pa.DataType) -> pa.DataType:
    """Return the type as which Spark can read a Parquet column of `data_type`."""
    if pa.types.is_dictionary(data_type):
        return _get_readable_type(data_type.value_type)
    if pa.types.is_unsigned_integer(data_type):
        bit_width = data_type.bit_width
        return pa.decimal128(20, 0) if bit_width == 64 else pa.type_for_alias(f"int{2 * bit_width}")
    return pa.int64() if getattr(data_type, "unit", None) == "ns" else data_type


def _convert_to_timestamp(nanoseconds: Column, *, has_time_zone: bool) -> Column:
    """Convert `nanoseconds` since the epoch to a timestamp, rounded down to microseconds."""
    rounded_down = (nanoseconds - F.pmod(nanoseconds, F.lit(1000))).cast("decimal(19,0)")
    seconds = (rounded_down / 10**9).cast("decimal(18,6)")
    if has_time_zone:
        return F.timestamp_seconds(seconds)
    return F.expr("TIMESTAMP_NTZ '1970-01-01'") + F.make_dt_interval(secs=seconds)


def _read_footer_schema(files: Files) -> pa.Schema:
    """Return the schema in the footer of the smallest non-empty file."""
    contents = files.load("binaryFile")
    smallest_file = contents.select("length", "path").where("length > 0").orderBy("length").head(1)[0]
    byte_count = min(smallest_file.length, _MAX_FOOTER_BYTES)
    is_smallest_file = (F.col("length") == smallest_file.length) & (F.col("path") == smallest_file.path)
    tail = F.substring("content", -byte_count, byte_count)
    footer = contents.where(is_smallest_file).select(tail).head(1)[0][0]
    return pq.read_schema(pa.BufferReader(bytes(footer)))
