"""Estimate how many itemsets and rules `mine` would find, without mining."""

import argparse

from pyspark.sql import SparkSession

from hierarules_spark.api.mining import estimate
from hierarules_spark.cli.commands import Action
from hierarules_spark.cli.job import add_job_flags, open_job, parse_job
from hierarules_spark.cli.printing import print_line
from hierarules_spark.common.progress import logger

add_flags = add_job_flags


def prepare_action(args: argparse.Namespace) -> Action:
    inputs, settings = parse_job(args)

    def run_action(spark: SparkSession) -> None:
        logger.info("Opening the input")
        transactions, keywords = open_job(spark, inputs, settings)
        print_line(str(estimate(transactions, **keywords)))

    return run_action
