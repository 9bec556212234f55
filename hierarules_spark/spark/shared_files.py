"""Reading and writing one small file at a URI, with the active session's file systems and credentials."""

from contextlib import closing
from typing import Any

from pyspark.sql import SparkSession

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.common.redaction import redact
from hierarules_spark.spark.connect import is_connect
from hierarules_spark.spark.errors import translate_errors


def read_shared_file(uri: str, max_byte_count: int) -> bytes | None:
    """Return the first `max_byte_count` bytes of the file `uri`, or None if it does not exist."""
    with translate_errors(f"read {uri}"):
        file_system, path = _open_file_system(uri)
        if not file_system.exists(path):
            return None
        with closing(file_system.open(path)) as stream:
            return bytes(stream.readNBytes(max_byte_count))


def write_shared_file(uri: str, content: bytes) -> None:
    """Create or replace the file `uri`, and create its parent directories."""
    with translate_errors(f"write {uri}"):
        file_system, path = _open_file_system(uri)
        with closing(file_system.create(path, True)) as stream:
            stream.write(content)


def _open_file_system(uri: str) -> tuple[Any, Any]:
    """Return Hadoop's file system and path for `uri`. A DataFrame cannot write a file of a given name."""
    spark: Any = SparkSession.getActiveSession()
    if spark is None or is_connect(spark):
        remedy = "Use a local path or a volume." if spark else "Use a local path, or set `engine=spark`."
        raise HierarulesError(f"{redact(uri)} is a URI, which needs a classic Spark session. {remedy}")
    path = spark._jvm.org.apache.hadoop.fs.Path(uri)
    return path.getFileSystem(spark._jsparkSession.sessionState().newHadoopConf()), path
