"""File formats, directories and catalog tables."""

import gzip

import pandas as pd
import pytest

from hierarules_spark.baskets.filters import apply_transaction_filter
from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.config.filters import TransactionFilter
from hierarules_spark.sources.source import Source, read_table
from hierarules_spark.spark.errors import translate_errors

ROWS = [("1", "007"), ("1", "NA"), ("2", "thé")]


def collect_rows(frame):
    with translate_errors():
        return sorted(map(tuple, frame.collect()))


def read_rows(spark, path, **source_fields):
    return collect_rows(read_table(spark, Source(str(path), **source_fields)))


def test_format_is_detected_from_suffix(spark, tmp_path):
    transactions = pd.DataFrame(ROWS, columns=["basket", "item"])
    transactions.to_parquet(tmp_path / "s.parquet")
    transactions.to_json(tmp_path / "s.jsonl.gz", orient="records", lines=True)
    transactions.to_csv(tmp_path / "s.tsv.gz", sep="\t", index=False)
    for name in ["s.parquet", "s.jsonl.gz", "s.tsv.gz"]:
        assert read_rows(spark, tmp_path / name) == ROWS
    with pytest.raises(HierarulesError, match="different suffixes"):
        read_rows(spark, tmp_path)
    assert read_rows(spark, tmp_path / "*.parquet") == ROWS


def test_subdirectories_are_read_and_partition_values_are_strings(spark, tmp_path):
    for name in [
        "nested/a.csv",
        "nested/child/b.csv",
        "partitioned/store=007/a.csv",
        "partitioned/store=7/a.csv",
    ]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("basket,item\n1,tea\n")
    assert read_rows(spark, tmp_path / "nested") == [("1", "tea")] * 2
    assert read_rows(spark, tmp_path / "partitioned") == [("1", "tea", "007"), ("1", "tea", "7")]
    spark.createDataFrame(ROWS, ["basket", "item"]).limit(1).write.parquet(str(tmp_path / "pq/store=007"))
    assert read_rows(spark, tmp_path / "pq") == [("1", "007", "007")]


def test_delta_version_is_pinned_by_path_and_by_name(spark, tmp_path):
    path = str(tmp_path / "my sales")
    transactions = spark.createDataFrame(ROWS, ["basket", "item"]).coalesce(1)
    transactions.write.format("delta").option("path", path).saveAsTable("pinned_sales")
    frames = [read_table(spark, Source(location)) for location in (path, "table:default.pinned_sales")]
    transactions.write.format("delta").mode("append").save(path)
    assert [collect_rows(frame) for frame in frames] == [ROWS, ROWS]
    assert read_rows(spark, path) == sorted(ROWS * 2)
    assert read_rows(spark, path, options={"versionAsOf": "0"}) == ROWS
    with pytest.raises(HierarulesError, match="is inside the Delta table"):
        read_rows(spark, f"{path}/*.parquet")
    spark.sql("DROP TABLE pinned_sales")


def test_table_location_accepts_view(spark):
    spark.createDataFrame(ROWS, ["basket", "item"]).createOrReplaceTempView("sales_view")
    assert read_rows(spark, "table:sales_view") == ROWS
    spark.catalog.dropTempView("sales_view")


def test_nanosecond_timestamps_are_read_rows(spark, tmp_path):
    transactions = pd.DataFrame(ROWS, columns=["basket", "item"]).astype({"item": "category"})
    transactions["at"] = pd.to_datetime(["2024-01-02", "2024-01-03", "2024-01-04"]) - pd.Timedelta(1, "ns")
    transactions["instant"] = transactions["at"].dt.tz_localize("Asia/Tokyo")
    transactions["small"] = pd.Series([0, 1, 255], dtype="uint8")
    transactions.to_parquet(tmp_path / "s.parquet", version="2.6")
    frame = read_table(spark, Source(str(tmp_path / "s.parquet")))
    assert collect_rows(frame.select("basket", "item")) == ROWS
    filtered = apply_transaction_filter(frame, TransactionFilter(date_column="at", since="2024-01-03"))
    selected = filtered.selectExpr("item", "small", "string(at)", "unix_micros(instant)")
    expected_microseconds = transactions["instant"][2].value // 1000
    assert collect_rows(selected) == [("thé", 255, "2024-01-03 23:59:59.999999", expected_microseconds)]


@pytest.mark.parametrize(
    ("name", "content", "expected_message"),
    [
        ("s.jsonl", b'{"a": 1}\n{"a": \n', "malformed record"),
        ("s.jsonl", b'{"a": "th\xe9"}\n', "`encoding`"),
        ("s.parquet", b"basket,item\n1,tea\n", "not a Parquet file"),
        ("s.sav", b"$FL2", "as CSV or Parquet"),
        ("s.csv", b"", "has no"),
        ("s.csv.gz", gzip.compress(b"a,b\n" + b"1,2\n" * 999)[:-12], "corrupt or truncated"),
    ],
    ids=["json", "json-bytes", "parquet", "spss", "empty", "gzip"],
)
def test_unreadable_file_raises_with_cause(spark, tmp_path, name, content, expected_message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(HierarulesError, match=expected_message):
        read_rows(spark, tmp_path / name)


@pytest.mark.parametrize(
    ("location", "expected_message"),
    [
        ("no/such.csv", "does not exist"),
        ("no/such*.csv", "does not exist"),
        ("table:no_such", "cannot be found"),
        ("table:a; DROP TABLE b", "not a table name"),
        ("nofs://me:hunter2@bucket/sales.csv", "nofs"),
    ],
)
def test_invalid_location_raises_without_credentials(spark, location, expected_message):
    with pytest.raises(HierarulesError, match=expected_message) as error_info:
        read_rows(spark, location)
    assert "hunter2" not in f"{error_info.value} {Source(location)}"


def test_unrecognized_spark_error_is_not_translated(spark):
    with pytest.raises(Exception, match="unrelated error") as error_info, translate_errors():
        spark.sql("SELECT raise_error('unrelated error')").collect()
    assert not isinstance(error_info.value, HierarulesError)
