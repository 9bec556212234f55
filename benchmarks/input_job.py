"""Times `hierarules mine` in one warm session, with whichever release is on the path. `input` runs this.

The argument is a JSON object of names to flags. Prints a JSON object of names to minimum seconds.
"""

import json
import logging
import sys
import tempfile
import time
from contextlib import redirect_stdout, suppress

from hierarules_spark.cli import main

ROUND_COUNT = 3  # the first compiles the JVM's and Numba's code


class ReadingFinished(BaseException):
    """Ends a job whose remaining stages are not measured."""


class StageTimer(logging.Handler):
    def __init__(self, *, is_read_only):
        super().__init__()
        self.is_read_only, self.start_times = is_read_only, {}

    def emit(self, record):
        self.start_times[record.getMessage()] = time.perf_counter()
        if self.is_read_only and "Finding itemsets" in self.start_times:
            raise ReadingFinished


def time_job(flags, *, is_read_only):
    """Return the seconds from opening the input until the baskets are encoded, and until the job ends."""
    timer, logger = StageTimer(is_read_only=is_read_only), logging.getLogger("hierarules")
    logger.addHandler(timer)
    with tempfile.TemporaryDirectory() as directory, redirect_stdout(sys.stderr), suppress(ReadingFinished):
        main(["mine", *flags, "--output", directory])
    logger.removeHandler(timer)
    start_time = timer.start_times["Opening the input"]
    return timer.start_times["Finding itemsets"] - start_time, time.perf_counter() - start_time


if __name__ == "__main__":
    jobs = json.loads(sys.argv[1])
    rounds = [{name: time_job(**job) for name, job in jobs.items()} for _ in range(ROUND_COUNT)]
    print(
        json.dumps({name: [min(times[name][index] for times in rounds) for index in (0, 1)] for name in jobs})
    )
