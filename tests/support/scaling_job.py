"""`hierarules mine` for spark-submit, which waits for a second executor before its search."""

import logging
import sys
import time
from pathlib import Path

from pyspark import SparkContext

from hierarules_spark.cli import main
from hierarules_spark.common.progress import logger

SEARCH_STAGE = "Finding itemsets"
WAITING_MESSAGE = "Waiting for a second executor"


class StageHandler(logging.Handler):
    def emit(self, record):
        context = SparkContext.getOrCreate()
        context.setJobDescription(record.getMessage())
        if record.getMessage() == SEARCH_STAGE:
            print(WAITING_MESSAGE, flush=True)
            # An executor registers seconds before it accepts tasks. Each has its own working directory.
            while len(set(context.parallelize(range(2), 2).map(lambda _: Path.cwd()).collect())) < 2:
                time.sleep(0.2)


if __name__ == "__main__":
    logger.addHandler(StageHandler())
    main(["mine", *sys.argv[1:]])
