"""`hierarules mine`, as an application script for spark-submit."""

import sys

from hierarules_spark.cli import main

if __name__ == "__main__":
    main(["mine", *sys.argv[1:]])
