"""`mine`: input normalization, invalid input, the result limit, consistency and resource cleanup."""

import gc
import re
import time
from decimal import Decimal

import numpy as np
import psutil
import pytest
from pyspark.sql import functions as F

import hierarules_spark as hr
from hierarules_spark.baskets import reading
from hierarules_spark.itemsets import supports
from hierarules_spark.spark.columns import get_string_column
from hierarules_spark.spark.materializer import Materializer
from tests.support.datasets import create_edge_taxonomy, create_frame, create_transactions

BASE_SETTINGS = {"basket": "basket", "item": "item", "min_count": 1, "review": False}


def mine_baskets(spark, baskets, **settings):
    return hr.mine(create_transactions(spark, baskets), **BASE_SETTINGS | settings)


def collect_itemset_counts(result):
    return {tuple(row["items"]): row["count"] for row in result.itemsets.collect()}


def test_values_are_normalized_to_strings(spark):
    literals_by_string = {
        "7": [F.lit(7), F.lit(7.0), F.lit(Decimal("7.00")), F.lit(" 7\u00a0\t")],
        "007": [F.lit("007")],
        "700": [F.lit(Decimal("700.0")), F.lit(Decimal("700"))],
        "0": [F.lit(-0.0), F.lit(Decimal("0.00")), F.lit(0).cast("decimal(38,18)")],
        "7.5": [F.lit(7.5), F.lit(Decimal("7.50"))],
        "4006381333931": [F.lit(4006381333931.0)],
        None: [F.lit(float("nan")), F.lit(" "), F.lit(None).cast("int")],
    }
    literals = [literal for group in literals_by_string.values() for literal in group]
    frame = spark.range(1).select(*(literal.alias(f"c.{index}") for index, literal in enumerate(literals)))
    strings = frame.select(*(get_string_column(frame, name, setting="item") for name in frame.columns))
    assert list(strings.first()) == [string for string, group in literals_by_string.items() for _ in group]


def test_composite_keys_item_names_and_filters_combine(spark):
    rows = [
        ("1", "23", "a", "Ale"), ("1", " 23", " A", "Ale"), ("1", "23", "b", "damaged"),
        ("1", "23", "petrol", None),
        ("12", "3", "a", "Ale"), ("12", "3", "b", "Bun"), ("12", "3", "b", "Bun"), ("12", "3", " ", None),
        ("12", "", "a", "Ale"), ("5", "5", "petrol", None), ("6", "6", "a", "Ale"), ("9", "9", "b", "Bun"),
        ("7", "7", "a", None), ("7", "7", "b", None), ("7", "7", "c", None),
    ]  # fmt: skip
    result = hr.mine(
        create_frame(spark, rows, ["till", "receipt", "item", "title"]),
        **BASE_SETTINGS | {"basket": "till, receipt"},
        taxonomy=create_edge_taxonomy(spark, [[("Petrol", "fuel")]]),
        item_name="title",
        ignore_case=True,
        drop="FUEL",
        where="till <> '9'",
        min_basket_size=2,
        max_basket_size=2,
    )
    assert collect_itemset_counts(result) == {("Ale",): 2, ("Bun",): 2, ("Ale", "Bun"): 2}
    record = result.record
    assert (record.baskets, record.lines, record.lines_skipped) == (2, 14, 2)
    assert (record.lines_dropped, record.baskets_dropped, record.items_missing) == (2, 2, 3)


def test_array_column_makes_each_row_a_basket(spark):
    baskets = spark.sql(
        "SELECT * FROM VALUES array(1, 2, 2), array(1, 2), array(), NULL, array(1, NULL) t(item)"
    )
    result = hr.mine(baskets, item="item", min_count=1, review=False)
    assert result.record.baskets == 3
    assert collect_itemset_counts(result) == {("1",): 3, ("2",): 2, ("1", "2"): 2}


@pytest.mark.parametrize(
    ("baskets", "settings", "expected_message"),
    [
        ([["a"]], {"item": "itme"}, "'itme'.*Did you mean 'item'"),
        ([["a"]], {"basket": None}, "`basket` is missing"),
        ([], {}, "no baskets: it has no rows"),
        ([[" ", None]], {}, "all 2 rows have a blank"),
        ([["a"]], {"where": "item = 'b'"}, "no row passes `where`"),
        ([["a"]], {"min_basket_size": 2}, "No baskets are left"),
        ([["a"]], {"drop": "a"}, "`drop` removed 1 rows"),
        ([["cheese"]], {"consequent": "chese"}, "Did you mean 'cheese'"),
        ([["a"]], {"only_levels": "aisle"}, "'aisle' is not a level"),
        ([["7"]], {"taxonomy": [[("007", "spy")]]}, "matches no item.*leading zeros"),
    ],
)
def test_mine_rejects_invalid_input(spark, baskets, settings, expected_message):
    settings = settings | {"taxonomy": create_edge_taxonomy(spark, settings.get("taxonomy"))}
    with pytest.raises(hr.HierarulesError, match=expected_message):
        mine_baskets(spark, baskets, **settings)


@pytest.mark.slow
@pytest.mark.parametrize(("basket_size", "max_items"), [(200, None), (23, None), (3000, 3)])
def test_result_limit_error_reports_oversized_baskets(spark, basket_size, max_items):
    baskets = [list(map(str, range(basket_size)))] * 2
    expected_message = f"`max_items`.*`max_results`.*2 contain {basket_size:,} items"
    with pytest.raises(hr.HierarulesError, match=expected_message):
        mine_baskets(spark, baskets, min_count=2, max_items=max_items)


def test_max_results_is_inclusive_and_truncated_search_is_repeated(spark, monkeypatch):
    baskets = [list("abcd")]  # 14 itemsets of up to three items, and 36 rules
    with pytest.raises(hr.HierarulesError, match=r"more than 35 candidate rules.*`max_consequent`"):
        mine_baskets(spark, baskets, max_results=35)
    monkeypatch.setattr(supports, "_INITIAL_EMIT_LIMIT", 1)
    assert mine_baskets(spark, baskets, max_results=36).rules.count() == 36


def test_constraint_keeps_job_within_result_limit(spark):
    baskets = [list(map(str, range(200)))] * 2 + [["tea", "scone", "1"]] * 3
    result = mine_baskets(spark, baskets, min_count=2, max_items=None, consequent="scone")
    assert {row.rule: row.antecedent_count for row in result.rules.collect()} == {
        "tea ==> scone": 3,
        "1 ==> scone": 5,
        "1 & tea ==> scone": 3,
    }


def test_key_collision_is_retried_with_new_salt(spark, monkeypatch):
    class CollidingSearchTask(supports.SearchTask):
        def _build_count_columns(self, itemsets, counters):
            columns = super()._build_count_columns(itemsets, counters)
            return columns if self.salt else columns | {"key": np.zeros(len(counters), np.int64)}

    monkeypatch.setattr(supports, "SearchTask", CollidingSearchTask)
    result = mine_baskets(spark, [["a", "b"], ["a"]])
    assert {row.rule: row.confidence for row in result.rules.collect()} == {"a ==> b": 0.5, "b ==> a": 1}


def test_counts_are_consistent_when_input_grows_between_passes(spark, tmp_path, monkeypatch):
    path = str(tmp_path / "transactions")
    create_transactions(spark, [["a", "b"]]).write.format("delta").save(path)
    pending_frames = [create_frame(spark, [("9", "a"), ("9", "new")], ["basket", "item"])]
    list_segments = reading.list_segments

    def append_and_list_segments(*arguments):
        if pending_frames:
            pending_frames.pop().write.format("delta").mode("append").save(path)
        return list_segments(*arguments)

    monkeypatch.setattr(reading, "list_segments", append_and_list_segments)
    result = hr.mine(spark.read.format("delta").load(path), **BASE_SETTINGS)
    assert not pending_frames
    before_append = 1, {("a",): 1, ("b",): 1, ("a", "b"): 1}
    after_append = 2, {("a",): 2, ("b",): 1, ("new",): 1, ("a", "b"): 1, ("a", "new"): 1}
    assert (result.record.baskets, collect_itemset_counts(result)) in [before_append, after_append]


def test_intermediate_data_is_released_on_success_and_failure(spark, monkeypatch):
    frames = []
    materialize = Materializer.materialize

    def materialize_and_record(self, frame):
        frames.append(materialize(self, frame))
        return frames[-1]

    monkeypatch.setattr(Materializer, "materialize", materialize_and_record)
    result = mine_baskets(spark, [["a", "b"]], review=True)
    assert any(frame.storageLevel.useMemory for frame in frames)
    del result
    gc.collect()
    with pytest.raises(hr.HierarulesError):
        mine_baskets(spark, [["a", "b"]], max_results=1)
    assert not any(frame.storageLevel.useMemory for frame in frames)


def measure_memory(spark):
    """Return the number of cached RDDs, the JVM's used heap in MB, and this process's resident MB."""
    for _ in range(3):  # Spark frees a broadcast only after its owner is garbage-collected
        gc.collect()
        spark._jvm.System.gc()
        time.sleep(1)
    runtime = spark._jvm.Runtime.getRuntime()
    cached_count = spark.sparkContext._jsc.getPersistentRDDs().size()
    heap_bytes = runtime.totalMemory() - runtime.freeMemory()
    return np.array([cached_count, heap_bytes >> 20, psutil.Process().memory_info().rss >> 20])


@pytest.mark.slow
def test_repeated_mining_does_not_leak_memory(spark):
    if not hasattr(spark, "_jvm"):
        pytest.skip("a Spark Connect client cannot measure the server's memory")

    def mine_and_measure(repeats):
        for _ in range(repeats):
            assert mine_baskets(spark, [["a", "b"], ["a", "b", "c"]], review=True).query().count()
        return measure_memory(spark)

    baseline = mine_and_measure(10)
    cached_growth, jvm_growth_mb, python_growth_mb = mine_and_measure(40) - baseline
    assert cached_growth <= 0
    assert jvm_growth_mb < 100
    assert python_growth_mb < 20


@pytest.mark.slow
def test_close_drops_scratch_tables(spark):
    spark.sql("CREATE SCHEMA IF NOT EXISTS scratch_test")
    with mine_baskets(spark, [["a", "b"]], scratch_schema="scratch_test") as result:
        assert (result.rules.count(), spark.sql("SHOW TABLES IN scratch_test").count()) == (2, 1)
    assert spark.sql("SHOW TABLES IN scratch_test").count() == 0

    result.materializer.materialize(spark.range(1))  # as `evaluate` does, even on a closed result
    result.close()
    assert spark.sql("SHOW TABLES IN scratch_test").count() == 0


@pytest.mark.parametrize(
    ("settings", "expected_message"),
    [
        ({"min_count": 3}, "min_count requires 3 baskets.*best candidate reached 2"),
        ({"min_confidence": 0.9}, "min_confidence 0.9 removed the last 2. The best candidate reached 0.6667"),
        ({}, "min_lift 1 removed the last 2. The best candidate reached 0.8889"),
    ],
)
def test_summary_of_empty_result_names_the_threshold(spark, settings, expected_message):
    result = mine_baskets(spark, [["a", "b"], ["a", "b"], ["a"], ["b"]], **settings)
    assert re.search(expected_message, result.summary())
