"""`hierarules export --flat`, as CSV and as a workbook."""

import csv

import openpyxl
import pyarrow as pa
import pytest

from hierarules_spark import HierarulesError
from hierarules_spark.analysis import export_workbook
from hierarules_spark.analysis.export_flat import build_flat_queries, build_node_table
from hierarules_spark.analysis.query import Query
from tests.support.cli import run_command, run_failing_command
from tests.support.small_run import RELEASED_LOCATION, create_affinity, create_run


def export_flat(output, *flags, engine="duckdb"):
    return run_command("export", RELEASED_LOCATION, "--flat", "--output", output, "--engine", engine, *flags)


def read_sheet(path, name):
    header, *rows = openpyxl.load_workbook(path)[name].values
    return [dict(zip(header, row, strict=True)) for row in rows]


def test_workbook_has_columns_for_each_item(tmp_path):
    assert "102 rows to the sheet rules" in export_flat(tmp_path / "rules.xlsx")
    rules = read_sheet(tmp_path / "rules.xlsx", "rules")
    assert [rule["verdict"] for rule in rules[:7]] == ["interesting"] * 6 + ["redundant"]
    (rule,) = (rule for rule in rules if (rule["segment"], rule["rule"]) == ("south", "Cheese ==> Crackers"))
    names = ("name", "code", "level", "top_category")
    assert [rule[f"antecedent_1_{name}"] for name in names] == ["Cheese", "Cheese", "category", "Dairy"]
    assert [rule[f"consequent_1_{name}"] for name in names] == ["Crackers", "303", "product", "Snacks"]
    assert (rule["antecedent_2_name"], rule["count"], rule["confidence"]) == (
        None,
        60,
        pytest.approx(60 / 91),
    )


def test_csv_is_identical_on_both_engines_and_filtered(spark, tmp_path):
    for engine in ("duckdb", "spark"):
        export_flat(tmp_path / engine, "--segment", "north", "--involving", "Snacks", engine=engine)
    for name in ("affinities.csv", "rules.csv"):
        assert (tmp_path / "duckdb" / name).read_bytes() == (tmp_path / "spark" / name).read_bytes()
    text = (tmp_path / "duckdb" / "rules.csv").read_text()
    assert text.startswith("\ufeffsegment,")
    rules = list(csv.DictReader(text[1:].splitlines()))
    assert {(rule["segment"], "Snacks" in rule.values()) for rule in rules} == {("north", True)}
    assert not [cell for rule in rules for cell in rule.values() if cell.startswith("[") or cell == "inf"]


def test_affinities_have_columns_for_both_items():
    affinities = [create_affinity("Salsa", "Pantry"), create_affinity("999", "Penne", evidence=9.0)]
    run = create_run(affinities, node_values={"Salsa": {"code": "007"}})
    rows = run.fetch_records(build_flat_queries(run, Query())["affinities"], nodes=build_node_table(run))
    columns = ("item_a_code", "item_a_top_category", "item_b_name", "item_b_top_category")
    assert [[row[name] for name in columns] for row in rows] == [
        ["007", "Snacks", "Pantry", "Pantry"],
        ["999", None, "Penne", "Pantry"],
    ]


def test_workbook_stores_strings_as_text(tmp_path):
    strings = ["007", "=1+1", "1E5", "https://example.com", "<r><t>markup</t></r>", " padded ", "é日本"]
    export_workbook.write_workbook(tmp_path / "a.xlsx", [("a", pa.table({"name": strings}).to_reader())])
    cells = [cell for (cell,) in openpyxl.load_workbook(tmp_path / "a.xlsx")["a"].iter_rows(min_row=2)]
    assert [(cell.value, cell.data_type, cell.hyperlink) for cell in cells] == [
        (string, "s", None) for string in strings
    ]
    with pytest.raises(HierarulesError, match="32,767 characters"):
        export_workbook.write_workbook(
            tmp_path / "b.xlsx", [("a", pa.table({"name": ["x" * 40_000]}).to_reader())]
        )


def test_too_many_rows_for_a_sheet_is_an_error(tmp_path, monkeypatch):
    monkeypatch.setattr(export_workbook, "MAX_ROW_COUNT", 101)
    message = run_failing_command(
        "export", RELEASED_LOCATION, "--flat", "--output", tmp_path / "a.xlsx", "--engine", "duckdb"
    )
    assert "102 rules, and a sheet has at most 101 rows" in message
    assert "--verdict interesting" in message
    assert not list(tmp_path.iterdir())
    assert "101 rows" in export_flat(tmp_path / "a.xlsx", "--limit", 101)


@pytest.mark.parametrize(
    ("flags", "expected_message"),
    [
        (["--flat", "--output", "rules.csv"], "Name a local directory"),
        (["--sas", "--output", "rules.xlsx"], "Name a local directory"),
        (["--sas", "--output", "out", "--limit", "3"], "--limit applies only to --flat"),
    ],
)
def test_invalid_flags_are_rejected(flags, expected_message):
    assert expected_message in run_failing_command("export", RELEASED_LOCATION, *flags)
