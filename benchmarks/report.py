"""The size, write time and load time of a report on ten million generated rules and 100,000 affinities."""

import statistics
import tempfile
from pathlib import Path

from benchmarks.timing import measure_time, print_measurements
from hierarules_spark.report.files import save_report
from hierarules_spark.report.page import render_report
from tests.support.report import generate_run, launch_browser

_VIEW_FRAGMENTS = {
    "overview": "",
    "category": "view=node&node=Category+number+1",
    "map": "view=map",
    "rules": "view=rules",
}
# The second animation frame starts after the first has been painted.
_PAINT_TIME_SCRIPT = """new Promise((resolve) =>
    requestAnimationFrame(() => requestAnimationFrame(() => resolve(performance.now() / 1000))))"""


def measure_load_time(browser, url, repeats=5):
    """Return the median seconds from navigation until the view is painted, each time in a new context."""
    durations = []
    for _ in range(repeats):
        with browser.new_page() as page:
            page.goto(url)
            durations.append(page.evaluate(_PAINT_TIME_SCRIPT))
            assert page.locator("body[data-ready]").count() == 1
    return statistics.median(durations)


def main():
    with tempfile.TemporaryDirectory() as directory:
        run = generate_run(Path(directory), rule_count=10_000_000, affinity_count=100_000)
        path = Path(directory, "report.html")
        write_seconds, _ = measure_time(lambda _: save_report(render_report(run, {}), path))
        with launch_browser() as browser:
            load_seconds = {
                f"{view}_seconds": measure_load_time(browser, f"{path.as_uri()}#{fragment}")
                for view, fragment in _VIEW_FRAGMENTS.items()
            }
        size_mb = path.stat().st_size / 1e6
    print_measurements(
        "report on 10 million rules", write_seconds=write_seconds, size_MB=size_mb, **load_seconds
    )


if __name__ == "__main__":
    main()
