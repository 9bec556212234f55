"""One module per command, whose docstring is its help.

Each has `add_flags(parser)`, and `prepare_action(args)`, which validates the flags before Spark starts and
returns the function that runs the command. That is a `ReadAction` if the command calls `add_engine_flag`.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

from hierarules_spark.storage.engine import Engine

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

Action = Callable[["SparkSession"], None]
ReadAction = Callable[[Engine], None]
