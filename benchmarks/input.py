"""Reading a large CSV file against the first release, and a wide flags table against the same data as rows.

python -m benchmarks.input [csv] [flags]
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.baseline import build_baseline_environment
from benchmarks.data import JOURNEY, get_cached_path
from benchmarks.timing import print_measurements, select_names

BASKET_COUNT, ITEM_COUNT, MEAN_BASKET_SIZE = 5000, 1500, 10
_JOB_PATH = Path(__file__).with_name("input_job.py")
_CURRENT_ENVIRONMENT = {**os.environ, "PYTHONPATH": str(_JOB_PATH.parents[1]), "PYTHONSAFEPATH": "1"}


def get_journey_path():
    def write_file(path):
        transactions = pd.read_parquet(JOURNEY / "transactions.parquet")
        pd.concat([transactions, transactions.head(95_000)]).to_csv(path, index=False)  # 110 MB

    return get_cached_path("journey.csv", write_file)


def get_flags_paths():
    """Return one seeded data set as a flags table and as rows."""
    weights = 1 / np.arange(10, ITEM_COUNT + 10)
    has_item = (
        np.random.default_rng(0).random((BASKET_COUNT, ITEM_COUNT))
        < MEAN_BASKET_SIZE * weights / weights.sum()
    )
    flags = pd.DataFrame(has_item.astype(np.int8)).add_prefix("item ").rename_axis("basket")
    baskets, items = has_item.nonzero()
    rows = pd.DataFrame({"basket": baskets, "item": flags.columns[items]})
    return (
        get_cached_path("wide-flags.csv", flags.to_csv),
        get_cached_path("wide-rows.csv", lambda path: rows.to_csv(path, index=False)),
    )


def time_jobs(flags_by_name, environment, *, is_read_only):
    """Return the seconds of reading and of the whole job, by name."""
    jobs = {
        name: {"flags": list(map(str, flags)), "is_read_only": is_read_only}
        for name, flags in flags_by_name.items()
    }
    command = [sys.executable, _JOB_PATH, json.dumps(jobs)]
    return json.loads(subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout)


def compare_csv_with_baseline():
    path = get_journey_path()
    job = {"csv": ["--transactions", path, "--basket", "basket_id", "--item", "product_id"]}
    baseline, current = (
        time_jobs(job, environment, is_read_only=True)["csv"][0]
        for environment in (build_baseline_environment(), _CURRENT_ENVIRONMENT)
    )
    megabytes = path.stat().st_size / 1e6
    print_measurements(
        "csv", megabytes=megabytes, baseline=baseline, current=current, ratio=current / baseline
    )


def compare_flags_with_rows():
    flags_path, rows_path = get_flags_paths()
    jobs = {
        "flags": ["--transactions", flags_path, "--basket", "basket", "--layout", "flags"],
        "rows": ["--transactions", rows_path, "--basket", "basket", "--item", "item"],
    }
    seconds = time_jobs(jobs, _CURRENT_ENVIRONMENT, is_read_only=False)
    for name, flags, rows in zip(
        ["flags, reading", "flags, whole job"], seconds["flags"], seconds["rows"], strict=True
    ):
        print_measurements(name, flags=flags, rows=rows, ratio=flags / rows)


if __name__ == "__main__":
    benchmarks = {"csv": compare_csv_with_baseline, "flags": compare_flags_with_rows}
    for name in select_names(benchmarks):
        benchmarks[name]()
