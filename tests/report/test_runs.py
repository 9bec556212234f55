"""Reports on runs with segments, without review, without rules and from release 26441f9, and with filters."""

import pytest
from playwright.sync_api import expect

from hierarules_spark.analysis.query import Query, build_rule_sql
from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.report.page import render_report
from tests.report.browser import choose_node, download_rows, get_column, get_name_sets, open_dialog


@pytest.mark.parametrize("run", ["segments", "unreviewed", "no rules", "released"])
def test_every_view_opens_exports_and_explains_at_phone_width(open_report, run):
    page = open_report(run=run, width=360)
    for link in page.locator("#tabs a").all():
        link.click()
        if link.inner_text() == "Look up":
            page.locator("#node-children a").first.click()
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        if page.locator("main a.record:visible").count():
            open_dialog(page, page.locator(".view:visible"))
            assert page.inner_text("#reason").endswith(".")
            page.go_back()
            expect(page.locator("dialog")).to_be_hidden()
    page.get_by_role("link", name="Pairs").click()
    assert len(download_rows(page, "pairs")) == int(page.inner_text("#pairs .count")) > 0


def test_segment_applies_to_every_view(open_report):
    page = open_report("across.rows=50", run="segments")
    across = get_name_sets(page, "#across .finding")
    assert across.count({"DETERGENT", "SOFTENER"}) == 1 and {"STEAK", "KETCHUP"} in across
    page.get_by_role("combobox", name="store").select_option("north")
    assert {"STEAK", "KETCHUP"} not in get_name_sets(page, "#across .finding")
    choose_node(page, "detergent")
    assert get_column(page, "goes-with", "store") == ["north"]
    open_dialog(page, page.locator("#goes-with"))
    assert "store north" in page.inner_text("#dialog-tags")


def test_report_on_one_segment_counts_only_its_baskets(open_html, get_run):
    page = open_html(render_report(get_run("segments"), {"segment": "south"}))
    assert "Baskets\n3,000" in page.inner_text("#facts")
    assert "north" not in page.inner_text("body")


def test_run_without_review_warns_and_takes_pairs_from_rules(open_report):
    page = open_report("across.rows=50", run="unreviewed")
    assert "without review" in page.inner_text(".view .notice")
    assert get_name_sets(page, "#across .finding").count({"DETERGENT", "SOFTENER"}) == 1
    page.get_by_role("link", name="Rules").click()
    assert page.locator("#verdict").count() == 0 and "Adjusted lift" not in page.inner_text("#rules thead")


def test_run_without_rules_shows_its_pairs(open_report):
    page = open_report("across.rows=50", run="no rules")
    assert "no rules" in page.inner_text(".view .notice")
    assert {"DETERGENT", "SOFTENER"} in get_name_sets(page, "#across .finding")
    assert page.get_by_role("link", name="Rules").count() == 0


def test_released_run_has_findings_and_all_its_rules(open_report):
    page = open_report(run="released")
    assert "has no affinities" in page.inner_text(".view .notice")
    assert get_name_sets(page, ".finding").count({"Cheese", "Biscuits"}) == 1
    page.get_by_role("link", name="Rules").click()
    assert len(download_rows(page, "rules")) == 102


def test_filters_sort_and_limit_are_those_of_query(open_html, get_run):
    run, filters = get_run("customers"), {"consequent": "CONDIMENTS", "sort": "count", "limit": 7}
    expected = [rule["rule"] for rule in run.fetch_records(build_rule_sql(run, Query.parse(filters)))]
    html = render_report(run, filters)
    page = open_html(html, "view=rules")
    assert [
        f"{row['antecedent']} ==> {row['consequent']}" for row in download_rows(page, "rules")
    ] == expected
    assert "consequent CONDIMENTS; sort count (rules only)" in page.inner_text("#filters")
    page.get_by_role("link", name="Pairs").click()
    assert all("CONDIMENTS" in row.values() for row in download_rows(page, "pairs"))
    assert "CONDITIONER" not in html
    with pytest.raises(HierarulesError, match="incomplete"):
        render_report(run, {"min_confidence": 0.1})


def test_empty_report_shows_reason(open_html, get_run):
    page = open_html(render_report(get_run("released"), {"min_lift": 1000}))
    assert page.inner_text("h2:visible") == "Nothing to report"
    assert "None of this run's 102 rules meets the filters" in page.inner_text(".view .notice")
