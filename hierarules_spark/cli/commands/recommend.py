"""Recommend items for baskets from the rules of a run, and write them to a Delta table."""

import argparse
from contextlib import closing

from pyspark.sql import SparkSession

from hierarules_spark.cli.commands import Action
from hierarules_spark.cli.flags import (
    FILTERS_TITLE,
    add_option_flags,
    add_run_flags,
    get_flag_values,
    load_named_run,
)
from hierarules_spark.cli.job import Inputs, add_input_flags
from hierarules_spark.cli.printing import print_line
from hierarules_spark.cli.scoring import OutputTable, add_output_flags, open_new_transactions
from hierarules_spark.common.progress import logger
from hierarules_spark.scoring.coverage import Coverage
from hierarules_spark.scoring.options import RecommendOptions
from hierarules_spark.scoring.recommend import score_baskets, select_recommendations
from hierarules_spark.sources.options import TransactionSourceOptions
from hierarules_spark.spark.materializer import Materializer
from hierarules_spark.storage.location import Location

_TABLE_NAME = "recommendations"


def add_flags(parser: argparse.ArgumentParser) -> None:
    add_run_flags(parser)
    add_output_flags(parser, _TABLE_NAME, is_required=True)
    add_input_flags(parser)
    add_option_flags(
        parser, RecommendOptions, f"settings and {FILTERS_TITLE}", skip=TransactionSourceOptions.get_names()
    )


def prepare_action(args: argparse.Namespace) -> Action:
    flag_options = RecommendOptions.parse(get_flag_values(args, RecommendOptions))
    inputs = Inputs.from_flags(args)
    location = Location.parse(args.output)

    def run_action(spark: SparkSession) -> None:
        result = load_named_run(spark, args)
        output = OutputTable.open(result, location, _TABLE_NAME, args.output_run)
        columns = {"segment": flag_options.segment or result.settings.segment}
        transactions, options = open_new_transactions(result, inputs, flag_options, columns)
        logger.info("Recommending")
        with closing(Materializer(spark, result.settings.scratch_schema)) as materializer:
            scores = materializer.materialize(score_baskets(result, transactions, options))
            coverage = Coverage.from_scores(scores)
            message = output.write(
                select_recommendations(scores), scores.columns[: len(options.basket or ())]
            )
        print_line(f"{coverage}\n{message}")

    return run_action
