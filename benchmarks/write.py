"""The share of a job that writes `rules`, and the time of a second path, on which workers write with PyArrow.

That path exists only here. It omits the Delta commit and the columns that are null without review.
"""

import uuid
from functools import partial
from itertools import chain
from unittest import mock

import pyarrow as pa
import pyarrow.parquet as pq

import hierarules_spark as hr
from benchmarks import data
from benchmarks.mllib import MLLIB_SETTINGS
from benchmarks.timing import (
    create_user_session,
    measure_time,
    mine_to_delta,
    print_measurements,
    select_names,
)
from hierarules_spark.rules import stage
from hierarules_spark.rules.measures import RULE_MEASURES
from hierarules_spark.storage.location import Location
from hierarules_spark.storage.publishing import publish_table

CASES = {  # name: (dataset loader, settings)
    "chess 2000": (partial(data.load_fimi, "chess"), {"min_count": 2000, **MLLIB_SETTINGS}),
    "journey 0.5%": (data.load_journey, {"min_count": 780, **MLLIB_SETTINGS}),
    "journey 0.3% unlimited": (data.load_journey, {"min_support": 0.003, "max_items": None, "review": False}),
}


def write_with_pyarrow(unlabeled_rules, labeler, directory):
    """Label the rules and write them in the same task. Return their number."""

    def write_partition(batches):
        batches = labeler.label_rules(batches)
        if (first_batch := next(batches, None)) is not None:
            with pq.ParquetWriter(directory / f"{uuid.uuid4()}.parquet", first_batch.schema) as writer:
                for batch in chain([first_batch], batches):
                    writer.write_batch(batch)
                    yield pa.record_batch([[len(batch)]], ["row_count"])

    measures = [
        f"{measure.sql} AS {name}" for name, measure in RULE_MEASURES.items() if not measure.requires_review
    ]
    rules = unlabeled_rules.selectExpr("ranks", "consequent_mask", *measures)
    return sum(row.row_count for row in rules.mapInArrow(write_partition, "row_count long").collect())


def measure_writers(spark, dataset, settings):
    """Return the minimum seconds of the whole job and of each writer, over two alternating rounds."""
    transactions, keywords = dataset.open(spark)
    with mock.patch.object(stage, "build_rules_table", wraps=stage.build_rules_table) as build_table:
        result = hr.mine(transactions, **keywords, **settings)
    unlabeled_rules, labeler, _ = build_table.call_args.args
    writers = {
        "job": partial(mine_to_delta, spark, dataset, **settings),
        "discarded": lambda _: result.rules.write.format("noop").mode("overwrite").save(),
        "Delta": lambda directory: publish_table(
            spark, Location.parse(directory), "out", "run", result.rules
        ),
        "PyArrow": partial(write_with_pyarrow, unlabeled_rules, labeler),
    }
    with result:
        rounds = [{name: measure_time(writer) for name, writer in writers.items()} for _ in range(2)]
    assert rounds[0]["PyArrow"][1] == result.record.rule_rows
    return {name: min(measurements[name][0] for measurements in rounds) for name in writers}


def main():
    spark = create_user_session("ordinary")
    for _ in range(2):  # warm-up
        measure_time(partial(mine_to_delta, spark, data.load_journey(), min_count=1559, **MLLIB_SETTINGS))
    for name in select_names(CASES):
        load_dataset, settings = CASES[name]
        seconds = measure_writers(spark, load_dataset(), settings)
        gain = seconds["job"] / (seconds["job"] - seconds["Delta"] + seconds["PyArrow"])
        print_measurements(name, **seconds, gain=gain)


if __name__ == "__main__":
    main()
