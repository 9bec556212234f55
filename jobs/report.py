"""`hierarules report`, as an application script for spark-submit."""

import sys

from hierarules_spark.cli import main

if __name__ == "__main__":
    main(["report", *sys.argv[1:]])
