"""The time that affinities add to the demo job, and their time and memory at ten times the data."""

import os
import threading
from contextlib import contextmanager, suppress
from functools import partial
from unittest import mock

import pandas as pd
import psutil

import hierarules_spark as hr
from benchmarks import data
from benchmarks.cold import sample_memory
from benchmarks.timing import create_session, measure_time, mine_to_delta, print_measurements, select_names
from hierarules_spark.affinities.stage import find_affinities
from hierarules_spark.api import mining

ATTRIBUTES = {"customer": "household_id", "value": "sales_value"}
_DEMO_SETTINGS = {"min_support": 0.001, "max_items": 3}
_TRANSACTIONS_PATH = data.JOURNEY / "transactions.parquet"
_COPY_ID_OFFSET = 1_000_000  # of the basket ids in `load_scaled_journey`


def load_scaled_customers(copy_count):
    """Return `load_scaled_journey` with prices, and with other households in each copy."""

    def write_files(directory):
        directory.mkdir(exist_ok=True)
        original = pd.read_parquet(_TRANSACTIONS_PATH)
        households = original.drop_duplicates("basket_id")["household_id"].to_numpy()
        prices = original.groupby("product_id")["sales_value"].mean().round(2)
        for path in data.load_scaled_journey(copy_count).transactions_path.iterdir():
            lines = pd.read_parquet(path)
            copy_indices, basket_indices = divmod(lines["basket_id"], _COPY_ID_OFFSET)
            lines["household_id"] = households[basket_indices] + copy_indices * _COPY_ID_OFFSET
            lines.assign(sales_value=lines["product_id"].map(prices)).to_parquet(
                directory / path.name, index=False
            )

    return data.BenchmarkDataset(
        data.get_cached_path(f"customers-{copy_count}", write_files), has_taxonomy=True
    )


def mine_without_affinities(spark, dataset, output_directory):
    """Run the demo job with reviewed rules, but neither find nor write affinities."""

    def skip_affinities(baskets, masks, settings, *arguments):
        return find_affinities(baskets, masks, settings.with_values(review=False), *arguments)

    transactions, keywords = dataset.open(spark)
    with (
        mock.patch.object(mining, "find_affinities", skip_affinities),
        hr.mine(transactions, **keywords, **_DEMO_SETTINGS) as result,
    ):
        result.record.affinity_rows = None
        result.write(output_directory / "out")


@contextmanager
def record_peak_memory():
    """Yield a dict that receives the maxima of `sample_memory`."""
    peaks, is_finished = {}, threading.Event()

    def sample_repeatedly():
        while not is_finished.wait(0.25):
            with suppress(psutil.Error):  # a process may exit during sampling
                peaks.update(
                    {name: max(size, peaks.get(name, 0)) for name, size in sample_memory(os.getpid()).items()}
                )

    threading.Thread(target=sample_repeatedly).start()
    try:
        yield peaks
    finally:
        is_finished.set()


def benchmark_demo(spark):
    dataset = data.BenchmarkDataset(_TRANSACTIONS_PATH, has_taxonomy=True)
    run_baseline = partial(mine_without_affinities, spark, dataset)
    run_demo = partial(mine_to_delta, spark, dataset, **_DEMO_SETTINGS, **ATTRIBUTES)
    measure_time(run_demo)  # warm-up
    durations = [(measure_time(run_baseline)[0], measure_time(run_demo)[0]) for _ in range(3)]
    baseline_seconds, seconds = map(min, zip(*durations, strict=True))
    print_measurements(
        "demo", baseline_seconds=baseline_seconds, seconds=seconds, ratio=seconds / baseline_seconds
    )


def benchmark_scale(spark):
    """Time reading and affinities. No pair is frequent, so the rule stages have almost no work."""
    for copy_count, is_warm_up in ((1, True), (1, False), (3, False), (10, False)):
        transactions, keywords = load_scaled_customers(copy_count).open(spark)
        with (
            record_peak_memory() as peaks,
            hr.mine(transactions, **keywords, **ATTRIBUTES, min_support=0.99) as result,
        ):
            record = result.record
        if not is_warm_up:
            print_measurements(
                f"scale {copy_count}",
                lines=record.lines,
                affinities=record.affinity_rows,
                reading_seconds=record.seconds["Reading baskets"],
                affinity_seconds=record.seconds["Finding affinities"],
                **peaks,
            )


def main():
    benchmarks = {"demo": benchmark_demo, "scale": benchmark_scale}
    spark = create_session()
    for name in select_names(benchmarks):
        benchmarks[name](spark)


if __name__ == "__main__":
    main()
