"""Small synthetic runs, whose rows and record carry a tag that identifies the writer.

`python -m tests.support.storage crash|race ARGUMENTS` writes them from a separate driver.
"""

import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import get_type_hints
from unittest.mock import patch

import pytest
from pyspark.sql import functions as F

from hierarules_spark.api.session import create_local_builder
from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.storage import publishing
from hierarules_spark.storage.delta_tables import DeltaTable
from hierarules_spark.storage.loading import load_run
from hierarules_spark.storage.local_engine import LocalEngine
from hierarules_spark.storage.location import Location
from hierarules_spark.storage.record import RunRecord
from hierarules_spark.storage.runs_table import DATA_TABLES, get_row_counts
from hierarules_spark.storage.spark_engine import SparkEngine
from tests.support.paths import PROJECT_ROOT

ROW_COUNT_FIELDS = ("item_rows", "itemset_rows", "rule_rows", "affinity_rows")


def create_record(tag, row_counts=(2, 2, 2, 2), **fields):
    defaults = {name: hint() if callable(hint) else None for name, hint in get_type_hints(RunRecord).items()}
    count_fields = dict(zip(ROW_COUNT_FIELDS, row_counts, strict=True))
    return RunRecord(**defaults | count_fields | {"settings": tag} | fields)


def create_tagged_frame(spark, tag, row_count=2):
    return spark.range(row_count).withColumn("tag", F.lit(tag))


def write_tagged_run(spark, location, tag, run="a", row_counts=(2, 2, 2, 2), frames=None, **fields):
    """Publish a run tagged `tag`. `frames` overrides its tables, and `fields` its record's fields."""
    tables = {
        name: create_tagged_frame(spark, tag, row_count or 0)
        for name, row_count in zip(DATA_TABLES, row_counts, strict=True)
    }
    record = create_record(tag, row_counts, **fields)
    return publishing.publish_run(spark, Location.parse(location), run, tables | (frames or {}), record)


def load_tagged_run(spark, location, run="a"):
    """Return the run as Spark loads it. For a directory, require the same run or error without a JVM."""
    location = Location.parse(location)
    try:
        stored_run = load_run(SparkEngine(spark), location, run)
    except HierarulesError as error:
        if not location.is_catalog:
            with pytest.raises(HierarulesError, match=re.escape(str(error))):
                load_run(LocalEngine(), location, run)
        raise
    if not location.is_catalog:
        engine = LocalEngine()
        local_run = load_run(engine, location, run)
        assert (local_run.attempt, local_run.record) == (stored_run.attempt, stored_run.record)
        row_count = sum(get_row_counts(stored_run.record).values())
        assert _query_tags(engine, local_run) == [stored_run.record.settings] * row_count
    return stored_run


def _query_tags(engine, stored_run):
    sql = " UNION ALL ".join(f"SELECT tag FROM {name}" for name in stored_run.tables)
    return engine.execute(sql, stored_run.tables)["tag"].to_pylist()


def collect_tags(stored_run):
    """Return the tag of the record, followed by the tag of every row."""
    engine = SparkEngine(stored_run.tables["rules"].sparkSession)
    return [stored_run.record.settings, *_query_tags(engine, stored_run)]


def assert_run_has_tag(stored_run, tag):
    """Assert that the record and all eight rows of a run with the default row counts have `tag`."""
    tags = collect_tags(stored_run)
    assert tags == [tag] * 9, tags


def read_current_tags(spark, location, table_name, run="a"):
    """Return the tags of `run` in the current version of a table, as a SQL query would see them."""
    table = Location.parse(location).get_table(table_name)
    rows = table.read_rows(spark).collect() if table.exists(spark) else []
    return [row.settings if table_name == "runs" else row.tag for row in rows if row.run == run]


def start_driver(*arguments):
    """Run this module in a new process group."""
    command = [sys.executable, "-m", "tests.support.storage", *map(str, arguments)]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, cwd=PROJECT_ROOT, start_new_session=True
    )


def _crash_after_commit(spark, location, table_name):
    """Write the tables sequentially, and kill this driver after its commit to `table_name`."""
    replace_run = DeltaTable.replace_run

    def replace_run_and_crash(table, *arguments):
        replace_run(table, *arguments)
        if table.name == table_name:
            # Kills this process and its JVM. Fails unless it leads its own group, as under `start_driver`.
            os.killpg(os.getpid(), signal.SIGKILL)

    def map_sequentially(names, function, _spark):
        return {name: function(name) for name in names}

    # Unlike an assignment, patch.object raises AttributeError if its target has been renamed.
    with (
        patch.object(DeltaTable, "replace_run", replace_run_and_crash),
        patch.object(publishing, "map_in_threads", map_sequentially),
    ):
        write_tagged_run(spark, location, "new")


def _race_other_driver(spark, directory, tag, run_prefixes):
    """Write one run per comma-separated prefix, each in step with one other driver, and print the outcome."""
    for index, run_prefix in enumerate(run_prefixes.split(",")):
        Path(directory, f"ready-{index}-{tag}").touch()
        while len(list(Path(directory).glob(f"ready-{index}-*"))) < 2:
            time.sleep(0.005)
        try:
            write_tagged_run(spark, f"{directory}/{index // 2}", tag, f"{run_prefix}{index}")
            print("outcome: written")
        except HierarulesError as error:
            print(f"outcome: {error}")


if __name__ == "__main__":
    run_scenario = {"crash": _crash_after_commit, "race": _race_other_driver}[sys.argv[1]]
    run_scenario(create_local_builder(core_count=1, heap_mb=768).getOrCreate(), *sys.argv[2:])
