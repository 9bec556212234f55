"""Mine rules and write them to Delta tables."""

import argparse

from pyspark.sql import SparkSession

from hierarules_spark.analysis.run import Run, open_run
from hierarules_spark.analysis.summary import summarize
from hierarules_spark.api.engines import is_hosted, is_local_directory
from hierarules_spark.api.mining import mine
from hierarules_spark.cli.commands import Action
from hierarules_spark.cli.job import add_job_flags, open_job, parse_job
from hierarules_spark.cli.printing import print_line
from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.common.progress import logger
from hierarules_spark.storage.attempts import validate_run_name
from hierarules_spark.storage.location import Location
from hierarules_spark.storage.publishing import TABLES, validate_output

add_flags = add_job_flags


def prepare_action(args: argparse.Namespace) -> Action:
    inputs, settings = parse_job(args)
    if not args.output:
        raise HierarulesError("`output` is missing. Name the location to write the tables to.")
    location, run = Location.parse(args.output), "default" if args.run is None else args.run
    validate_run_name(run)

    def run_action(spark: SparkSession) -> None:
        logger.info("Opening the input")
        validate_output(spark, location, run)
        transactions, keywords = open_job(spark, inputs, settings)
        with mine(transactions, **keywords) as result:
            result.record.sources = inputs.describe_sources()
            result.write(args.output, run)
            logger.info("Summarizing")
            print_line(summarize(_reopen_locally(result, args.output, run) or result))
        print_line(f"\nWrote the run {run!r} to {location}: the Delta tables {', '.join(TABLES)}.")

    return run_action


def _reopen_locally(result: Run, output: str, run: str) -> Run | None:
    """Return the written `result` if DuckDB can read it. A query of `result` computes all its rules again."""
    if is_hosted() or not is_local_directory(Location.parse(output)):
        return None
    try:
        from hierarules_spark.storage.local_engine import LocalEngine

        stored = open_run(LocalEngine(), output, run)
    except (ModuleNotFoundError, HierarulesError):
        return None
    return stored if stored.record == result.record else None  # another job may have replaced it
