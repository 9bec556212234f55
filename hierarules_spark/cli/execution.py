"""Running a command's action on the engine that it needs."""

import argparse
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

from hierarules_spark.api.engines import has_spark_session, is_local_directory
from hierarules_spark.cli.commands import ReadAction
from hierarules_spark.cli.interrupts import InterruptHandler
from hierarules_spark.cli.progress import Progress, show_progress
from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.common.progress import logger
from hierarules_spark.storage.location import Location


def run_action(action: Callable[[Any], None], args: argparse.Namespace, interrupts: InterruptHandler) -> None:
    """Run `action`, which is a `ReadAction` if `args` has `engine`, and otherwise an `Action`."""
    with show_progress() as progress:
        if not ("engine" in args and _uses_local_engine(args) and _run_locally(action, args)):
            _run_on_spark(action, args, progress, interrupts)


def _uses_local_engine(args: argparse.Namespace) -> bool:
    location = Location.parse(args.location)
    if args.engine is None:
        return is_local_directory(location) and not has_spark_session()
    if args.engine == "duckdb" and not is_local_directory(location):
        raise HierarulesError(f"`engine=duckdb` reads only a local directory; got {location}. Omit `engine`.")
    return args.engine == "duckdb"


def _run_locally(action: ReadAction, args: argparse.Namespace) -> bool:
    """Return False if only Spark can read the tables, which is known before `action` writes any output."""
    _require_modules("duckdb", "deltalake")
    from hierarules_spark.storage.local_engine import LocalEngine, UnsupportedTableError

    try:
        action(LocalEngine())
    except UnsupportedTableError:
        if args.engine:
            raise
        return False
    return True


def _run_on_spark(
    action: Callable[[Any], None], args: argparse.Namespace, progress: Progress, interrupts: InterruptHandler
) -> None:
    from hierarules_spark.api.session import open_session
    from hierarules_spark.spark.errors import translate_errors
    from hierarules_spark.storage.spark_engine import SparkEngine

    needs_catalog = any("table:" in str(value) for value in vars(args).values())
    spark = interrupts.start_session(lambda: open_session(verbose=args.verbose, needs_catalog=needs_catalog))
    progress.end_stage()
    progress.watch_tasks(spark)
    with translate_errors():
        if "engine" in args:
            logger.info("Reading the run")
        action(SparkEngine(spark) if "engine" in args else spark)


def _require_modules(*names: str) -> None:
    for name in names:
        if find_spec(name) is None:
            raise HierarulesError(
                f"{name} is not installed. Install hierarules-spark with its [spark] extra, "
                "or set `engine=spark`."
            )
