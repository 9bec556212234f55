"""Converting pandas DataFrames and Arrow tables to Spark DataFrames."""

import os
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.spark.frames import to_spark_frame
from hierarules_spark.spark.identifiers import quote_identifier

NANOSECONDS = pd.to_datetime(["2027-03-28 02:30:00.000001999", None])
# Column name -> (two values, Spark type, the values cast to strings)
PANDAS_CASES = {
    "mixed": ([7, "a"], "string", ["7", "a"]),
    "mixed with NaN": ([2**70, np.nan], "string", [str(2**70), None]),
    "mixed lists": ([[1, "a", None], "b"], "array<string>", ["[1, a, null]", "[b]"]),
    "sets": ([frozenset("a"), None], "array<string>", ["[a]", None]),
    "category": (pd.Categorical(["a", None]), "string", ["a", None]),
    "mixed category": (pd.Categorical([1, "a"]), "string", ["1", "a"]),
    "interval": (pd.cut([1, 9], [0, 5]), "string", ["(0.0, 5.0]", None]),
    "period": (pd.PeriodIndex(["2027-01", None], freq="M"), "string", ["2027-01", None]),
    "a.b": ([1.5, np.nan], "double", ["1.5", None]),
    "nullable": (pd.array([2**60 + 1, None], "Int64"), "bigint", [str(2**60 + 1), None]),
    "unsigned": (np.array([2**64 - 1, 0], np.uint64), "decimal(20,0)", [str(2**64 - 1), "0"]),
    "sparse": (pd.arrays.SparseArray([True, False]), "boolean", ["true", "false"]),
    "naive": (NANOSECONDS, "timestamp_ntz", ["2027-03-28 02:30:00.000001", None]),
    "time": ([datetime(2027, 1, 1, 9).time(), None], "string", ["09:00:00.000000", None]),
    0: ([None, None], "string", [None, None]),
}


@pytest.mark.parametrize("repeat_count", [1, 600])  # either side of the row count that selects the transfer
def test_pandas_columns_keep_their_values(spark, repeat_count):
    table = pd.DataFrame({name: values for name, (values, _, _) in PANDAS_CASES.items()})
    table["aware"] = NANOSECONDS.tz_localize("Asia/Tokyo")
    table.index = pd.Index(["r1", "r2"], name="receipt")
    frame = to_spark_frame(table.iloc[[0, 1] * repeat_count], spark)

    expected_types = {str(name): data_type for name, (_, data_type, _) in PANDAS_CASES.items()}
    assert dict(frame.dtypes) == {"receipt": "string", **expected_types, "aware": "timestamp"}
    strings = [F.col(quote_identifier(name)).cast("string") for name in ["receipt", *expected_types]]
    rows = frame.select(*strings, F.unix_micros("aware")).collect()
    assert len(rows) == 2 * repeat_count
    assert list(map(list, zip(*rows[:2], strict=True))) == [
        ["r1", "r2"],
        *(expected for _, _, expected in PANDAS_CASES.values()),
        [table["aware"].iloc[0].value // 1000, None],
    ]


def test_arrow_table_is_converted_and_spark_frame_passes(spark):
    items = pa.array([["a"], None], pa.large_list(pa.large_string()))
    table = pa.table({"items": items, "store": pa.array(["x", "y"]).dictionary_encode()})
    frame = to_spark_frame(table, spark)
    assert frame.collect() == [(["a"], "x"), (None, "y")]
    assert to_spark_frame(frame) is frame
    assert to_spark_frame(pa.Table.from_batches([], table.schema), spark).collect() == []


@pytest.mark.parametrize(
    ("table", "expected_message"),
    [
        ("sales.csv", r"got str\. To read a file"),
        (pd.DataFrame([[1, 2]], columns=[1, "1"]), "2 columns named '1'"),
        (pd.DataFrame({"a": [1]}), r"hr\.create_session\(\)"),
    ],
)
def test_invalid_table_or_missing_session_is_rejected(monkeypatch, table, expected_message):
    monkeypatch.setattr(SparkSession, "getActiveSession", lambda: None)
    with pytest.raises(HierarulesError, match=expected_message):
        to_spark_frame(table)


def test_transferring_a_table_replaces_no_python_worker(spark):
    def get_process_ids(batches):
        return (pa.record_batch([[os.getpid()]], ["id"]) for _ in batches)

    (worker,) = spark.range(0, 1, 1, 1).mapInArrow(get_process_ids, "id long").collect()
    frame = to_spark_frame(pa.table({"id": np.arange(25_000)}), spark)
    for _ in range(10):  # idle workers are used in turn
        assert frame.count() == 25_000
    assert Path(f"/proc/{worker.id}").exists()
