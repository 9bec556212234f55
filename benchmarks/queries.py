"""The commands that read a run, from a cold start: their speed against the first release, and their memory.

`speed` needs the run that `scripts/demo` writes.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time

from deltalake import DeltaTable

from benchmarks import data
from benchmarks.baseline import build_baseline_environment
from benchmarks.timing import create_session, mine_to_delta, print_measurements, select_names
from hierarules_spark.analysis.run import open_run
from hierarules_spark.storage.local_engine import LocalEngine
from tests.support.paths import PROJECT_ROOT

_OUTPUT_DIRECTORY = PROJECT_ROOT / "out"
_RELEASED_RUN = PROJECT_ROOT / "tests" / "fixtures" / "format_1" / "tables"
_RULES_COMMAND = ["rules", "--involving", "DRY NOODLES/PASTA", "--min-confidence", "0.6", "--limit", "10"]
_COMMANDS = [
    _RULES_COMMAND,
    ["affinities", "--involving", "DRY NOODLES/PASTA", "--limit", "10"],
    ["runs"],
    ["explain", "--antecedent", "FROSTING", "--consequent", "LAYER CAKE MIX"],
    ["report", "--html", "report.html"],
]
_LARGE_QUERIES = {
    "first 50 by lift": ["--involving", "PRODUCE", "--min-confidence", "0.3", "--sort", "lift"],
    "all as CSV": ["--consequent", "DRUG GM", "--min-confidence", "0.3", "--format", "csv"],
}


def run_command(arguments, location, environment):
    """Return the seconds, the peak resident MB of the Python process and the line count of one command."""
    # Both releases get cached bytecode, as after `pip install`.
    environment = environment | {
        "PYTHONDONTWRITEBYTECODE": "",
        "PYTHONPYCACHEPREFIX": str(_OUTPUT_DIRECTORY / "benchmarks" / "bytecode"),
    }
    command = [sys.executable, "-m", "hierarules_spark", arguments[0], location, *arguments[1:]]
    with tempfile.TemporaryDirectory() as directory, tempfile.TemporaryFile() as output:
        start_time = time.perf_counter()
        process = subprocess.Popen(command, cwd=directory, env=environment, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start_time
        output.seek(0)
        assert status == 0, output.read()[-2000:]
        return seconds, usage.ru_maxrss >> 10, sum(1 for _ in output)


def build_environment_without_java():
    return os.environ | {"PATH": "", "JAVA_HOME": ""}


def copy_for_baseline(location):
    """Return a copy of the run at `location` without the settings that the first release rejects."""
    copy = _OUTPUT_DIRECTORY / "benchmarks" / "baseline-demo"
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(location, copy)
    settings, released_settings = (
        json.loads(open_run(LocalEngine(), directory).record.settings)
        for directory in (location, _RELEASED_RUN)
    )
    document = json.dumps({name: settings[name] for name in released_settings})
    DeltaTable(copy / "runs").update(new_values={"settings": document})
    return copy


def measure_speed():
    location, baseline_environment = _OUTPUT_DIRECTORY / "demo", build_baseline_environment()
    if not location.exists():
        return print(f"{location} does not exist. Run scripts/demo first.")
    run_command(["rules", "--help"], location, baseline_environment)  # compiles the bytecode
    baseline_location, baseline_seconds = copy_for_baseline(location), {}
    for arguments in _COMMANDS:
        name = arguments[0]
        if name == "affinities":  # the first release lacks it
            baseline_seconds[name] = baseline_seconds["rules"]
        else:
            baseline_seconds[name], *_ = run_command(arguments, baseline_location, baseline_environment)
        environment = build_environment_without_java()
        seconds, *_ = min(run_command(arguments, location, environment) for _ in range(3))
        print_measurements(
            name,
            baseline_seconds=baseline_seconds[name],
            seconds=seconds,
            speedup=baseline_seconds[name] / seconds,
        )


def prepare_large_run():
    """Return the location of over ten million rules of Complete Journey, mining them on the first call."""
    directory = _OUTPUT_DIRECTORY / "benchmarks" / "large-run"
    if not (directory / "out" / "runs").exists():
        settings = {"min_support": "0.055%", "min_confidence": 0, "min_lift": 0, "review": False}
        record = mine_to_delta(create_session(), data.load_journey(), directory, **settings)
        print_measurements("large run", rules=record.rule_rows)
    return directory / "out"


def measure_memory():
    location = prepare_large_run()
    for name, flags in _LARGE_QUERIES.items():
        seconds, peak_mb, line_count = run_command(
            ["rules", *flags], location, build_environment_without_java()
        )
        print_measurements(f"large run, {name}", seconds=seconds, peak_MB=peak_mb, lines=line_count)


def main():
    benchmarks = {"speed": measure_speed, "memory": measure_memory}
    for name in select_names(benchmarks):
        benchmarks[name]()


if __name__ == "__main__":
    main()
