"""Logging and timing the stages of a job."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

logger = logging.getLogger("hierarules")


@contextmanager
def time_stage(name: str, durations: dict[str, float]) -> Iterator[None]:
    """Log the start of the stage `name`, and add its duration in seconds to `durations`."""
    logger.info(name)
    start_time = time.perf_counter()
    yield
    durations[name] = round(durations.get(name, 0) + time.perf_counter() - start_time, 3)
