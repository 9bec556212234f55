"""Flags derived from options, and flags that several commands share."""

import argparse
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from hierarules_spark.analysis.run import Run, open_run
from hierarules_spark.common.progress import logger
from hierarules_spark.config.options import Options
from hierarules_spark.storage.engine import Engine

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

    from hierarules_spark.api.result import Result

LOCATION_HELP = "a directory, a URI or table:catalog.schema"
FILTERS_TITLE = "filters (also --min-MEASURE and --max-MEASURE, for any measure)"

# By the name of an option's parser, because importing some of the parsers would import PySpark.
_ARGPARSE_KEYWORDS: dict[str, dict[str, Any]] = {
    "parse_boolean": {"action": argparse.BooleanOptionalAction},
    "parse_names": {"action": "extend", "nargs": "+", "metavar": "NAME"},
    "parse_string_list": {"action": "append", "metavar": "X"},
    "parse_reader_options": {"action": "append", "metavar": "KEY=VALUE"},
}


def add_option_flags(
    parser: argparse.ArgumentParser, options_class: type[Options], title: str, skip: Collection[str] = ()
) -> None:
    """Add a flag for each option of `options_class` that is not in `skip`. An unset flag is None."""
    group, bound_names = parser.add_argument_group(title), getattr(options_class, "bound_names", ())
    for name, option in options_class.get_options().items():
        if name in skip:
            continue
        is_numeric = option.default and type(option.default) in (int, float)
        description = option.description + (f" (default: {option.default:,})" if is_numeric else "")
        group.add_argument(
            "--" + name.replace("_", "-"),
            help=argparse.SUPPRESS if name in bound_names else description.replace("%", "%%"),
            **_ARGPARSE_KEYWORDS.get(getattr(option.parse, "__name__", ""), {"metavar": "X"}),
        )


def get_flag_values(args: argparse.Namespace, options_class: type[Options]) -> dict[str, Any]:
    """Return the raw values of the flags that are set and are options of `options_class`."""
    values = {name: getattr(args, name, None) for name in options_class.get_options()}
    return {name: value for name, value in values.items() if value is not None}


def add_run_flags(parser: argparse.ArgumentParser, run_help: str = "required if there are several") -> None:
    parser.add_argument("location", metavar="LOCATION", help=f"where the run was written: {LOCATION_HELP}")
    parser.add_argument("--run", metavar="NAME", help=run_help)


def add_engine_flag(parser: argparse.ArgumentParser) -> None:
    """Declare that the command only reads runs, so that its action takes an `Engine`."""
    parser.add_argument(
        "--engine",
        choices=("duckdb", "spark"),
        help="default: duckdb for a local directory, unless there already is a Spark session",
    )


def open_named_run(engine: Engine, args: argparse.Namespace) -> Run:
    return open_run(engine, args.location, args.run)


def load_named_run(spark: "SparkSession", args: argparse.Namespace) -> "Result":
    from hierarules_spark.api.result import load

    logger.info("Reading the run")
    return load(spark, args.location, args.run)


def add_format_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", choices=("table", "csv", "json"), default="table")
