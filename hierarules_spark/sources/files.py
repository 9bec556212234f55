"""Resolving a path, directory or glob to files. Spark lists them, so any of its file systems works."""

import re
from dataclasses import dataclass, replace

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import types as T

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.common.formatting import format_truncated_list
from hierarules_spark.sources.paths import format_uri, get_file_name, get_suffix, match_files

PARTITION_METADATA = {"hierarules.partition": True}
_NON_DATA_NAME = re.compile(r"~\$.*|_(common_)?metadata")  # Excel's lock file, and Parquet summaries


@dataclass(frozen=True)
class Files:
    """The files at the user's `location`, which is `pattern` to Spark, and the user's reader `options`."""

    spark: SparkSession
    location: str
    pattern: str
    options: dict[str, str]
    paths: list[str]  # URIs
    partition_names: list[str]  # the columns of `column=value` directories

    @property
    def suffixes(self) -> list[str]:
        """The distinct file name suffixes, ignoring a compression suffix."""
        return sorted(set(map(get_suffix, self.paths)))

    def load(self, format: str, schema: T.StructType | None = None, **default_options: str) -> DataFrame:
        """Read the files as `format`. The user's options override `default_options`."""
        # By default, Spark skips subdirectories that are not named `column=value`.
        reader = self.spark.read.format(format).option("recursiveFileLookup", str(not self.partition_names))
        reader = reader.options(**default_options).options(**self.options)
        if self.partition_names:
            fields = schema or reader.load(self.pattern).schema
            data_fields = [field for field in fields if field.name not in self.partition_names]
            # Declared as strings, or the directory `store=007` would be inferred as the integer 7.
            partition_fields = [T.StructField(name, T.StringType()) for name in self.partition_names]
            schema = T.StructType(data_fields + partition_fields)
        return (reader.schema(schema) if schema else reader).load(self.pattern)

    def mark_partitions(self, frame: DataFrame) -> DataFrame:
        """Add `PARTITION_METADATA` to the partition columns of `frame`."""
        for name in self.partition_names:
            frame = frame.withMetadata(name, PARTITION_METADATA)
        return frame


def is_data_file(uri: str) -> bool:
    return not _NON_DATA_NAME.fullmatch(get_file_name(uri))


def list_files(spark: SparkSession, location: str, pattern: str, options: dict[str, str]) -> Files:
    """Raises HierarulesError for a file outside the partition directories, which Spark would skip."""
    files = Files(spark, location, pattern, options, [], [])
    paths = sorted(filter(is_data_file, files.load("binaryFile").inputFiles()))
    if not any("=" in path for path in paths):
        return replace(files, paths=paths)
    columns = spark.read.format("binaryFile").options(**options).load(pattern).columns
    partition_names = columns[columns.index("content") + 1 :]
    for name in partition_names:
        # Directory names are escaped once by Spark, and once more in a URI.
        outside = [
            path for path in map(format_uri, paths) if f"/{name}=".lower() not in format_uri(path).lower()
        ]
        if outside:
            raise HierarulesError(
                f"{location} has {name}=VALUE directories, and also {format_truncated_list(outside)} outside "
                "them, which Spark would skip. Move those files into such a directory, or select files with "
                "a glob."
            )
    return replace(files, paths=paths, partition_names=partition_names)


def get_delta_version(spark: SparkSession, pattern: str, options: dict[str, str]) -> int | None:
    """Return the latest version of the Delta table at `pattern`, or None if there is no such table."""
    log_paths = match_files(spark, f"{pattern.rstrip('/')}/_delta_log/*.json", options) or []
    commits = [re.search(r"/(\d+)\.json$", path) for path in log_paths]
    return max((int(commit[1]) for commit in commits if commit), default=None)
