"""Which files a location selects."""

from contextlib import chdir

import pandas as pd
import pytest
from pyspark.errors import AnalysisException

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.sources.files import Files, list_files
from hierarules_spark.sources.formats import DATA_SUFFIXES
from hierarules_spark.sources.hidden_files import match_hidden_patterns, validate_no_hidden_files
from hierarules_spark.sources.source import Source, read_table
from hierarules_spark.spark.errors import translate_errors
from tests.sources.reading import read_baskets


def write_sales(directory, *names):
    """Write CSV files, each with one basket whose item is the file's name."""
    for name in names:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(f'basket,item\n"{name}","{name}"\n')


def validate_directory(directory, pattern=""):
    files = Files(None, "sales", f"file:{directory}{pattern}", {}, [f"file:{directory}/jan.txt"], [])
    validate_no_hidden_files(files, DATA_SUFFIXES)


@pytest.mark.parametrize(
    "name", ["_feb.txt", "_feb.csv.gz", ".feb.txt", "2024/_feb.txt", "_old/feb.txt", "y=1/_a.txt"]
)
def test_hidden_data_file_is_named_in_error(tmp_path, name):
    write_sales(tmp_path, "jan.txt", name)
    with pytest.raises(HierarulesError, match=name):
        validate_directory(tmp_path)
    validate_directory(tmp_path, "/j*.txt")


def test_metadata_files_are_ignored(tmp_path):
    write_sales(tmp_path, "jan.txt", "_SUCCESS", "_committed_1", ".jan.txt.crc", "._jan.txt", ".DS_Store")
    write_sales(tmp_path, "_temporary/0/a.txt", ".ipynb_checkpoints/jan-checkpoint.txt", "_id=1/a.txt")
    validate_directory(tmp_path)


@pytest.mark.slow
def test_hidden_files_are_detected_through_spark(spark, tmp_path):
    write_sales(tmp_path, "a/jan.csv", "a/_SUCCESS", "b/jan.csv", "b/sub/_feb.csv", "c/jan.csv", "c/_feb.csv")
    patterns = {
        name: match_hidden_patterns(list_files(spark, name, f"{tmp_path}/{name}", {}))
        for name in ["a", "b", "c/*.csv"]
    }
    assert patterns == {"a": [], "b": [f"{tmp_path}/b/*/_*.csv"], "c/*.csv": [f"{tmp_path}/c/_*.csv"]}


def test_existing_path_is_literal_and_relative_to_process(spark, tmp_path):
    write_sales(tmp_path / "cwd [1]", "{a,b} 5%/s[1].csv", "{a,b} 5%/s1.csv", "a 5%/s1.csv")
    with chdir(tmp_path / "cwd [1]"):
        for location, expected in [("{a,b} 5%/s[1].csv", "s[1].csv"), ("{a,b} 5%/s[0-9].csv", "s1.csv")]:
            assert read_baskets(spark, location, basket="basket", item="item") == [[f"{{a,b}} 5%/{expected}"]]


def test_parquet_file_that_lacks_column_fails_only_its_use(spark, tmp_path):
    for name, columns in [
        ("a", {"qty": [1], "note": ["x"]}),
        ("b", {"qty": [1], "note": [None]}),
        ("c d", {}),
    ]:
        (tmp_path / f"month={name}").mkdir()
        frame = pd.DataFrame({"item": [name], **columns})
        frame.astype({"note": "string"} if columns else {}).to_parquet(
            tmp_path / f"month={name}" / "s.parquet"
        )
    frame = read_table(spark, Source(str(tmp_path)))
    assert frame.schema["month"].metadata == {"hierarules.partition": True}
    assert frame.select("item").distinct().count() == 3
    assert frame.where("month < 'c' AND note IS NULL").count() == 1
    with pytest.raises(HierarulesError, match=r"s\.parquet' lacks the column 'qty'"), translate_errors():
        frame.where("qty > 0").count()


@pytest.mark.slow
def test_parquet_flags_include_columns_of_every_file(spark, tmp_path):
    pd.DataFrame({"tea": [1]}).to_parquet(tmp_path / "a.parquet")
    pd.DataFrame({"tea": [1], "jam": [1]}).to_parquet(tmp_path / "b.parquet")
    with pytest.raises(HierarulesError, match="lacks the column 'jam'"):
        read_baskets(spark, tmp_path, layout="flags")


@pytest.mark.slow
def test_table_with_access_policy_is_read_unpinned(spark, tmp_path, monkeypatch):
    spark.range(3).coalesce(1).write.format("delta").option("path", str(tmp_path)).saveAsTable(
        "governed_sales"
    )
    run_sql, error_classes = type(spark).sql, ["INSUFFICIENT_PERMISSIONS"]
    error_classes += [
        "ROW_LEVEL_SECURITY_FEATURE_NOT_SUPPORTED.TIME_TRAVEL",
        "COLUMN_MASKS_FEATURE_NOT_SUPPORTED.TIME_TRAVEL",
    ]

    def forbid_history(session, query, *arguments, **keywords):
        if query.startswith("DESCRIBE HISTORY"):
            raise AnalysisException(f"[{error_classes.pop()}] The operation is not supported.")
        return run_sql(session, query, *arguments, **keywords)

    monkeypatch.setattr(type(spark), "sql", forbid_history)
    assert [read_table(spark, Source("table:governed_sales")).columns for _ in range(2)] == [["id"]] * 2
    with pytest.raises(HierarulesError, match="not supported"):
        read_table(spark, Source("table:governed_sales"))
    spark.sql("DROP TABLE governed_sales")
