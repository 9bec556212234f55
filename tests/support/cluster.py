"""A standalone Spark cluster on the loopback address: a master and workers with one core each."""

import subprocess
from collections.abc import Callable
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import psutil

from tests.support.paths import PROJECT_ROOT
from tests.support.ports import find_free_port, wait_for_port
from tests.support.processes import build_process_env, start_process


@dataclass
class Cluster:
    submit_command: list  # spark-submit and its flags, without the application
    process_options: dict  # subprocess keywords for `submit_command`
    workers: list
    start_worker: Callable[[], None]

    def build_mine_command(self, spark_flags, mine_flags, script="jobs/mine.py"):
        return [*self.submit_command, *spark_flags, PROJECT_ROOT / script, *mine_flags]

    def list_executors(self):
        children = (child for worker in self.workers for child in psutil.Process(worker.pid).children())
        return [child for child in children if child.name() == "java"]  # spark-class can leave a zombie shell


@contextmanager
def start_cluster(spark_home, directory, command_prefix=(), worker_count=2, **variables):
    """Yield a running cluster. `command_prefix` and the environment `variables` apply to every process."""
    port = find_free_port()
    master_url = f"spark://127.0.0.1:{port}"
    variables |= {"SPARK_HOME": spark_home, "SPARK_MASTER_OPTS": "-Dspark.master.rest.enabled=false"}
    options = {"env": build_process_env(SPARK_LOCAL_DIRS=directory, **variables), "cwd": directory}
    with ExitStack() as stack:

        def start_daemon(class_name, *flags):
            command = [
                *command_prefix,
                f"{spark_home}/bin/spark-class",
                f"org.apache.spark.deploy.{class_name}",
            ]
            command += ["--host", "127.0.0.1", "--webui-port", find_free_port(), *flags]
            log = stack.enter_context((directory / "daemons.log").open("a"))
            return stack.enter_context(
                start_process(*command, stdout=log, stderr=subprocess.STDOUT, **options)
            )

        def start_worker():
            flags = ["--cores", 1, "--memory", "1g", "--work-dir", directory / f"worker{len(workers)}"]
            workers.append(start_daemon("worker.Worker", *flags, master_url))

        start_daemon("master.Master", "--port", port)
        wait_for_port(port)
        workers = []
        for _ in range(worker_count):
            start_worker()
        submit_command = [
            *(*command_prefix, f"{spark_home}/bin/spark-submit", "--master", master_url),
            *("--properties-file", PROJECT_ROOT / "conf/spark.properties"),
            *build_conf_flags(
                {"spark.ui.enabled": "false", "spark.scheduler.minRegisteredResourcesRatio": 1}
            ),
            *("--total-executor-cores", 2, "--executor-cores", 1, "--executor-memory", "1g"),
        ]
        yield Cluster(submit_command, options, workers, start_worker)


def build_conf_flags(settings):
    return [argument for key, value in settings.items() for argument in ("--conf", f"{key}={value}")]
