"""The Spark session, timer and output format that the benchmarks share."""

import os
import sys
import tempfile
import time
from pathlib import Path

from delta import configure_spark_with_delta_pip
from pyspark.sql import SparkSession

import hierarules_spark as hr

_DELTA_CONFIGURATION = {
    "spark.driver.memory": "8g",
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    "spark.jars.excludes": "io.unitycatalog:unitycatalog-client,io.unitycatalog:unitycatalog-hadoop",
    "spark.ui.showConsoleProgress": "false",
}
_USER_CONFIGURATIONS = {
    "default": {},
    # What tuning guides recommend for any job on one machine.
    "ordinary": {
        "spark.sql.shuffle.partitions": str(os.cpu_count()),
        "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
    },
}


def create_session():
    """Return the session that the command tunes for itself."""
    os.environ["SPARK_DRIVER_MEMORY"] = "8g"
    return hr.create_session()


def create_user_session(name):
    """Return a session with Delta and the "default" or "ordinary" configuration, and no Hierarules tuning."""
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    builder = SparkSession.builder.master("local[*]").config(
        map=_DELTA_CONFIGURATION | _USER_CONFIGURATIONS[name]
    )
    return configure_spark_with_delta_pip(builder).getOrCreate()


def measure_time(function, repeats=1, budget_seconds=15):
    """Call `function` with a new temporary directory; return the minimum duration and the last return value.

    It is called `repeats` times, or until the total duration reaches `budget_seconds`.
    """
    durations = []
    while len(durations) < repeats and sum(durations) < budget_seconds:
        with tempfile.TemporaryDirectory() as directory:
            start_time = time.perf_counter()
            return_value = function(Path(directory))
            durations.append(time.perf_counter() - start_time)
    return min(durations), return_value


def mine_to_delta(spark, dataset, output_directory, **settings):
    """Read `dataset` from Parquet, mine it, write Delta tables, and return the RunRecord."""
    transactions, keywords = dataset.open(spark)
    with hr.mine(transactions, **keywords, **settings) as result:
        result.write(output_directory / "out")
    return result.record


def select_names(names):
    """Return the `names` that contain a command-line argument, or all if there is no argument."""
    patterns = sys.argv[1:]
    return [name for name in names if not patterns or any(pattern in name for pattern in patterns)]


def print_measurements(name, **measurements):
    fields = (
        f"{metric} {value:,.2f}" if isinstance(value, float) else f"{metric} {value:,}"
        for metric, value in measurements.items()
    )
    print(f"{name}: {', '.join(fields)}", flush=True)
