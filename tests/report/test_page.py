"""The file: its size, its policy, what it replaces, and its independence of the engine."""

import json
import os
import re
import subprocess
import sys

import pytest

import hierarules_spark as hr
from hierarules_spark.analysis.spark_run import SparkRun
from hierarules_spark.report import page as report_page
from hierarules_spark.report import selection
from hierarules_spark.report.files import save_report, validate_report_path
from hierarules_spark.report.page import render_report
from hierarules_spark.spark.frames import from_arrow
from tests.report.browser import RELEASED_TABLES, open_dialog
from tests.report.supermarket import REPORT_TABLE_NAMES
from tests.support.cli import run_command, run_failing_command
from tests.support.paths import PROJECT_ROOT
from tests.support.report import generate_run

RELEASED_REPORT = (
    '<!DOCTYPE html>\n<meta charset="utf-8">\n<meta name="generator" content="Hierarules">\n<html>'
)


def read_payload(html):
    return json.loads(re.search('type="application/json">(.*?)</script>', html)[1])


def read_table(html, name):
    table = read_payload(html)[name]
    return [dict(zip(table["columns"], row, strict=True)) for row in table["rows"]]


def test_command_needs_no_java_and_imports_no_spark(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "hierarules_spark", "report", RELEASED_TABLES]
    process = subprocess.run(
        [*command, "--html", tmp_path / "report.html", "--consequent", "Cheese"],
        cwd=PROJECT_ROOT,
        env=os.environ | {"PATH": "", "JAVA_HOME": ""},
        capture_output=True,
        text=True,
        check=True,
    )
    assert "consequent Cheese" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert not re.search(r"\| +(pyspark|numba|scipy)$", process.stderr, re.MULTILINE)


@pytest.mark.slow
def test_both_engines_give_the_same_page(spark, get_run, monkeypatch):
    monkeypatch.setattr(selection, "MAX_TOP_RULES", 5)
    monkeypatch.setattr(selection, "MAX_AFFINITIES", 9)
    run = get_run("customers")
    frames = {name: from_arrow(spark, getattr(run, name)) for name in REPORT_TABLE_NAMES}
    spark_run = SparkRun(**frames, itemsets=None, record=run.record, name=run.name)
    filters = {"exclude": "HAIR CARE", "sort": "lift"}
    assert render_report(spark_run, filters) == render_report(run, filters)


def test_only_a_report_or_an_empty_file_is_replaced(tmp_path):
    for name, text in {
        "released.html": RELEASED_REPORT,
        "empty.html": "",
        "sales.csv": "basket,item",
    }.items():
        (tmp_path / name).write_text(text)
    for name in ("released.html", "released.html", "empty.html"):
        run_command("report", RELEASED_TABLES, "--engine", "duckdb", "--html", tmp_path / name)
        assert "Biscuits" in (tmp_path / name).read_text(encoding="utf-8")
    expected_messages = {
        tmp_path / "sales.csv": "is not a report",
        tmp_path / "absent" / "report.html": "does not exist",
        tmp_path: "Is a directory",
        "table:reports": "a file path or a URI",
    }
    for path, expected_message in expected_messages.items():
        assert expected_message in run_failing_command("report", RELEASED_TABLES, "--html", path)
    assert (tmp_path / "sales.csv").read_text() == "basket,item"


@pytest.mark.usefixtures("spark")
def test_only_a_report_is_replaced_at_a_uri(tmp_path):
    if os.environ.get("HIERARULES_TEST_MODE") == "connect":
        pytest.skip("Spark Connect has no access to Hadoop's file systems")
    for html in (RELEASED_REPORT, f"{RELEASED_REPORT}new"):
        save_report(html, validate_report_path(f"file:{tmp_path}/report.html"))
        assert (tmp_path / "report.html").read_text() == html
    (tmp_path / "sales.csv").write_text("basket,item")
    with pytest.raises(hr.HierarulesError, match="is not a report"):
        save_report(RELEASED_REPORT, validate_report_path(f"file:{tmp_path}/sales.csv"))
    assert (tmp_path / "sales.csv").read_text() == "basket,item"


def test_result_reports_a_run_without_taxonomy_or_findings(spark, open_html, tmp_path):
    transactions = spark.createDataFrame([(["tea"],), (["jam"],)], "items array<string>")
    with hr.mine(transactions, item="items", min_count=1, review=False) as result:
        assert result.report(tmp_path / "report.html") is None
    page = open_html((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert "no basket" in page.inner_text(".view .notice")


def test_policy_allows_only_the_embedded_script_and_style(get_report):
    policy = re.search('Content-Security-Policy" content="(.*?)"', get_report("released"))[1]
    sources = dict(directive.split(" ", 1) for directive in policy.split("; "))
    assert sources["default-src"] == "'none'"
    assert all(re.fullmatch("'none'|'sha256-[^' ]+'", source) for source in sources.values())


def test_truncated_report_keeps_each_kind_and_a_rule_for_each_node(open_html, get_run, monkeypatch):
    monkeypatch.setattr(selection, "MAX_TOP_RULES", 2)
    monkeypatch.setattr(selection, "MAX_AFFINITIES", 3)
    run = get_run("customers")
    html = render_report(run, {})
    assert len({(row["kind"], row["sameCategory"]) for row in read_table(html, "affinities")}) >= 2
    nodes, rules = read_table(html, "nodes"), read_table(html, "rules")
    interesting = [rule for rule in run.rules.to_pylist() if rule["verdict"] == "interesting"]
    assert {nodes[index]["label"] for rule in rules for index in rule["antecedent"] + rule["consequent"]} == {
        label for rule in interesting for label in rule["antecedent"] + rule["consequent"]
    }
    page = open_html(html)
    assert f"leading {len(rules)} of {run.record.rule_rows:,} rules" in page.text_content("#rule-coverage")
    assert f"leading 3 of {run.record.affinity_rows} pairs" in page.text_content("#pair-coverage")


def test_rows_are_dropped_until_the_file_fits(get_run, get_report, monkeypatch):
    full_report = get_report("customers")
    monkeypatch.setattr(report_page, "MAX_BYTES", len(full_report.encode()))
    html = render_report(get_run("customers"), {})
    assert len(html) < len(full_report)
    assert "For the others" in html and "For the others" not in full_report


@pytest.mark.slow
def test_ten_million_rules(open_html, tmp_path):
    html = render_report(generate_run(tmp_path, rule_count=10_000_000, affinity_count=100_000), {})
    assert len(html.encode()) < 10_000_000
    assert sum(count for *_, count in read_payload(html)["density"]) == 10_000_000
    page = open_html(html, "view=rules")
    assert "of 10,000,000 rules" in page.inner_text("#rule-coverage")
    assert "of the 100,000 interesting ones" in page.inner_text("#rule-coverage")
    open_dialog(page, page.locator("#rules"))
    assert "Verdict: interesting" in page.inner_text("#explanation")
