"""The stage of a job and Spark's progress through it, on standard error."""

import logging
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from hierarules_spark.common.formatting import escape_unprintable
from hierarules_spark.common.progress import logger

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_LOG_INTERVAL_SECONDS = 30  # between reports of one stage, if standard error is not a terminal


class Progress(logging.Handler):
    """Prints a line per stage. On a terminal the last one is redrawn as tasks finish."""

    def __init__(self) -> None:
        super().__init__()
        self._is_terminal = sys.stderr.isatty()
        self._start_time = time.monotonic()
        self._stage: str | None = None
        self._lock = threading.RLock()
        self.stop_event = threading.Event()

    def emit(self, record: logging.LogRecord) -> None:
        with self._lock:
            self.end_stage()
            self._stage = escape_unprintable(record.getMessage())
            self._draw_line("")

    def end_stage(self) -> None:
        with self._lock:
            if self._stage and self._is_terminal:
                self._draw_line("")
                print(file=sys.stderr)
            self._stage = None

    def watch_tasks(self, spark: "SparkSession") -> None:
        threading.Thread(target=self._poll_tasks, args=[spark], daemon=True).start()

    def _poll_tasks(self, spark: "SparkSession") -> None:
        while not self.stop_event.wait(0.5 if self._is_terminal else _LOG_INTERVAL_SECONDS):
            tasks = ""
            with suppress(Exception):  # Spark Connect has no status tracker
                tracker = spark.sparkContext.statusTracker()
                stages = [stage for stage in map(tracker.getStageInfo, tracker.getActiveStageIds()) if stage]
                if total := sum(stage.numTasks for stage in stages):
                    tasks = f": {sum(stage.numCompletedTasks for stage in stages)} of {total} tasks"
            self._draw_line(tasks)

    def _draw_line(self, detail: str) -> None:
        with self._lock:
            if self._stage:
                line = f"[{time.monotonic() - self._start_time:4.0f}s] {self._stage}{detail}"
                print(
                    f"\r{line}\x1b[K" if self._is_terminal else f"{line}\n",
                    end="",
                    file=sys.stderr,
                    flush=True,
                )


@contextmanager
def show_progress() -> Iterator[Progress]:
    progress, level = Progress(), logger.level
    logger.addHandler(progress)
    logger.setLevel(logging.INFO)
    try:
        yield progress
    finally:
        progress.stop_event.set()
        progress.end_stage()
        logger.removeHandler(progress)
        logger.setLevel(level)


def end_progress() -> None:
    """Finish the current line, so that results can be printed."""
    for handler in logger.handlers:
        if isinstance(handler, Progress):
            handler.end_stage()
