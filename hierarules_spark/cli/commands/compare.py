"""List the associations, and then the sales, that differ from those of another run or segment."""

import argparse

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from hierarules_spark.analysis.compare import CHANGES
from hierarules_spark.analysis.compare_statistics import TABLES
from hierarules_spark.api.result import load
from hierarules_spark.cli.commands import Action
from hierarules_spark.cli.flags import add_format_flag, add_run_flags, load_named_run
from hierarules_spark.cli.printing import print_frame, print_note
from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.config import parsers
from hierarules_spark.config.options import parse_option

_DEFAULT_TABLE_LIMIT = 50


def add_flags(parser: argparse.ArgumentParser) -> None:
    add_run_flags(parser)
    add = parser.add_argument
    add("--other-run", metavar="NAME", help="the run to compare with, such as last week's")
    add("--other-place", metavar="LOCATION", help="where that run is (default: LOCATION)")
    add("--segment", metavar="NAME", help="one segment (default: each, against the one of the same name)")
    add("--other-segment", metavar="NAME", help="the segment to compare with")
    add("--change", action="extend", nargs="+", choices=CHANGES, help="only changes of these types")
    add("--table", action="extend", nargs="+", choices=TABLES, help="compare only these tables")
    add("--detailed", action="store_true", help="every significant row, with rules that only follow sales")
    add(
        "--limit",
        metavar="N",
        help=f"maximum number of changes, or 'none' (default: {_DEFAULT_TABLE_LIMIT} in a table)",
    )
    add_format_flag(parser)


def prepare_action(args: argparse.Namespace) -> Action:
    has_other_run = args.other_run is not None or args.other_place is not None
    if not has_other_run and None in (args.segment, args.other_segment):
        raise HierarulesError(
            "Nothing to compare with. Use --other-run, --other-place, or --segment and --other-segment."
        )
    uses_default_limit = args.format == "table" and args.limit is None
    limit = (
        _DEFAULT_TABLE_LIMIT if uses_default_limit else parse_option("limit", args.limit, parsers.parse_limit)
    )

    def run_action(spark: SparkSession) -> None:
        result = load_named_run(spark, args)
        other = load(spark, args.other_place or args.location, args.other_run) if has_other_run else None
        changes = result.compare(
            other,
            segment=args.segment,
            other_segment=args.other_segment,
            table=args.table or (),
            detailed=args.detailed,
        )
        changes = changes.where(F.col("change").isin(*(args.change or CHANGES)))
        columns = ["change", "cause", *["measure"] * args.detailed, "z_score"]
        columns += [prefix + name for name in ("count", "confidence", "lift") for prefix in ("", "other_")]
        columns += ["segment"] * bool(result.settings.segment and args.segment is None) + ["rule"]
        row_count = print_frame(changes.limit(limit) if limit else changes, args.format, columns)
        if not row_count:
            print_note("No such change exceeds sampling noise.")
        elif uses_default_limit and row_count == _DEFAULT_TABLE_LIMIT:
            print_note(f"The first {row_count} changes. For more, use --limit or --format csv.")

    return run_action
