"""Reading and operating a report's page as its reader does."""

import csv
import io
from pathlib import Path

from playwright.sync_api import expect

from tests.support.paths import PROJECT_ROOT

RELEASED_TABLES = PROJECT_ROOT / "tests" / "fixtures" / "format_1" / "tables"

expect.set_options(timeout=20_000)  # for a busy machine


def get_names(page, selector):
    """Return, for each element that matches `selector`, the names of the nodes in its first record link."""
    script = """(elements) => elements.map((element) =>
        [...element.querySelector("a.record").querySelectorAll("bdi")].map((name) => name.textContent))"""
    return page.locator(selector).evaluate_all(script)


def get_name_sets(page, selector):
    return [set(names) for names in get_names(page, selector)]


def get_column(page, list_id, title):
    return page.locator(f'#{list_id} td[data-title="{title}"]').all_inner_texts()


def find_finding(page, section_id, name):
    return page.locator(f"#{section_id} .finding").filter(
        has=page.locator("h4").get_by_text(name, exact=True)
    )


def open_dialog(page, container):
    container.locator("a.record").first.click()
    expect(page.locator("dialog")).to_be_visible()


def choose_node(page, query):
    page.get_by_role("combobox", name="Find a category").fill(query)
    page.keyboard.press("Enter")


def download_text(page, section_id):
    with page.expect_download() as download:
        page.locator(f"#{section_id}").get_by_role("button", name="Download CSV").click()
    return Path(download.value.path()).read_bytes().decode()


def download_rows(page, section_id):
    return list(csv.DictReader(io.StringIO(download_text(page, section_id).removeprefix("\ufeff"))))


def select_affinities(run, *names):
    """Return the rows of `run.affinities` that have each of `names` as a member."""
    return [row for row in run.affinities.to_pylist() if {row["item_a"], row["item_b"]} >= set(names)]
