"""List the runs at a location."""

import argparse

from hierarules_spark.cli.commands import ReadAction
from hierarules_spark.cli.flags import add_engine_flag, add_format_flag, add_run_flags, open_named_run
from hierarules_spark.cli.printing import print_line, print_records
from hierarules_spark.storage.engine import Engine
from hierarules_spark.storage.loading import find_run_row, list_runs
from hierarules_spark.storage.location import Location

_TABLE_COLUMNS = ["finished_at", "baskets", "itemset_rows", "rule_rows", "affinity_rows", "run"]


def add_flags(parser: argparse.ArgumentParser) -> None:
    add_run_flags(parser, run_help="show this run alone, with its summary")
    add_engine_flag(parser)
    add_format_flag(parser)


def prepare_action(args: argparse.Namespace) -> ReadAction:
    location = Location.parse(args.location)

    def run_action(engine: Engine) -> None:
        rows = list_runs(engine, location)
        run = None if args.run is None else open_named_run(engine, args)
        if run:
            rows = [find_run_row(rows, location, args.run)]
        print_records(rows, list(rows[0]), args.format, [name for name in _TABLE_COLUMNS if name in rows[0]])
        if run and args.format == "table":
            from hierarules_spark.analysis.summary import summarize  # slow to import

            print_line("\n" + summarize(run))

    return run_action
