"""Write a run's findings as one HTML file that opens offline."""

import argparse

from hierarules_spark.analysis.query import Query
from hierarules_spark.cli.commands import ReadAction
from hierarules_spark.cli.flags import (
    FILTERS_TITLE,
    add_engine_flag,
    add_option_flags,
    add_run_flags,
    get_flag_values,
    open_named_run,
)
from hierarules_spark.cli.printing import print_line
from hierarules_spark.common.redaction import redact
from hierarules_spark.report.files import save_report, validate_report_path
from hierarules_spark.report.page import render_report
from hierarules_spark.storage.engine import Engine


def add_flags(parser: argparse.ArgumentParser) -> None:
    add_run_flags(parser)
    add_engine_flag(parser)
    parser.add_argument("--html", required=True, metavar="FILE", help="the file to write: a path or a URI")
    add_option_flags(parser, Query, FILTERS_TITLE)


def prepare_action(args: argparse.Namespace) -> ReadAction:
    filters, path = get_flag_values(args, Query), validate_report_path(args.html)
    Query.parse(filters)

    def run_action(engine: Engine) -> None:
        save_report(render_report(open_named_run(engine, args), filters), path)
        print_line(f"Wrote {redact(str(path))}")

    return run_action
