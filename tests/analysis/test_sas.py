import csv

import pytest

import hierarules_spark as hr
from tests.support.cli import run_command, run_failing_command

BASKETS = [["=tea", "milk", "bun"]] * 7 + [["=tea"]] * 7 + [["coffee", "milk"]] * 10 + [["rare"]]
EDGES = [("=tea", "drinks"), ("coffee", "drinks"), ("milk", "dairy"), ("never sold", "dairy")]


def mine_stores(spark, stores, **settings):
    rows = [(store, items) for store in stores for items in BASKETS]
    transactions = spark.createDataFrame(rows, "store string, items array<string>")
    taxonomy = hr.Taxonomy.from_edges(spark.createDataFrame(EDGES))
    return hr.mine(transactions, item="items", taxonomy=taxonomy, min_count=5, review=False, **settings)


@pytest.fixture(scope="module")
def location(spark, tmp_path_factory):
    location = tmp_path_factory.mktemp("sas") / "run"
    with mine_stores(spark, ["north"]) as result:
        result.write(location)
    return location


def test_tables_have_sas_columns_and_percentages(spark, location):
    result = hr.load(spark, location)
    outfreq, out, outrule = result.to_sas()
    assert outfreq.columns == ["ITEM", "COUNT", "SUPPORT"]
    assert list(map(tuple, outfreq.collect())) == [
        ("drinks", 24, 96),
        ("dairy", 17, 68),
        ("milk", 17, 68),
        ("=tea", 14, 56),
        ("coffee", 10, 40),
        ("bun", 7, 28),
    ]
    assert out.columns == ["COUNT", "SUPPORT", "ITEM1", "ITEM2", "ITEM3"]
    itemsets = list(map(tuple, out.collect()))
    assert len(itemsets) == result.record.itemset_rows
    assert {(7, 28, "=tea", "bun", "milk"), (10, 40, "coffee", "milk", None)} <= set(itemsets)

    assert outrule.columns == "LHS RHS COUNT SUPPORT CONF LIFT SUPLIFT ITEM1 ITEM2 ITEM3 RULE".split()  # noqa: SIM905
    rules = {row.RULE: tuple(row)[:-1] for row in outrule.collect()}
    assert len(rules) == result.record.rule_rows
    # Drinks and dairy share 17 baskets, of which coffee would have 10 / 24.
    expected_lifts = [pytest.approx(25 / 17), pytest.approx(10 / (17 * 10 / 24) - 1)]
    assert rules["milk ==> coffee"] == (
        1,
        1,
        10,
        40,
        pytest.approx(1000 / 17),
        *expected_lifts,
        "milk",
        "coffee",
        None,
    )
    assert rules["bun ==> =tea & milk"][:5] == (1, 2, 7, 28, 100)
    assert rules["bun ==> =tea & milk"][-3:] == ("bun", "=tea", "milk")


@pytest.mark.slow
def test_segments_get_a_column_and_their_own_frequent_items(spark):
    with mine_stores(spark, ["north", "south"], segment="store", max_items=2) as result:
        tables = result.to_sas()
        assert [table.columns[0] for table in tables] == ["SEGMENT"] * 3
        assert tables.out.columns[-1] == "ITEM2"
        bun_rows = [tuple(row) for row in tables.outfreq.collect() if row.ITEM == "bun"]
    assert bun_rows == [("north", "bun", 7, 28), ("south", "bun", 7, 28)]


def test_export_escapes_formulas_and_requires_overwrite_to_replace_files(location, tmp_path):
    existing_file = tmp_path / "out.csv"
    existing_file.write_text("existing content")
    command = ["export", location, "--sas", "--output", tmp_path]
    assert "--overwrite" in run_failing_command(*command)
    assert list(tmp_path.iterdir()) == [existing_file]
    assert existing_file.read_text() == "existing content"

    run_command(*command, "--overwrite")
    files = {path.name: list(csv.reader(path.read_text().splitlines())) for path in tmp_path.iterdir()}
    assert files.keys() == {"outfreq.csv", "out.csv", "outrule.csv"}
    assert ["'=tea", "14", "56.0"] in files["outfreq.csv"]
    assert "'=tea ==> bun" in [row[-1] for row in files["outrule.csv"]]
    assert not [cell for rows in files.values() for row in rows for cell in row if cell.startswith("=")]


@pytest.mark.parametrize("output", ["s3a://bucket/sas", "table:main.sas", "", __file__])
def test_export_requires_a_local_directory(output):
    assert "directory" in run_failing_command("export", "unused_location", "--sas", "--output", output)
