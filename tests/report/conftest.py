import shutil
from functools import cache

import pytest

from hierarules_spark.analysis.run import open_run
from hierarules_spark.report.page import render_report
from hierarules_spark.storage.local_engine import LocalEngine
from tests.report import supermarket
from tests.report.browser import RELEASED_TABLES
from tests.support.report import launch_browser

_RUN_OPTIONS = {
    "customers": {"customer": "customer", "value": "revenue"},
    "segments": {"segment": "store", "min_count": 60, "max_items": 2},
    "unreviewed": {"review": False, "max_items": 2},
    "no rules": {"min_count": 100_000},
}


@pytest.fixture(scope="session")
def get_run(request):
    """Return a function from a key of `_RUN_OPTIONS`, or "released", to that run. Each is mined once."""

    @cache
    def get_cached_run(name):
        if name == "released":
            return open_run(LocalEngine(), RELEASED_TABLES)
        return supermarket.mine_supermarket(request.getfixturevalue("spark"), **_RUN_OPTIONS[name])

    return get_cached_run


@pytest.fixture(scope="session")
def get_report(get_run):
    return cache(lambda name: render_report(get_run(name), {}))


@pytest.fixture(scope="package")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("chromium is not on PATH")
    with launch_browser() as browser:
        yield browser


@pytest.fixture
def open_html(browser, tmp_path):
    """Return a function that opens HTML offline. A script error, an alert or a request fails the test."""
    contexts, errors = [], []

    def open_page(html, fragment="", width=1300, **options):
        path = tmp_path / f"page-{len(contexts)}.html"
        path.write_text(html, encoding="utf-8")
        contexts.append(
            browser.new_context(offline=True, viewport={"width": width, "height": 800}, **options)
        )
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.on("dialog", lambda alert: (errors.append(alert), alert.dismiss()))
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("request", lambda request: request.url.startswith(path.as_uri()) or errors.append(request))
        page.goto(f"{path.as_uri()}#{fragment}")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert errors == []


@pytest.fixture
def open_report(open_html, get_report):
    return lambda fragment="", run="customers", **options: open_html(get_report(run), fragment, **options)
