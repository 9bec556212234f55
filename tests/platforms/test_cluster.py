"""jobs/mine.py under spark-submit, on a real standalone cluster, as docs/spark-submit.md describes."""

import json
import os
import subprocess
import sys
import tarfile
import time
from pathlib import Path
from urllib.request import Request, urlopen

import pytest

from tests.support import grocery, scaling_job
from tests.support.cluster import build_conf_flags, start_cluster
from tests.support.ports import find_free_port, wait_for_port
from tests.support.processes import (
    build_process_env,
    build_wheel,
    create_venv,
    get_java_home,
    get_spark_home,
    prepare_venv,
    read_table,
    run_process,
    start_process,
)

pytestmark = pytest.mark.slow

COPY_COUNT = 2000
CAPTURE_OPTIONS = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return build_wheel(tmp_path_factory.mktemp("dist"))


def build_python_flags(driver_python, executor_python):
    return build_conf_flags(
        {"spark.pyspark.driver.python": driver_python, "spark.pyspark.python": executor_python}
    )


class TestPackedEnvironment:
    @pytest.fixture(scope="class")
    def directory(self, tmp_path_factory):
        return tmp_path_factory.mktemp("packed")

    @pytest.fixture(scope="class")
    def cluster(self, directory):
        with start_cluster(get_spark_home(sys.prefix), directory) as cluster:
            yield cluster

    @pytest.fixture(scope="class")
    def venv(self, wheel, directory):
        return create_venv(directory / "venv", wheel)

    @pytest.fixture(scope="class")
    def command(self, cluster, venv, directory):
        with tarfile.open(directory / "venv.tar.gz", "w:gz", compresslevel=0) as archive:
            archive.add(venv, ".")
        python_flags = build_python_flags(venv / "bin/python", "./venv/bin/python")
        spark_flags = ["--archives", "venv.tar.gz#venv", *python_flags]
        return cluster.build_mine_command(spark_flags, grocery.write_inputs(directory, COPY_COUNT))

    @pytest.fixture(scope="class")
    def baseline_output(self, cluster, command, directory):
        run_process(*command, "--output", directory / "baseline", **cluster.process_options)
        return directory / "baseline"

    def test_executors_use_archived_environment(self, baseline_output):
        grocery.assert_rules(read_table(baseline_output, "rules"), COPY_COUNT)

    def test_killed_executor_does_not_change_result(self, cluster, command, baseline_output, directory):
        with start_process(
            *command, "--output", directory / "executor-killed", **CAPTURE_OPTIONS, **cluster.process_options
        ) as driver:
            # By this stage the executors have cached baskets and itemsets, and shuffle files.
            assert any("Measuring rules" in line for line in driver.stdout)
            time.sleep(1)
            cluster.list_executors()[0].kill()
            log = driver.stdout.read()
            assert driver.wait() == 0, log[-5000:]
        assert "Lost executor" in log
        for table in ("items", "itemsets", "rules", "affinities"):
            expected = read_normalized_rows(baseline_output, table)
            assert read_normalized_rows(directory / "executor-killed", table) == expected

    def test_error_names_package_missing_on_executors(self, cluster, venv, directory):
        run_process("uv", "venv", "--python", venv / "bin/python", directory / "empty-venv")
        spark_flags = build_python_flags(venv / "bin/python", directory / "empty-venv/bin/python")
        command = cluster.build_mine_command(
            spark_flags, [*grocery.write_inputs(directory), "--output", directory / "unwritten"]
        )
        result = run_process(*command, expected_status=2, **cluster.process_options)
        output = result.stdout + result.stderr
        assert "hierarules: The Python of Spark's executors lacks the package" in output
        assert not (directory / "unwritten").exists()


def test_search_uses_executors_that_dynamic_allocation_adds(tmp_path):
    settings = {
        "spark.dynamicAllocation.enabled": "true",
        "spark.dynamicAllocation.shuffleTracking.enabled": "true",
        "spark.dynamicAllocation.minExecutors": 2,
        "spark.dynamicAllocation.maxExecutors": 3,
        "spark.scheduler.minRegisteredResourcesRatio": 0,
        "spark.locality.wait": 0,  # this search ends within the default of 3 s
        "spark.eventLog.enabled": "true",
        "spark.eventLog.compress": "false",
        "spark.eventLog.dir": tmp_path,
        "spark.pyspark.python": sys.executable,
    }
    spark_flags = [*build_conf_flags(settings), "--total-executor-cores", 3]
    mine_flags = [*grocery.write_inputs(tmp_path, 10_000), "--no-review", "--output", tmp_path / "out"]
    with start_cluster(get_spark_home(sys.prefix), tmp_path, worker_count=1) as cluster:
        command = cluster.build_mine_command(spark_flags, mine_flags, "tests/support/scaling_job.py")
        with start_process(*command, **CAPTURE_OPTIONS, **cluster.process_options) as driver:
            assert any(scaling_job.WAITING_MESSAGE in line for line in driver.stdout)
            assert len(cluster.list_executors()) == 1
            cluster.start_worker()
            log = driver.stdout.read()
            assert driver.wait() == 0, log[-5000:]
    grocery.assert_rules(read_table(tmp_path / "out", "rules"), 10_000)
    executor_ids = list_search_executors(*tmp_path.glob("eventlog*/events*"))
    assert len(executor_ids) == 3 and set(executor_ids) == {"0", "1"}


def list_search_executors(event_log_path):
    """Return the executor of each task of the search: the first stage after the shuffle of the shards."""
    events = list(map(json.loads, event_log_path.read_bytes().splitlines()))
    stage_ids = [
        event["Stage Info"]["Stage ID"]
        for event in events
        if event["Event"] == "SparkListenerStageSubmitted"
        and event["Properties"].get("spark.job.description") == scaling_job.SEARCH_STAGE
    ]
    tasks = [event for event in events if event["Event"] == "SparkListenerTaskEnd"]
    search_stage_id = min(
        task["Stage ID"]
        for task in tasks
        if task["Stage ID"] in stage_ids
        and task["Task Metrics"]["Shuffle Read Metrics"]["Total Records Read"]
    )
    return [task["Task Info"]["Executor ID"] for task in tasks if task["Stage ID"] == search_stage_id]


def read_normalized_rows(location, table):
    """Return the rows of `table` in a canonical order, without their attempt id."""
    return sorted(repr(row | {"attempt": None}) for row in read_table(location, table))


@pytest.fixture
def s3_endpoint(monkeypatch):
    """The URL of a local S3 server. Fixed credentials and region prevent lookups on other hosts."""
    aws_variables = {"ACCESS_KEY_ID": "test", "SECRET_ACCESS_KEY": "test", "REGION": "us-east-1"}
    for key, value in (aws_variables | {"EC2_METADATA_DISABLED": "true"}).items():
        monkeypatch.setenv(f"AWS_{key}", value)
    port = find_free_port()
    command = [f"{prepare_venv('s3')}/bin/moto_server", "--host", "127.0.0.1", "--port", port]
    with start_process(*command, stderr=subprocess.DEVNULL, env=build_process_env()):
        wait_for_port(port)
        yield f"http://127.0.0.1:{port}"


def upload_object(url, content=b""):
    urlopen(Request(url, content, {"Content-Type": "application/octet-stream"}, method="PUT")).close()


def test_spark_3_5_reads_and_writes_s3_from_read_only_install(wheel, s3_endpoint, tmp_path):
    flags = grocery.write_inputs(tmp_path)
    upload_object(f"{s3_endpoint}/shop")
    for file in tmp_path.glob("*.csv"):
        upload_object(f"{s3_endpoint}/shop/{file.name}", file.read_bytes())
    flags = [flag.replace(str(tmp_path), "s3a://shop") for flag in flags]

    oldest_venv = prepare_venv("oldest")
    venv = create_venv(tmp_path / "venv", wheel, python=f"{oldest_venv}/bin/python")
    for directory, _, _ in os.walk(venv):
        Path(directory).chmod(0o555)
    # Root ignores file permissions unless it drops CAP_DAC_OVERRIDE.
    setpriv_command = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
    command_prefix = setpriv_command if os.geteuid() == 0 else []
    s3a_settings = {
        "endpoint": s3_endpoint,
        "endpoint.region": "us-east-1",
        "path.style.access": "true",
        "aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
        "access.key": "test",
        "secret.key": "test",
    }
    settings = {f"spark.hadoop.fs.s3a.{key}": value for key, value in s3a_settings.items()}
    settings["spark.jars.packages"] = "io.delta:delta-spark_2.12:3.3.3,org.apache.hadoop:hadoop-aws:3.3.4"
    spark_flags = [*build_conf_flags(settings), *build_python_flags(venv / "bin/python", venv / "bin/python")]
    variables = {"JAVA_HOME": get_java_home(oldest_venv), "XDG_CACHE_HOME": venv, "NUMBA_CACHE_DIR": venv}
    with start_cluster(get_spark_home(oldest_venv), tmp_path, command_prefix, **variables) as cluster:
        command = cluster.build_mine_command(spark_flags, [*flags, "--output", "s3a://shop/out"])
        run_process(*command, **cluster.process_options)

    rules = read_table("s3://shop/out", "rules", AWS_ENDPOINT_URL=s3_endpoint, AWS_ALLOW_HTTP="true")
    grocery.assert_rules(rules)
    assert not list(venv.rglob("*.nbi")), "Numba could write its cache, so the install was not read-only"
