"""Every command and `Result` method reads the run in fixtures/format_1, which commit 26441f9 wrote."""

import csv
import io
import json
import shutil

import pytest

import hierarules_spark as hr
from tests.support.cli import run_command
from tests.support.paths import PROJECT_ROOT

FIXTURE_DIRECTORY = PROJECT_ROOT / "tests" / "fixtures" / "format_1"
RULE = "Cheese ==> Biscuits"


@pytest.fixture(scope="module")
def location(tmp_path_factory):
    return shutil.copytree(FIXTURE_DIRECTORY / "tables", tmp_path_factory.mktemp("released") / "tables")


@pytest.fixture(scope="module")
def result(spark, location):
    return hr.load(spark, location)


@pytest.fixture(scope="module")
def transactions(spark):
    return spark.read.csv(str(FIXTURE_DIRECTORY / "transactions.csv"), header=True)


def collect_rule_ids(rules):
    return {(row.segment, row.rule): row.rule_id for row in rules.collect()}


def test_tables_are_complete(result):
    assert (result.itemsets.count(), result.rules.count()) == (263, 102)
    assert result.record.segment_baskets == {"north": 450, "south": 400, "(blank)": 50}
    assert result.record.verdicts == {"interesting": 6, "redundant": 4, "explained": 6, "weak": 86}


def test_rule_ids_are_unchanged(spark, result, transactions):
    products = spark.read.csv(str(FIXTURE_DIRECTORY / "products.csv"), header=True)
    taxonomy = hr.Taxonomy.from_levels(products, item="product", levels="category,department", name="name")
    options = {"segment": "store", "min_count": 10, "min_confidence": 0.4, "review": False}
    with hr.mine(transactions, basket="receipt", item="product", taxonomy=taxonomy, **options) as mined:
        assert collect_rule_ids(mined.rules) == collect_rule_ids(result.rules)


def test_result_methods_read_the_run(spark, result, transactions, tmp_path):
    assert "900 in 3 segments" in result.summary()
    assert RULE in {row.rule for row in result.query(verdict="interesting", segment="south").collect()}
    assert "Verdict: interesting" in result.explain("Cheese", "Biscuits", segment="south")
    changes = result.compare(segment="south", other_segment="north", detailed=True)
    assert ("new", RULE) in {(row.change, row.rule) for row in changes.collect()}
    assert "Crackers" in {row.item for row in result.recommend(transactions).collect()}
    assert 0 < result.coverage(transactions).share < 1
    assert result.to_sas().outrule.count() == 102
    assert "Biscuits" in result.report()
    result.write(tmp_path / "copy")
    assert collect_rule_ids(hr.load(spark, tmp_path / "copy").rules) == collect_rule_ids(result.rules)


@pytest.mark.usefixtures("spark")
def test_commands_read_the_run(location, tmp_path):
    rules = csv.DictReader(io.StringIO(run_command("rules", location, "--format", "csv")))
    assert len(list(rules)) == 102
    runs = json.loads(run_command("runs", location, "--format", "json"))
    assert [row["run"] for row in runs] == ["released"]
    assert "6 interesting" in run_command("runs", location, "--run", "released")
    rule_flags = ["--antecedent", "Cheese", "--consequent", "Biscuits", "--segment", "south"]
    assert "Verdict: interesting" in run_command("explain", location, *rule_flags)
    assert RULE in run_command(
        "compare", location, "--segment", "south", "--other-segment", "north", "--detailed"
    )
    assert "102 rows" in run_command("export", location, "--sas", "--output", tmp_path / "sas")
    run_command("report", location, "--html", tmp_path / "report.html")
    assert "Biscuits" in (tmp_path / "report.html").read_text()
    flags = ["--transactions", FIXTURE_DIRECTORY / "transactions.csv", "--output", tmp_path / "output"]
    assert "of 900 baskets" in run_command("recommend", location, *flags)
