"""Virtual environments and subprocesses, for the tests that run Hierarules in another process."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager

from deltalake import DeltaTable

from tests.support.paths import PROJECT_ROOT

_TIMEOUT_SECONDS = 1200


def build_process_env(**variables):
    """Return `os.environ` without the variables of this process's Spark session, plus `variables`."""
    inherited = {key: value for key, value in os.environ.items() if not key.startswith(("PYSPARK", "SPARK"))}
    # These JVMs are too short-lived to benefit from the optimizing compiler.
    defaults = {"SPARK_LOCAL_IP": "127.0.0.1", "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1"}
    return inherited | defaults | {key: str(value) for key, value in variables.items()}


def run_process(*command, expected_status=0, **options):
    options.setdefault("env", build_process_env())
    result = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, timeout=_TIMEOUT_SECONDS, **options
    )
    assert result.returncode == expected_status, result.stdout[-5000:] + result.stderr[-5000:]
    return result


@contextmanager
def start_process(*command, **options):
    """Yield a process in a new process group, and kill the group on exit if the process is still running."""
    with subprocess.Popen(list(map(str, command)), start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


def prepare_venv(name):
    """Create or update the virtual environment `name` with scripts/environment, and return its directory."""
    return run_process(PROJECT_ROOT / "scripts/environment", name).stdout.strip()


def get_java_home(venv):
    """Return the JAVA_HOME for an older Spark's `venv`, into which scripts/environment links Java 17."""
    return f"{venv}/java"


def get_spark_home(venv):
    return run_process(f"{venv}/bin/python", "-c", "import pyspark; print(*pyspark.__path__)").stdout.strip()


def build_wheel(output_directory):
    run_process("uv", "build", "--wheel", "--out-dir", output_directory, PROJECT_ROOT)
    (wheel,) = output_directory.glob("*.whl")
    return wheel


def create_venv(directory, requirement, python=sys.executable):
    """Create a virtual environment with only `requirement` and its dependencies, at the locked versions."""
    run_process("uv", "venv", "--python", python, directory)
    run_process(
        "uv", "pip", "install", "--python", directory, "-c", PROJECT_ROOT / "requirements.lock", requirement
    )
    return directory


def read_table(location, name, **storage_options):
    """Return the rows of the Delta table `name` at `location`, read with delta-rs."""
    table = DeltaTable(f"{location}/{name}", storage_options=storage_options)
    return table.to_pyarrow_table().to_pylist()
