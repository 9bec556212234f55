"""Links, history, CSV and printing."""

import html
import re
import shutil
import subprocess

import pytest
from playwright.sync_api import expect

from tests.report.browser import (
    choose_node,
    download_rows,
    download_text,
    find_finding,
    get_names,
    open_dialog,
    select_affinities,
)
from tests.report.supermarket import FORMULA, MARKUP


def read_rule_view(page):
    """Return the controls and the rows that are visible."""
    controls = [page.get_by_role("searchbox").input_value(), page.get_by_label("Verdict").input_value()]
    return controls, page.locator("#rules [aria-sort]").all_inner_texts(), page.inner_text("#rules tbody")


def print_to_text(page, directory):
    if not shutil.which("pdftotext"):
        pytest.skip("pdftotext is not on PATH")
    page.pdf(path=directory / "page.pdf", format="A4")
    return subprocess.check_output(["pdftotext", "-raw", directory / "page.pdf", "-"], text=True)


def test_back_forward_and_reload_restore_controls_and_rows(open_report):
    page = open_report("view=rules")
    states = [read_rule_view(page)]
    for action in (
        lambda: page.get_by_role("searchbox").press_sequentially("mustard"),
        lambda: page.get_by_label("Verdict").select_option("interesting"),
        lambda: page.get_by_role("button", name="Confidence").click(),
    ):
        action()
        assert read_rule_view(page) not in states
        states.append(read_rule_view(page))
    page.reload()
    for state in states[:0:-1]:
        assert read_rule_view(page) == state
        page.go_back()
    for state in states[:-1]:
        assert read_rule_view(page) == state
        page.go_forward()
    url = page.url
    page.goto("about:blank")
    page.go_back()
    assert (page.url, read_rule_view(page)) == (url, states[-1])


def test_back_closes_the_dialog_and_close_leaves_no_history(open_report):
    page = open_report("across.rows=50")
    dialog, url = page.locator("dialog"), page.url
    open_dialog(page, find_finding(page, "across", "PASTA"))
    page.go_back()
    expect(dialog).to_be_hidden()
    page.go_forward()
    dialog.locator(".related a", has_text="LASAGNE").click()
    expect(page.locator("#dialog-title")).to_contain_text("LASAGNE")
    link_fragment = page.url.partition("#")[2]
    page.get_by_role("button", name="Close").click()
    expect(page).to_have_url(url)
    expect(dialog).to_be_hidden()

    linked_page = open_report(link_fragment)
    expect(linked_page.locator("#dialog-title")).to_contain_text("LASAGNE")
    linked_page.keyboard.press("Escape")
    expect(linked_page).to_have_url(re.compile("#across.rows=50$"))


def test_invalid_links_show_a_usable_page(open_report):
    page = open_report("view=constructor&rank=x&segment=x&pair=x&across.rows=-1")
    assert page.locator("#across .finding").count() == 8
    assert "does not contain" in page.inner_text("#status")
    page.goto(page.url.partition("#")[0] + "#view=node&node=<b>x")
    assert "This report has no “<b>x”" in page.inner_text("#node-facts")
    page.goto(page.url.partition("#")[0] + "#view=rules&zoom=1_x&rules.sort=x&row=x&verdict=x")
    assert page.locator("#rules tbody tr").count() == 25


def test_navigation_works_in_a_sandboxed_iframe(open_html, get_report):
    source = html.escape(get_report("customers"))
    page = open_html(f'<iframe sandbox="allow-scripts" width=1200 height=700 srcdoc="{source}"></iframe>')
    frame = page.frame_locator("iframe")
    frame.get_by_role("link", name="Pairs").click()
    frame.locator("#pairs a.record").first.click()
    expect(frame.locator("#reason")).to_be_visible()
    frame.get_by_role("button", name="Close").click()
    expect(frame.locator("dialog")).to_be_hidden()
    expect(frame.locator("#pairs")).to_be_visible()


def test_csv_has_every_row_in_order_and_no_formula(open_report, get_run):
    page = open_report("view=pairs&pairs.sort=-count", permissions=["clipboard-read", "clipboard-write"])
    rows, affinities = download_rows(page, "pairs"), select_affinities(get_run("customers"))
    assert [int(row["baskets_together"]) for row in rows] == sorted(
        (row["count"] for row in affinities), reverse=True
    )
    assert sum(float(row["excess_revenue"] or 0) for row in rows) == pytest.approx(
        sum(row["excess_value"] or 0 for row in affinities)
    )
    names = {row[column] for row in rows for column in ("item_a", "item_b")}
    assert names >= {MARKUP, "'=SUM(1,2);'+3", "'007", "BÉCHAMEL"} and FORMULA not in names
    page.get_by_role("button", name="Copy").click()
    expect(page.locator("#status")).to_have_text(f"Copied {len(rows)} rows.")
    assert "\ufeff" + page.evaluate("navigator.clipboard.readText()") == download_text(page, "pairs")


def test_print_has_every_row_and_column_of_the_list(open_report, tmp_path):
    page = open_report("view=rules&search=mustard", width=360)
    rule_count = int(page.inner_text("#rules .count"))
    text = print_to_text(page, tmp_path).partition("How to read this")[0]
    row_pattern = (
        r"[\d.]+\s+[\d.]+\s+[\d,]+\s+[\d.]+%\s+[\d.]+%\s+\S+\s+(?:interesting|redundant|explained|weak)"
    )
    assert len(re.findall(row_pattern, text)) == rule_count > 25
    assert len(get_names(page, "#rules tbody tr")) == 25


def test_print_has_the_complete_explanation_and_no_list(open_report, tmp_path):
    page = open_report()
    choose_node(page, "mustard")
    open_dialog(page, page.locator("#leads-to-it"))
    text = "".join(print_to_text(page, tmp_path).split())
    for line in page.locator("#reason, #explanation :is(p, dd)").all_inner_texts():
        assert "".join(line.split()) in text
    assert "Whatgoeswithit" not in text
