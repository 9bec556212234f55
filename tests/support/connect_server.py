"""A Spark Connect server with Delta, in a separate process so that the client cannot access its JVM.

`python -m tests.support.connect_server PORT WAREHOUSE_DIRECTORY` runs it until standard input is closed.
"""

import subprocess
import sys
from contextlib import contextmanager

import pyspark
from pyspark.sql import SparkSession

from tests.support.paths import PROJECT_ROOT
from tests.support.ports import find_free_port
from tests.support.sessions import create_test_builder


@contextmanager
def open_connect_session(warehouse_directory):
    port = find_free_port()
    command = [sys.executable, "-m", "tests.support.connect_server", str(port), str(warehouse_directory)]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd=PROJECT_ROOT
    ) as server:
        assert "ready\n" in server.stdout, "the Spark Connect server did not start"
        session = SparkSession.builder.remote(f"sc://127.0.0.1:{port}").getOrCreate()
        yield session
        session.stop()


def run_server(port, warehouse_directory):
    builder = create_test_builder(warehouse_directory).config(
        map={
            "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
            "spark.connect.grpc.binding.address": "127.0.0.1",
            "spark.connect.grpc.binding.port": port,
        }
    )
    if pyspark.__version__.startswith("3."):  # later releases include the server
        from delta import configure_spark_with_delta_pip

        server_jar = f"org.apache.spark:spark-connect_2.12:{pyspark.__version__}"
        builder = configure_spark_with_delta_pip(builder, [server_jar])
    with builder.getOrCreate():
        print("ready", flush=True)
        sys.stdin.read()  # blocks until the client closes the pipe or exits


if __name__ == "__main__":
    run_server(*sys.argv[1:])
