"""A warm session that times the jobs named on its standard input, and prints a JSON line for each.

Usage: python -m benchmarks.sessions_job default|ordinary|tuned|baseline
"""

import json
import os
import shutil
import sys
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import hierarules_spark as hr
from benchmarks import data
from benchmarks.timing import create_user_session, measure_time, mine_to_delta

_SESSION_MODULES = {"tuned": "hierarules_spark.api.session", "baseline": "hierarules_spark.cli.session"}


def measure_mine(load_dataset, spark, **settings):
    return measure_time(partial(mine_to_delta, spark, load_dataset(), **settings))


def measure_replace(spark):
    """Time `write` to a location that already has the run."""
    transactions, keywords = data.load_journey().open(spark)
    with hr.mine(transactions, **keywords, min_support=0.01) as result, TemporaryDirectory() as directory:
        result.write(directory)
        return measure_time(lambda _: result.write(directory), repeats=2)[0], result.record


def measure_load(spark):
    """Time `load` of a copy of a run, for which Delta has cached nothing."""

    def load_copy(copy_directory):
        return hr.load(spark, shutil.copytree(Path(directory, "out"), copy_directory / "out")).record

    with TemporaryDirectory() as directory:
        mine_to_delta(spark, data.load_journey(), Path(directory), min_support=0.01)
        return measure_time(load_copy, repeats=2)


# Name -> a function from a session to the seconds and the RunRecord
JOBS = {
    "journey 1%": partial(measure_mine, data.load_journey, min_support=0.01),
    "journey 0.1%": partial(measure_mine, data.load_journey, min_support=0.001),
    "replace a run": measure_replace,
    "load": measure_load,
    "ten copies 0.1%": partial(
        measure_mine, partial(data.load_scaled_journey, 10), min_support=0.001, review=False
    ),
    "journey 0.3% unlimited": partial(
        measure_mine, data.load_journey, min_support=0.003, max_items=None, review=False
    ),
}


def read_configuration(spark):
    """Return the session's explicit settings, without the one in which Delta reports its last commit."""
    return {row for row in spark.sql("SET").collect() if not row.key.endswith("lastCommitVersionInSession")}


def main(session_name):
    os.environ["SPARK_DRIVER_MEMORY"] = "8g"
    if session_name in _SESSION_MODULES:
        spark = import_module(_SESSION_MODULES[session_name]).open_session()
    else:
        spark = create_user_session(session_name)
    configuration = read_configuration(spark)
    for line in sys.stdin:
        seconds, record = JOBS[line.strip()](spark)
        assert not (changes := read_configuration(spark) ^ configuration), changes
        print(json.dumps([seconds, record.itemset_rows, record.rule_rows]), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
