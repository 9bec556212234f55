"""`evaluate`, compared with an oracle that tests every rule against every basket."""

import csv
import io
import random

import numpy as np
import pandas as pd
import pytest

import hierarules_spark as hr
from hierarules_spark.scoring.evaluate_statistics import apply_holm_correction
from tests.scoring.conftest import create_taxonomy
from tests.scoring.oracle import PRODUCTS, SCHEMA, Line, Oracle, generate_lines
from tests.support.cli import run_command, run_failing_command
from tests.support.grocery import write_csv

# The region "new" is not in the run, and P30 is only in the newer taxonomy.
NEW_LINES = generate_lines(2, 2000, regions=("north", "north", None, "new"), extra_items=["P30"])
NEW_LINES += generate_lines(3, 1, regions=["north"], weeks=[1])[:1]
NEW_LINES[-1] = NEW_LINES[-1]._replace(id="only basket of week 1")
NEWER_PRODUCTS = [*PRODUCTS, ("P30", "T2", "D2")]


@pytest.fixture(scope="module")
def transactions(spark):
    return spark.createDataFrame(NEW_LINES, SCHEMA).repartition(3)


def collect_dicts(frame):
    return [row.asDict() for row in frame.collect()]


def assert_values(row, expected):
    for name, value in expected.items():
        assert row[name] == (
            pytest.approx(value, rel=1e-9, abs=1e-9) if isinstance(value, float) else value
        ), (name, row)


def assert_equals_oracle(rows, expected, by=None):
    actual = {(row["segment"], row.get("rule_id") or row["affinity_id"], row.get(by)): row for row in rows}
    assert len(rows) == len(actual) and actual.keys() == expected.keys()
    for key, values in expected.items():
        assert_values(actual[key], values)
    assert any(row["is_confirmed"] for row in rows)


def test_holm_correction_stops_at_the_first_failure():
    # In ascending order, the limits are 0.01, 0.0125, 0.0167, 0.025 and 0.05.
    p_values = np.array([0.02, 0.012, 0.04, 0.009, 0.021])
    assert apply_holm_correction(p_values).tolist() == [False, True, False, True, False]


def test_rules_by_week_match_oracle(spark, reviewed_run, transactions, caplog):
    filters = {"sort": "lift", "limit": 60, "involving": ["T0", "T1", "T2"]}
    rules = collect_dicts(reviewed_run.query(**filters))
    taxonomy = create_taxonomy(spark, NEWER_PRODUCTS[-1:])
    rows = collect_dicts(reviewed_run.evaluate(transactions, by="week", taxonomy=taxonomy, **filters))
    assert_equals_oracle(rows, Oracle(NEW_LINES, NEWER_PRODUCTS).evaluate(rules, by="week"), by="week")
    expected_order = [(week, rule["rule"]) for week in (None, 1, 2, 10) for rule in rules]
    assert [(row["week"], row["rule"]) for row in rows] == expected_order
    assert any(row["basket_count"] == 0 for row in rows)
    assert "segments that the run lacks: 'new'" in caplog.text


def test_line_under_two_nodes_of_a_side_is_valued_once(reviewed_run, transactions):
    filters = {"antecedent": ["T0", "T1"], "exact": True, "min_antecedent": 2}
    rules = collect_dicts(reviewed_run.query(**filters))
    # By the segment column, every rule is measured in every segment.
    rows = collect_dicts(
        reviewed_run.evaluate(transactions, by="region", drop="T5", max_basket_size="none", **filters)
    )
    oracle = Oracle(NEW_LINES, drop=["T5"], max_size=99)
    assert_equals_oracle(rows, oracle.evaluate(rules, by="region"), by="region")


@pytest.mark.parametrize(
    "options", [{"by": "week"}, pytest.param({"adjust_for": ["week"]}, marks=pytest.mark.slow)], ids=str
)
def test_affinities_match_oracle(reviewed_run, transactions, options):
    affinities = collect_dicts(reviewed_run.affinities)
    assert {row["kind"] for row in affinities} == {"complement", "substitute"}
    rows = collect_dicts(reviewed_run.evaluate(transactions, table="affinities", **options))
    expected = Oracle(NEW_LINES).evaluate(affinities, **options)
    assert_equals_oracle(rows, expected, by=options.get("by"))


@pytest.mark.parametrize("table", ["rules", "affinities"])
def test_mined_lines_reproduce_the_run(reviewed_run, mined_lines, table):
    rows = collect_dicts(reviewed_run.evaluate(pd.DataFrame(mined_lines), table=table))
    mined = collect_dicts(reviewed_run.query() if table == "rules" else reviewed_run.query_affinities())
    assert len(rows) == len(mined) > 5
    for row, mined_row in zip(rows, mined, strict=True):
        row |= {"value_a": row["antecedent_value"], "value_b": row["consequent_value"]}
        names = row.keys() & mined_row.keys()
        assert {"count", "lift", "p_value"} < names
        assert_values(row, {name: mined_row[name] for name in names})


@pytest.mark.slow
def test_customers_are_counted_once_across_shards(spark, reviewed_run):
    lines = generate_lines(4, 11_000, regions=["north"])
    rules = collect_dicts(reviewed_run.query(segment="north", sort="count", limit=2))
    transactions = spark.createDataFrame(lines, SCHEMA)
    rows = collect_dicts(reviewed_run.evaluate(transactions, segment="north", sort="count", limit=2))
    expected = Oracle(lines).evaluate(rules).values()
    assert [row["customer_count"] for row in rows] == [row["customer_count"] for row in expected]


def test_z_score_finds_a_changed_association_but_not_doubled_sales(spark):
    rng, rows = random.Random(5), []
    for store in range(8):
        for index in range(1500):
            items = rng.sample(range(100), rng.randint(3, 6))
            has_pasta, has_tea = rng.random() < 0.2, rng.random() < (0.2 if store == 2 else 0.1)
            has_sauce = rng.random() < (0.08 if not has_pasta else 0.1 if store == 5 else 0.5)
            has_milk = rng.random() < (0.5 if has_tea else 0.3)
            names = {"pasta": has_pasta, "sauce": has_sauce, "tea": has_tea, "milk": has_milk}
            rows.append((index, store, [*map(str, items), *filter(names.get, names)]))
    transactions = spark.createDataFrame(rows, "id int, store int, items array<string>")
    settings = {"min_support": 0.02, "min_confidence": 0.3, "review": False}
    with hr.mine(transactions, basket=["store", "id"], item="items", **settings) as result:
        evaluated = result.evaluate(
            transactions, by="store", involving=["pasta", "tea"], max_items=2
        ).collect()
    assert "tea ==> milk" in {row.rule for row in evaluated}
    assert {(row.rule, row.store) for row in evaluated if abs(row.z_score) > 3.5} == {
        ("pasta ==> sauce", 5),
        ("sauce ==> pasta", 5),
    }


def test_empty_selection_gives_no_rows(reviewed_run, transactions):
    frame = reviewed_run.evaluate(transactions, table="affinities", min_count=10**6, value="none")
    assert frame.collect() == [] and "antecedent_value" not in frame.columns


@pytest.mark.parametrize(
    ("renamed_columns", "options", "expected_message"),
    [
        ({}, {"by": "wek"}, "`by` names the column 'wek'"),
        ({"week": "Count"}, {"by": "count"}, "conflicts with a column of the result"),
        ({"price": "cost"}, {}, "'price', which the transactions lack.*`value=none`"),
        ({}, {"segment": "nort"}, "no segment 'nort'"),
        ({}, {"min_confidence": 0.1}, "would be incomplete"),
        ({}, {"max_rules": 3}, "`max_rules=3`"),
        ({}, {"by": "week", "limit": 10, "max_results": 39}, "10 selected rows for each of 4 values"),
    ],
)
def test_invalid_arguments_are_rejected(
    reviewed_run, transactions, renamed_columns, options, expected_message
):
    with pytest.raises(hr.HierarulesError, match=expected_message):
        reviewed_run.evaluate(transactions.withColumnsRenamed(renamed_columns), **options)


@pytest.fixture
def command(reviewed_location, tmp_path):
    header = [{"week": "week no", "region": "area"}.get(name, name) for name in Line._fields]
    source = write_csv(tmp_path / "new.csv", header, NEW_LINES)
    return ["evaluate", reviewed_location, "--transactions", source, "--segment", "area", "--by", "week no"]


@pytest.mark.slow
def test_command_prints_affinities(command, reviewed_run):
    output = run_command(*command, "--table", "affinities", "--limit", "1", "--format", "csv")
    expected = Oracle(NEW_LINES).evaluate(collect_dicts(reviewed_run.query_affinities(limit=1)), by="week")
    counts = {str(week or ""): row["count"] for (_, _, week), row in expected.items()}
    actual = [(row["week no"], int(row["count"])) for row in csv.DictReader(io.StringIO(output))]
    assert actual == [(week, counts[week]) for week in ("", "1", "2", "10")]
    assert "--kind is not a filter of --table rules" in run_failing_command(*command, "--kind", "complement")


@pytest.mark.slow
def test_command_prints_a_table_or_writes_delta(spark, command, tmp_path):
    header, *rows = run_command(*command, "--limit", "30").splitlines()
    assert header.split()[:3] == ["week", "no", "count"] and len(rows) == 100
    assert "of 120 rows" in run_command(*command, "--limit", "30", "--output", tmp_path / "out")
    table = spark.read.format("delta").load(str(tmp_path / "out" / "rule_evaluations"))
    assert dict(table.groupBy("week_no").count().collect()) == dict.fromkeys([None, "1", "2", "10"], 30)
