"""Turning a user's location into a pattern for Spark, which takes every path as a glob."""

from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

from pyspark.errors import AnalysisException
from pyspark.sql import SparkSession

from hierarules_spark.spark.paths import GLOB_CHARACTER, escape_glob, is_uri

COMPRESSION_BY_SUFFIX = {
    ".gz": "gzip",
    ".bz2": "bz2",
    ".zst": "zstd",
    ".snappy": "snappy",
    ".lz4": "lz4",
    ".deflate": "deflate",
}


def make_absolute(location: str) -> str:
    """Resolve a relative `location` against this process's working directory, and not the JVM's."""
    if is_uri(location) or location.startswith("/"):
        return location
    return f"file:/{Path(location).expanduser().absolute().as_posix().lstrip('/')}"


def build_pattern(spark: SparkSession, path: str, options: dict[str, str]) -> str:
    """Return `path` with the glob characters of its longest existing prefix escaped."""
    parts = path.split("/")
    for index, part in enumerate(parts):
        if GLOB_CHARACTER.search(part):
            if match_files(spark, "/".join([*parts[:index], escape_glob(part)]), options) is None:
                break
            parts[index] = escape_glob(part)
    return "/".join(parts)


def match_files(spark: SparkSession, pattern: str, options: dict[str, str]) -> list[str] | None:
    """Return the URIs of the files under `pattern` that Spark does not hide, or None if nothing matches."""
    reader = spark.read.format("binaryFile").options(**options).option("recursiveFileLookup", "true")
    try:
        # Spark logs a stack trace for a single path that does not exist, but not for two.
        return reader.load([pattern, pattern]).inputFiles()
    except AnalysisException:
        return None


def get_file_name(uri: str) -> str:
    return PurePosixPath(unquote(uri)).name


def get_suffix(path: str) -> str:
    """Return the lower-case suffix of the file name in `path`, ignoring a compression suffix."""
    name = PurePosixPath(path.lower())
    return PurePosixPath(name.stem).suffix if name.suffix in COMPRESSION_BY_SUFFIX else name.suffix


def format_uri(uri: str) -> str:
    """Return a file's URI as a user would write it: decoded, and without the scheme if it is local."""
    return unquote(urlsplit(uri).path if uri.startswith("file:") else uri)
