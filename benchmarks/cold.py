"""The time and peak memory of `hierarules mine` from a cold start."""

import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import psutil

from benchmarks import data
from benchmarks.script_job import MINERS
from benchmarks.timing import measure_time, print_measurements, select_names

_WORKER_MODULE = "hierarules_spark.api.worker_daemon"
_MINIMAL_SPARK_SCRIPT = """
import sys
from hierarules_spark.api.session import create_local_builder
spark = create_local_builder().getOrCreate()
for table in range(4):
    spark.range(1).write.format("delta").save(f"{sys.argv[1]}/{table}")
"""


@dataclass(frozen=True)
class ProcessResult:
    output: str
    peak_memory: dict[str, int]  # the maximum of each value of `sample_memory`

    def parse_row_counts(self):
        """Return the itemset count and the rule count that the process printed."""
        return re.findall(r"^(?:Itemsets|Rules) +([\d,]+)", self.output, re.MULTILINE)


def sample_memory(process_id):
    """Return the resident memory of the largest Python worker and of the whole process tree, in MB.

    `worker_unmapped_MB` excludes memory-mapped files, whose pages the operating system can reclaim.
    """
    driver = psutil.Process(process_id)
    usage = {process: process.memory_info() for process in [driver, *driver.children(recursive=True)]}
    workers = [memory for process, memory in usage.items() if _WORKER_MODULE in process.cmdline()]
    return {
        "worker_MB": max((memory.rss for memory in workers), default=0) >> 20,
        "worker_unmapped_MB": max((memory.rss - memory.shared for memory in workers), default=0) >> 20,
        "total_MB": sum(memory.rss for memory in usage.values()) >> 20,
    }


def run_python(*arguments, heap_size="6g", expected_exit_code=0):
    command = [sys.executable, *map(str, arguments)]
    environment = os.environ | {"SPARK_DRIVER_MEMORY": heap_size}
    peak_memory = {}
    with tempfile.TemporaryFile("w+") as output_file:  # a full pipe would block the process
        process = subprocess.Popen(command, env=environment, stdout=output_file, stderr=subprocess.STDOUT)
        while process.poll() is None:
            with suppress(psutil.Error):  # a process may exit during sampling
                for name, megabytes in sample_memory(process.pid).items():
                    peak_memory[name] = max(peak_memory.get(name, 0), megabytes)
            time.sleep(0.25)
        output_file.seek(0)
        output = output_file.read()
    assert process.returncode == expected_exit_code, output
    return ProcessResult(output, peak_memory)


def measure_python(*arguments, repeats=1, **options):
    """Return the duration and ProcessResult of Python with `arguments`, followed by an empty directory."""
    return measure_time(partial(run_python, *arguments, **options), repeats, budget_seconds=60)


def measure_mine(*flags, **options):
    return measure_python("-m", "hierarules_spark", "mine", *flags, "--output", **options)


def benchmark_startup():
    baseline_seconds, _ = measure_python("-c", _MINIMAL_SPARK_SCRIPT, repeats=2)
    seconds, _ = measure_mine("--config", "conf/sas-example.toml", repeats=2)
    print_measurements(
        "SAS example", minimal_Spark=baseline_seconds, Hierarules=seconds, slowdown=seconds / baseline_seconds
    )


def benchmark_journey():
    seconds, result = measure_mine(*data.load_journey().build_flags(), "--min-support", "0.001")
    print_measurements(f"journey 0.1% {result.parse_row_counts()}", seconds=seconds)


def benchmark_large_taxonomy():
    flags = data.load_journey().build_flags(data.get_padded_taxonomy_path(5_000_000))
    seconds, result = measure_mine(*flags, "--min-support", "0.001")
    name = f"journey 0.1%, 5 million products {result.parse_row_counts()}"
    print_measurements(name, seconds=seconds, **result.peak_memory)


def measure_copies(copy_count):
    """Mine `copy_count` copies of Complete Journey, and return the duration and the row counts."""
    flags = data.load_scaled_journey(copy_count).build_flags()
    seconds, result = measure_mine(*flags, "--min-support", "0.001", "--no-review")
    row_counts = result.parse_row_counts()
    print_measurements(f"{copy_count} copies {row_counts}", seconds=seconds, **result.peak_memory)
    return seconds, row_counts


def benchmark_scale():
    durations = {copy_count: measure_copies(copy_count)[0] for copy_count in (10, 100)}
    print_measurements("100 copies / 10 copies", ratio=durations[100] / durations[10])


def benchmark_scripts():
    seconds, row_counts = measure_copies(10)
    paths = data.load_scaled_journey(10).transactions_path, data.get_journey_nodes_path()
    for miner_name in MINERS:
        script_seconds, script = measure_python("-m", "benchmarks.script_job", miner_name, *paths)
        assert script.parse_row_counts() == row_counts, script.output
        print_measurements(
            f"10 copies, {miner_name}", seconds=script_seconds, speedup=script_seconds / seconds
        )


def benchmark_result_limit():
    for basket_size, max_items in [(200, "none"), (23, "none"), (3000, "3")]:
        dataset = data.create_dataset(f"identical-baskets-{basket_size}", [range(basket_size)] * 2)
        flags = [*dataset.build_flags(), "--min-count", "2", "--max-items", max_items]
        seconds, result = measure_mine(*flags, heap_size="2g", expected_exit_code=2)
        assert "--max-results" in result.output and "--max-basket-size" in result.output, result.output
        name = f"max_results exceeded by two baskets of {basket_size} items"
        print_measurements(name, seconds=seconds, **result.peak_memory)


CASES = {
    "startup": benchmark_startup,
    "journey": benchmark_journey,
    "large_taxonomy": benchmark_large_taxonomy,
    "scale": benchmark_scale,
    "scripts": benchmark_scripts,
    "result_limit": benchmark_result_limit,
}


def main():
    for name in select_names(CASES):
        CASES[name]()


if __name__ == "__main__":
    main()
