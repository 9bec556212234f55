"""A smoke test per public feature. `scripts/test --all` runs them on each Spark, classic and Connect."""

import csv
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import hierarules_spark as hr
from hierarules_spark.cli import main
from tests.support import grocery

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def location(spark, tmp_path_factory):
    """The grocery example, mined by the command from CSV files with an edge table per level."""
    directory = tmp_path_factory.mktemp("features")
    main(["mine", *grocery.write_inputs(directory), "--output", str(directory / "out"), "--run", "it's one"])
    return str(directory / "out")


@pytest.fixture(scope="module")
def loaded_run(spark, location):
    return hr.load(spark, location)


def test_mined_run_loads_completely(loaded_run):
    grocery.assert_rules(loaded_run.rules.collect())
    assert loaded_run.itemsets.count() == grocery.SAS["expect"]["itemset_count"]
    assert loaded_run.rules.where("verdict IS NULL").isEmpty()


def test_rules_command_applies_filters(location, capsys):
    filters = ["--antecedent", "Breakfast", "Dinner", "--consequent", "Cheese", "--min-support-lift", "3.5"]
    main(["rules", location, *filters, "--format", "json"])
    assert grocery.RULE in capsys.readouterr().out


def test_explain_shows_calculation(loaded_run):
    assert "- 1 = 3.5" in loaded_run.explain(["Breakfast", "Dinner"], "Cheddar Cheese")


def test_report_contains_rules(loaded_run):
    assert "Cheddar Cheese" in loaded_run.report()


def test_recommend_returns_top_item(spark, loaded_run):
    transactions = spark.createDataFrame([("1", "Pancakes")], "basket string, item string")
    (recommendation,) = loaded_run.recommend(transactions, basket="basket", item="item", top=1).collect()
    assert (recommendation["item"], recommendation.score, recommendation.rule) == (
        "Cake",
        1,
        "Breakfast ==> Cake",
    )


def test_export_writes_sas_rule_table(location, tmp_path):
    main(["export", location, "--sas", "--output", str(tmp_path)])
    with (tmp_path / "outrule.csv").open(newline="", encoding="utf-8-sig") as file:
        (rule,) = [rule for rule in csv.DictReader(file) if rule["RULE"] == grocery.RULE]
    assert float(rule["SUPLIFT"]) == pytest.approx(3.5)


@pytest.fixture(scope="module")
def segmented_run(spark, loaded_run):
    """A run with a level table, segments, filters and a constraint, which replaces another in a catalog."""
    rows = [
        *grocery.create_transaction_rows(1, "north", date(2027, 1, 5), "0.55"),
        *grocery.create_transaction_rows(100, "south", date(2027, 1, 6), "2"),
        *((str(basket), "Pancakes", "west", date(2027, 1, 6), "2") for basket in range(300)),
        *grocery.create_transaction_rows(1, "south", date(2027, 1, 6), "0"),
        *grocery.create_transaction_rows(1, "south", date(2027, 1, 11), "2"),
    ]
    transactions = spark.createDataFrame(
        rows, "basket string, item string, store string, day date, price string"
    )
    products = spark.createDataFrame(grocery.PRODUCTS, "item string, category string, department string")
    spark.sql("CREATE SCHEMA IF NOT EXISTS features")
    loaded_run.write("table:features", "week")
    with hr.mine(
        transactions,
        basket=["store", "basket"],
        item="item",
        taxonomy=hr.Taxonomy.from_levels(products, item="item", levels=["category", "department"]),
        segment="store",
        where="price > 0",
        date_column="day",
        until="2027-01-11",
        consequent="Cheese",
        min_count=1,
    ) as result:
        result.write("table:features", "week")
    return hr.load(spark, "table:features", "week")


def test_mine_applies_segments_filters_and_constraints(segmented_run):
    rules = segmented_run.rules.collect()
    assert segmented_run.record.segment_baskets == {"north": 3, "south": 300, "west": 300}
    assert {node for rule in rules for node in rule.consequent} == {
        "Cheese",
        "Cheddar Cheese",
        "Swiss Cheese",
    }
    measures = {
        rule.segment: (rule["count"], rule.support_lift) for rule in rules if rule.rule == grocery.RULE
    }
    assert measures == {"north": (1, pytest.approx(3.5)), "south": (100, pytest.approx(3.5))}


def test_compare_finds_new_rule(segmented_run):
    changes = segmented_run.compare(
        segment="south", other_segment="west", table="rules", detailed=True
    ).collect()
    assert [change.change for change in changes if change.rule == grocery.RULE] == ["new"]


def test_mine_and_estimate_array_baskets_with_one_edge_table(spark):
    case = grocery.EXAMPLES["srikant-agrawal"]
    baskets = spark.createDataFrame([(basket,) for basket in case["baskets"]], "items array<string>")
    taxonomy = hr.Taxonomy.from_edges(
        spark.createDataFrame(case["edge_tables"][0], "child string, parent string")
    )
    with hr.mine(baskets, item="items", taxonomy=taxonomy, review=False, **case["settings"]) as result:
        rule_sides = sorted((rule.antecedent, rule.consequent) for rule in result.query().collect())
    assert rule_sides == [(rule["antecedent"], rule["consequent"]) for rule in case["rules"]]
    estimate = hr.estimate(baskets, item="items", taxonomy=taxonomy, **case["settings"])
    assert estimate.chosen.rules == len(rule_sides)


def test_input_error_on_executor_is_translated(spark):
    transactions = spark.createDataFrame([("1", "tea", "2,55")], "basket string, item string, price string")
    with pytest.raises(hr.HierarulesError, match="cannot read '2,55'"):
        hr.mine(transactions, basket="basket", item="item", where="price > 0")


def test_top_k_keeps_most_frequent_rules(spark):
    baskets = pa.table({"items": [["a", "b"]] * 5 + [["c", "d"]] * 3 + [["e", "f"]]})
    with hr.mine(baskets, item="items", top_k=3) as result:
        assert sorted(rule["count"] for rule in result.rules.collect()) == [3, 3, 5, 5]
        assert result.query_itemsets(maximal=True).count() == 2


def test_read_source_reads_legacy_encoding(spark, tmp_path):
    (tmp_path / "sales.csv").write_bytes("receipt;product\n007;Crème €\n".encode("windows-1252"))
    frame = hr.read_source(spark, tmp_path / "sales.csv", delimiter=";", encoding="windows-1252")
    assert frame.collect() == [("007", "Crème €")]


def test_read_source_reads_several_parquet_files(spark, tmp_path):
    for name in "ab":
        pd.DataFrame({"product": [name]}).to_parquet(tmp_path / f"{name}.parquet")
    assert sorted(hr.read_source(spark, tmp_path).collect()) == [("a",), ("b",)]


@pytest.fixture(scope="module")
def sales():
    """Baskets of 20 customers, in which Pasta always comes with Sauce, and Skim never with Whole."""
    rng = np.random.default_rng(0)
    rows = []
    for basket in range(2000):
        items = [f"Snack {index}" for index in rng.choice(12, 4, replace=False)]
        items += [
            ["Pasta", "Sauce"],
            ["Skim", "Snack 12"],
            ["Whole", "Snack 13"],
            ["Snack 14"],
            ["Snack 15"],
        ][rng.integers(5)]
        day = pd.Timestamp("2027-01-04") + pd.Timedelta(days=basket % 7)
        rows += [(basket, item, basket % 20, 2.5, day, "ab"[basket // 1000]) for item in items]
    table = pd.DataFrame(rows, columns=["basket", "item", "customer", "revenue", "sold_at", "store"])
    return table.astype({"item": "category"})


@pytest.fixture(scope="module")
def affinity_location(spark, sales, tmp_path_factory):
    """A run with customers and values, mined from pandas."""
    products = pd.DataFrame({"item": ["Skim", "Whole", "Pasta", "Rice", "Sauce", "Oil"]})
    products["category"] = ["Milk", "Milk", "Staples", "Staples", "Jars", "Jars"]
    taxonomy = hr.Taxonomy.from_levels(products, item="item", levels="category")
    columns = {"basket": "basket", "item": "item", "customer": "customer", "value": "revenue"}
    directory = tmp_path_factory.mktemp("affinities")
    with hr.mine(sales, **columns, taxonomy=taxonomy, min_support=0.1, parallelism=3) as result:
        result.write(directory)
    return str(directory)


@pytest.fixture(scope="module")
def affinity_run(spark, affinity_location):
    return hr.load(spark, affinity_location)


def test_affinities_have_customers_and_values(affinity_run, sales):
    count = (sales["item"] == "Pasta").sum()
    (complement,) = affinity_run.query_affinities(involving="Staples", kind="complement").collect()
    assert (complement["count"], complement.customer_count, complement.value_a) == (count, 20, 2.5 * count)
    substitutes = affinity_run.query_affinities(involving="Milk", kind="substitute").collect()
    assert [({row.item_a, row.item_b}, row["count"]) for row in substitutes] == [({"Skim", "Whole"}, 0)]


def test_summary_explanation_and_report_show_affinities(affinity_run):
    assert "Skim" in affinity_run.summary()
    assert "substitute" in affinity_run.explain("Skim", "Whole").lower()
    assert "Skim" in affinity_run.report()


def test_evaluate_counts_each_group(affinity_run, sales):
    expected_counts = sales[sales["item"] == "Pasta"].groupby("store").size().to_dict()
    for table, filters in [("affinities", {"involving": "Staples"}), ("rules", {"consequent": "Sauce"})]:
        rows = affinity_run.evaluate(sales, table=table, by="store", **filters).collect()
        assert {(row.store, row["count"], row.is_confirmed) for row in rows} == {
            (store, count, True) for store, count in expected_counts.items()
        }


def test_related_items_include_complement(affinity_run):
    rows = affinity_run.find_related_items(top=1).where("item = 'Pasta'").collect()
    assert [row.related_item for row in rows] == ["Sauce"]


def test_flat_export_writes_affinities(affinity_run, affinity_location, tmp_path):
    main(["export", affinity_location, "--flat", "--output", str(tmp_path)])
    assert len(pd.read_csv(tmp_path / "affinities.csv")) == affinity_run.record.affinity_rows > 0
