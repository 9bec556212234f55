"""The command line and the rule database, on the SAS example."""

import csv
import io
import json
import os
import subprocess
import sys
from unittest import mock

import pytest

import hierarules_spark as hr
from hierarules_spark.api import session
from hierarules_spark.api.engines import is_hosted
from hierarules_spark.cli.commands import mine
from tests.support.cli import run_command, run_failing_command
from tests.support.paths import PROJECT_ROOT

SAS_FLAGS = ["--config", "conf/sas-example.toml"]


@pytest.fixture(scope="module")
def location(spark, tmp_path_factory):
    location = tmp_path_factory.mktemp("cli") / "sas"
    summary = run_command("mine", *SAS_FLAGS, "--output", location)
    for expected_message in (
        "248",
        "837 of",
        "too few baskets for any test",
        "Frozen Foods > Breakfast",
        str(location),
    ):
        assert expected_message in summary
    return location


@pytest.fixture(scope="module")
def sas_result(spark, location):
    return hr.load(spark, location)


@pytest.mark.parametrize("has_duckdb", [True, False])
def test_mine_summarizes_the_written_run_if_duckdb_can_read_it(sas_result, tmp_path, monkeypatch, has_duckdb):
    if not has_duckdb:
        monkeypatch.setitem(sys.modules, "hierarules_spark.storage.local_engine", None)
    with mock.patch.object(mine, "summarize", wraps=mine.summarize) as summarize:
        output = run_command("mine", *SAS_FLAGS, "--output", tmp_path)
    uses_spark = isinstance(summarize.call_args.args[0], hr.Result)
    assert uses_spark == (is_hosted() or not has_duckdb)
    assert sas_result.summary() in output


def test_run_without_review_opens_with_duckdb(spark, tmp_path):
    run_command("mine", *SAS_FLAGS, "--no-review", "--output", tmp_path)
    assert "837 of" in run_command("runs", tmp_path, "--run", "default", "--engine", "duckdb")


def test_support_lift_matches_sas(location):
    flags = [
        "--antecedent",
        "Breakfast",
        "--antecedent",
        "Dinner",
        "--consequent",
        "Cheddar Cheese",
        "--exact",
    ]
    (rule,) = json.loads(
        run_command(
            "rules", location, *flags, "--min-antecedent", 2, "--min-support-lift", 3.5, "--format", "json"
        )
    )
    assert (rule["rule"], rule["support_lift"], rule["conviction"]) == (
        "Breakfast & Dinner ==> Cheddar Cheese",
        3.5,
        "Infinity",
    )


def test_rules_prints_table_and_csv(location, sas_result):
    flags = ["--consequent", "Cake", "--min-confidence", "70%", "--min-support", "1%"]
    expected = {
        row.rule for row in sas_result.rules.collect() if row.consequent == ["Cake"] and row.confidence >= 0.7
    }
    assert {
        row["rule"]
        for row in csv.DictReader(io.StringIO(run_command("rules", location, *flags, "--format", "csv")))
    } == expected
    header, *lines = run_command("rules", location, *flags, "--limit", 3).splitlines()
    assert "support lift" in header
    assert [line.endswith("==> Cake") for line in lines] == [True] * 3


def test_runs_lists_written_runs(location):
    (row,) = json.loads(run_command("runs", location, "--format", "json"))
    assert (row["run"], row["baskets"], row["rule_rows"]) == ("default", 3, 837)
    assert row["sources"]["transactions"] == "conf/sas-example/baskets.csv"


def test_query_bounds_sorts_and_limits(sas_result):
    lifts = sorted(
        row.lift for row in sas_result.rules.collect() if row.leverage <= 0.2 and row["count"] >= 2
    )
    assert [
        row.lift
        for row in sas_result.query(max_leverage=0.2, min_count=2, sort="lift", ascending=True).collect()
    ] == lifts
    assert [row.lift for row in sas_result.query(sort="lift", limit=2).collect()] == [3, 3]
    assert {
        row.consequent[0] for row in sas_result.query(consequent="Cheese", max_consequent=1).collect()
    } == {
        "Cheese",
        "Cheddar Cheese",
        "Swiss Cheese",
    }


@pytest.mark.parametrize(
    ("filters", "expected_message"),
    [
        ({"min_confidence": 0.2}, r"`min_confidence=0.2`.*`min_confidence=0.5`.*incomplete"),
        ({"min_lift": 0}, "incomplete"),
        ({"max_items": 4}, "incomplete"),
        ({"consequent": "Cak"}, "Did you mean 'Cake'"),
        ({"min_lfit": 2}, "Did you mean 'min_lift'"),
        ({"verdict": "good"}, "expected one of interesting"),
        ({"segment": "north"}, "without segments"),
    ],
)
def test_query_rejects_invalid_filters(sas_result, filters, expected_message):
    with pytest.raises(hr.HierarulesError, match=expected_message):
        sas_result.query(**filters)


def test_flags_override_config_and_csv_escapes_formulas(spark, tmp_path):
    (tmp_path / "lines.csv").write_text("b,i\n1,=1+1\n1,@x\n2,=1+1\n2,@x\n")
    settings = f"transactions = '{tmp_path / 'lines.csv'}'\n"
    settings += "basket = ['b']\nitem = 'i'\nmin_count = 9\nmax_items = 'none'\nreview = false"
    (tmp_path / "job.toml").write_text(settings, encoding="utf-8-sig", newline="\r\n")
    run_command("mine", "--config", tmp_path / "job.toml", "--min-count", 2, "--output", tmp_path / "out")
    rows = csv.DictReader(io.StringIO(run_command("rules", tmp_path / "out", "--format", "csv")))
    assert {(row["rule"], row["verdict"]) for row in rows} == {("'=1+1 ==> @x", ""), ("'@x ==> =1+1", "")}
    with pytest.raises(hr.HierarulesError, match=r"`min_count=1`.*incomplete"):
        hr.load(spark, tmp_path / "out").query(min_count=1)


@pytest.mark.slow
def test_empty_input_keeps_previous_run(spark, location, tmp_path):
    (tmp_path / "empty.csv").write_text("customer,item\n")
    assert "no baskets" in run_failing_command(
        "mine", *SAS_FLAGS, "--transactions", tmp_path / "empty.csv", "--output", location
    )
    assert hr.load(spark, location).rules.count() == 837


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        (b"min_suport = 0.1", "unknown key 'min_suport'. Did you mean 'min_support'"),
        (b"min-support = 0.1", "Did you mean 'min_support'"),
        (b"[mine]\nitem = 'i'", "no [section]"),
        (b"min_support = 0,01", "not valid TOML"),
        ("item = \u201ci\u201d".encode(), "straight quotes"),
        ("item = 'caf\xe9'".encode("cp1252"), "not UTF-8"),
        ("item = 'i'".encode("utf-16"), "not UTF-8"),
        (b"transactions = 'x'\nlayout = 'wide'", "--layout cannot be 'wide': expected one of lines"),
        (b"transactions = 'x'\noutput = 'y'\nrun = 2027", "2027"),
        (b"transactions = 'x'\nmin_support = 5", "--min-support cannot be 5"),
    ],
)
def test_invalid_config_error_names_cause(tmp_path, content, expected_message):
    (tmp_path / "job.toml").write_bytes(content)
    assert expected_message in run_failing_command("mine", "--config", tmp_path / "job.toml")


@pytest.mark.parametrize("path", sorted((PROJECT_ROOT / "conf").glob("*.toml")), ids=lambda path: path.name)
def test_example_configs_are_valid(path):
    # The output is validated last.
    flags = [
        "--transactions",
        "x",
        "--taxonomy",
        "y",
        "--since",
        "2027-01-01",
        "--date-column",
        "d",
        "--output",
        "",
    ]
    assert "--output" in run_failing_command("mine", "--config", path, *flags)


def test_missing_java_error_has_hint(tmp_path):
    environment = {name: value for name, value in os.environ.items() if "SPARK" not in name} | {
        "JAVA_HOME": str(tmp_path)
    }
    process = subprocess.run(
        [sys.executable, "-m", "hierarules_spark", "runs", tmp_path, "--engine", "spark"],
        env=environment,
        capture_output=True,
        text=True,
    )
    assert (process.returncode, process.stdout, process.stderr.count("\n")) == (2, "", 1)
    assert "Install Java 25 (17 for Spark before 4.2)" in process.stderr


def test_incompatible_delta_error_has_hint(monkeypatch):
    monkeypatch.setattr(session.pyspark, "__version__", "4.3.0")
    monkeypatch.setattr(session, "version", lambda name: "4.0.1")
    with pytest.raises(hr.HierarulesError, match=r"pip install 'pyspark==4.3.0' 'delta-spark==4.5.\*'"):
        session._require_matching_delta()


@pytest.mark.slow
def test_unresolved_jars_error_has_hint(tmp_path):
    resolver = f'<filesystem name="none"><artifact pattern="{tmp_path}/[artifact].[ext]"/></filesystem>'
    (tmp_path / "ivy.xml").write_text(
        f'<ivysettings><settings defaultResolver="none"/><resolvers>{resolver}</resolvers></ivysettings>'
    )
    options = f"--conf spark.jars.ivySettings={tmp_path}/ivy.xml --conf spark.jars.ivy={tmp_path}/cache"
    environment = {name: value for name, value in os.environ.items() if "SPARK" not in name} | {
        "PYSPARK_SUBMIT_ARGS": f"{options} pyspark-shell"
    }
    process = subprocess.run(
        [sys.executable, "-m", "hierarules_spark", "runs", tmp_path, "--engine", "spark"],
        env=environment,
        capture_output=True,
        text=True,
    )
    assert process.returncode == 2
    assert "could not download Delta's JARs" in process.stderr
    assert "Traceback" not in process.stderr
