"""Write each item's "frequently bought together" items, from the affinities of a run, to a Delta table."""

import argparse
from contextlib import closing

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from hierarules_spark.cli.commands import Action
from hierarules_spark.cli.flags import add_option_flags, add_run_flags, get_flag_values, load_named_run
from hierarules_spark.cli.printing import print_line
from hierarules_spark.cli.scoring import OutputTable, add_output_flags
from hierarules_spark.common.formatting import format_count
from hierarules_spark.common.progress import logger
from hierarules_spark.scoring.options import RelatedOptions
from hierarules_spark.scoring.related import find_related_items
from hierarules_spark.spark.materializer import Materializer
from hierarules_spark.storage.location import Location

_TABLE_NAME = "related_items"


def add_flags(parser: argparse.ArgumentParser) -> None:
    add_run_flags(parser)
    add_output_flags(parser, _TABLE_NAME, is_required=True)
    add_option_flags(parser, RelatedOptions, "settings")


def prepare_action(args: argparse.Namespace) -> Action:
    options = RelatedOptions.parse(get_flag_values(args, RelatedOptions))
    location = Location.parse(args.output)

    def run_action(spark: SparkSession) -> None:
        result = load_named_run(spark, args)
        output = OutputTable.open(result, location, _TABLE_NAME, args.output_run)
        logger.info("Finding related items")
        with closing(Materializer(spark, result.settings.scratch_schema)) as materializer:
            related = materializer.materialize(find_related_items(result, options))
            row_count, item_count = related.select(F.count("*"), F.count_distinct("item")).collect()[0]
            message = output.write(related)
        items = format_count(item_count, "item")
        print_line(f"Found {format_count(row_count, 'related item')} for {items}.\n{message}")

    return run_action
