"""The Spark session of a command: a new local one with Delta, or the host's."""

import logging
import os
import shutil
import sys
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import IO

import pyspark
from pyspark.sql import SparkSession

from hierarules_spark.api.engines import is_hosted
from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.common.progress import logger

# Spark release -> compatible Delta releases, the recommended one last.
_COMPATIBLE_DELTA_RELEASES = {
    "3.5": ("3.2", "3.3"),
    "4.0": ("4.0", "4.4"),
    "4.1": ("4.1", "4.2", "4.3", "4.5", "4.4"),
    "4.2": ("4.5", "4.4"),
    "4.3": ("4.5",),
}
_JAVA_HINT = "Install Java 25 (17 for Spark before 4.2), and point JAVA_HOME at it."
_MAX_HEAP_MB = 8192
_JAVA_OPTIONS = (
    "-XX:+UseParallelGC",
    "-XX:MetaspaceSize=512m",  # otherwise loading Spark's classes triggers repeated full collections
    # At its default thresholds, the optimizing compiler takes a quarter of a job's CPU time.
    "-XX:Tier4InvocationThreshold=100000",
    "-XX:Tier4MinInvocationThreshold=20000",
    "-XX:Tier4CompileThreshold=200000",
    "-XX:Tier4BackEdgeThreshold=300000",
)


def create_session() -> SparkSession:
    """Return the active session, or else start the local session with Delta that the command uses."""
    return open_session()


def open_session(*, verbose: bool = False, needs_catalog: bool = False) -> SparkSession:
    """Return the session of spark-submit, Databricks or the calling program, or else a new local one."""
    if active := SparkSession.getActiveSession():
        return active
    if not verbose:  # PySpark logs each failure with its stack trace before raising it
        for name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger", "py4j"):
            logging.getLogger(name).disabled = True
        # PySpark warns on every mapInArrow, which does not use pandas.
        warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
    if is_hosted():
        return SparkSession.builder.getOrCreate()

    _require_java()
    _require_matching_delta()
    logger.info("Starting Spark")
    builder = create_local_builder()
    if needs_catalog:  # the default catalog is not persistent
        builder = builder.enableHiveSupport()
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        try:
            with nullcontext() if verbose else _redirect_output(output):  # inherited by the JVM
                return builder.getOrCreate()
        except Exception as error:
            output.seek(0)
            raise HierarulesError(_describe_startup_error(f"{output.read()}\n{error}")) from None


def create_local_builder(core_count: int | None = None, heap_mb: int | None = None) -> SparkSession.Builder:
    """Return a builder for a local session with Delta, tuned for one machine."""
    from delta import configure_spark_with_delta_pip

    core_count = core_count or (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    os.environ["PYSPARK_PYTHON"] = sys.executable
    os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    builder = SparkSession.builder.master(f"local[{core_count}]").appName("hierarules")
    for key, value in {
        "spark.driver.memory": f"{heap_mb}m"
        if heap_mb
        else os.environ.get("SPARK_DRIVER_MEMORY", _get_heap_size()),
        "spark.driver.maxResultSize": "0",
        "spark.driver.extraJavaOptions": " ".join(_JAVA_OPTIONS),
        "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
        "spark.sql.shuffle.partitions": str(core_count),
        "spark.sql.codegen.cache.maxEntries": "2000",  # one job overflows the default, causing recompilation
        "spark.sql.constraintPropagation.enabled": "false",
        "spark.python.daemon.module": "hierarules_spark.api.worker_daemon",
        "spark.sql.execution.arrow.pyspark.enabled": "true",
        "spark.python.sql.dataFrameDebugging.enabled": "false",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.databricks.delta.snapshotPartitions": "1",
        # Delta 4.5 depends on these, though a local session never uses them.
        "spark.jars.excludes": "io.unitycatalog:unitycatalog-client,io.unitycatalog:unitycatalog-hadoop",
    }.items():
        builder = builder.config(key, value)
    return configure_spark_with_delta_pip(builder)


def _get_heap_size() -> str:
    """Return a third of the machine's or container's memory; the Python workers need the rest."""
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if hasattr(os, "sysconf") else 8 << 30
    limit_file = Path("/sys/fs/cgroup/memory.max")
    if limit_file.exists() and (limit := limit_file.read_text().strip()).isdigit():
        memory = min(memory, int(limit))
    return f"{min(max(memory // 3 >> 20, 1024), _MAX_HEAP_MB)}m"


def _require_java() -> None:
    home = os.environ.get("JAVA_HOME")
    if not shutil.which("java", path=Path(home, "bin") if home else None):
        cause = f"JAVA_HOME is {home}, which has no bin/java" if home else "there is no java on the PATH"
        raise HierarulesError(f"Spark needs Java, but {cause}. {_JAVA_HINT}")


def _require_matching_delta() -> None:
    try:
        delta = version("delta-spark")
    except PackageNotFoundError:
        raise HierarulesError(
            "delta-spark is not installed. Install hierarules-spark with its [spark] extra."
        ) from None
    compatible = _COMPATIBLE_DELTA_RELEASES.get(_get_release(pyspark.__version__))
    if compatible and _get_release(delta) not in compatible:
        raise HierarulesError(
            f"PySpark {pyspark.__version__} does not work with delta-spark {delta}. "
            f"Run: pip install 'pyspark=={pyspark.__version__}' 'delta-spark=={compatible[-1]}.*'"
        )


def _get_release(full_version: str) -> str:
    return ".".join(full_version.split(".")[:2])


def _describe_startup_error(output: str) -> str:
    if "unresolved dependency" in output or "download failed" in output:
        return (
            "Spark could not download Delta's JARs from Maven Central for its first start. Check the "
            "network, or name a mirror: PYSPARK_SUBMIT_ARGS='--repositories URL pyspark-shell'."
        )
    if "UnsupportedClassVersionError" in output or "getSubject is" in output:
        return f"This Java version is incompatible with this Spark. {_JAVA_HINT}"
    causes = [line.strip() for line in output.splitlines() if "Error" in line or "Exception" in line]
    cause = (causes or ["no reason given"])[0][:300]
    return f"Spark did not start: {cause} Run with `verbose=True` for its log."


@contextmanager
def _redirect_output(file: IO[str]) -> Iterator[None]:
    duplicates = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    for descriptor in duplicates:
        os.dup2(file.fileno(), descriptor)
    try:
        yield
    finally:
        for descriptor, original in duplicates.items():
            os.dup2(original, descriptor)
            os.close(original)
