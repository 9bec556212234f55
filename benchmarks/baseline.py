"""The first release, taken from git as the baseline of benchmarks."""

import io
import os
import subprocess
import tarfile
from pathlib import Path

BASELINE_COMMIT = "26441f9"
_PROJECT_ROOT = Path(__file__).resolve().parents[1]


def extract_baseline() -> Path:
    """Return a directory with the baseline's package, extracting it on the first call."""
    directory = _PROJECT_ROOT / "out" / "benchmarks" / BASELINE_COMMIT
    if not directory.exists():
        command = ["git", "archive", BASELINE_COMMIT, "hierarules_spark"]
        archive = subprocess.run(command, cwd=_PROJECT_ROOT, capture_output=True, check=True).stdout
        with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
            tar.extractall(directory, filter="data")
    return directory


def build_baseline_environment() -> dict[str, str]:
    """Return the environment variables under which Python and its Spark workers import the baseline."""
    return {**os.environ, "PYTHONPATH": str(extract_baseline()), "PYTHONSAFEPATH": "1"}
