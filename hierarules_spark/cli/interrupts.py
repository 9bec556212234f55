"""Ending a command on Ctrl-C without a traceback."""

import logging
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_EXIT_STATUS = 128 + signal.SIGINT
_CANCEL_INTERVAL_SECONDS = 0.2


class InterruptHandler:
    """A context that exits with status 130 after SIGINT, whichever exception a library turns it into.

    The first signal unwinds the stack, so that temporary data is removed. A second one kills the process.
    """

    def __init__(self) -> None:
        self._is_interrupted = False
        self._exit_event = threading.Event()
        self._spark: SparkSession | None = None
        self._previous_handler = signal.getsignal(signal.SIGINT)
        # Only the main thread can handle signals, and a background job inherits SIG_IGN.
        is_main_thread = threading.current_thread() is threading.main_thread()
        self._is_enabled = is_main_thread and callable(self._previous_handler)

    def __enter__(self) -> Self:
        self._set_handler(self._handle_signal)
        return self

    def start_session(self, open_session: Callable[[], "SparkSession"]) -> "SparkSession":
        """Return `open_session()`, during which SIGINT kills the process.

        Unwinding would delete the directory to which the JVM writes its port, and the JVM would never exit.
        """
        self._set_handler(signal.SIG_DFL)
        self._spark = open_session()
        # PySpark's own handler calls the JVM on the connection that it has interrupted.
        self._set_handler(self._handle_signal)
        return self._spark

    def __exit__(
        self, _type: type[BaseException] | None, error: BaseException | None, _traceback: TracebackType | None
    ) -> None:
        self._exit_event.set()
        self._set_handler(self._previous_handler)
        if self._is_interrupted:
            logging.disable(logging.NOTSET)
        if self._is_interrupted or isinstance(error, KeyboardInterrupt):
            raise SystemExit(_EXIT_STATUS) from None

    def _set_handler(self, handler: Any) -> None:
        if self._is_enabled:
            signal.signal(signal.SIGINT, handler)

    def _handle_signal(self, *_: object) -> None:
        self._is_interrupted = True
        self._set_handler(signal.SIG_DFL)
        logging.disable()  # Py4J logs an interrupted call with its traceback
        if self._spark is not None:
            threading.Thread(target=self._cancel_jobs, args=[self._spark], daemon=True).start()
        raise KeyboardInterrupt

    def _cancel_jobs(self, spark: "SparkSession") -> None:
        """Cancel repeatedly, because the main thread waits for threads that may still submit jobs."""
        while not self._exit_event.wait(_CANCEL_INTERVAL_SECONDS):
            with suppress(Exception):  # Spark Connect has no SparkContext
                spark.sparkContext.cancelAllJobs()
