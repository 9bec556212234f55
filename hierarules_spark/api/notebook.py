"""Display in a notebook: a run as HTML tables, and the progress of a job."""

import logging
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape
from typing import Any

from hierarules_spark.analysis.run import Run
from hierarules_spark.analysis.summary import list_statistics
from hierarules_spark.analysis.summary_findings import FindingTable, build_finding_tables
from hierarules_spark.common.progress import logger

_LEFT_ALIGNED = 'style="text-align: left"'
_REFRESH_INTERVAL_SECONDS = 1


def render_summary(run: Run) -> str:
    """Return the summary of `run` as HTML tables."""
    statistics = "".join(
        f"<tr><th {_LEFT_ALIGNED}>{heading}</th><td {_LEFT_ALIGNED}>{escape(text)}</td></tr>"
        for heading, text in list_statistics(run)
    )
    tables = "".join(map(_render_finding_table, build_finding_tables(run)))
    # The classes keep MathJax from typesetting the text between two dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore"><table>{statistics}</table>{tables}</div>'


def _render_finding_table(table: FindingTable) -> str:
    title = f"<p><b>{escape(table.title)}</b></p>"
    if not table.findings:
        return title
    *measure_headings, text_heading = table.header
    rows = [
        f"<th {_LEFT_ALIGNED}>{text_heading}</th>" + "".join(f"<th>{name}</th>" for name in measure_headings)
    ]
    for finding in table.findings:
        paths = "".join(f"<br><small>{escape(path)}</small>" for path in finding.paths)
        cells = "".join(f"<td>{cell}</td>" for cell in finding.cells)
        rows.append(f"<td {_LEFT_ALIGNED}>{escape(finding.text)}{paths}</td>{cells}")
    return f"{title}<table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"


class _StageDisplay(logging.Handler):
    """Shows the current stage and the elapsed time in one output of a cell. Prints warnings."""

    def __init__(self, display_handle: Any) -> None:
        super().__init__()
        self._display_handle, self._start_time, self._stage = display_handle, time.monotonic(), "Starting"

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:  # a handler disables logging's own last resort
            print(record.getMessage(), file=sys.stderr)
        else:
            self.set_stage(record.getMessage())

    def set_stage(self, stage: str) -> None:
        self._stage = stage
        self.refresh_output()

    def refresh_output(self) -> None:
        text = f"[{time.monotonic() - self._start_time:.0f}s] {self._stage}"
        self._display_handle.update({"text/plain": text}, raw=True)

    def refresh_until(self, stop_event: threading.Event) -> None:
        while not stop_event.wait(_REFRESH_INTERVAL_SECONDS):
            self.refresh_output()


@contextmanager
def show_notebook_progress() -> Iterator[None]:
    """In a Jupyter kernel, show the stages that are logged inside the block. Elsewhere do nothing."""
    ipython = sys.modules.get("IPython")
    if ipython is None or not hasattr(ipython.get_ipython(), "kernel") or logger.handlers:
        yield
        return
    handler = _StageDisplay(ipython.display.display({"text/plain": ""}, raw=True, display_id=True))
    stop_event, level, outcome = threading.Event(), logger.level, "Stopped"
    refresher = threading.Thread(target=handler.refresh_until, args=[stop_event], daemon=True)
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    refresher.start()
    try:
        yield
        outcome = "Done"
    finally:
        stop_event.set()
        refresher.join()
        logger.removeHandler(handler)
        logger.setLevel(level)
        handler.set_stage(outcome)
