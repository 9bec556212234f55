"""List the rules of a run that satisfy constraints and thresholds."""

import argparse

from hierarules_spark.analysis.query import INTEREST, Query, build_rule_filter_sql, build_rule_sql
from hierarules_spark.cli.commands import ReadAction
from hierarules_spark.cli.flags import (
    FILTERS_TITLE,
    add_engine_flag,
    add_format_flag,
    add_option_flags,
    add_run_flags,
    get_flag_values,
    open_named_run,
)
from hierarules_spark.cli.listing import get_default_limit, print_omitted_count
from hierarules_spark.cli.printing import print_batches
from hierarules_spark.storage.engine import Engine


def add_flags(parser: argparse.ArgumentParser) -> None:
    add_run_flags(parser)
    add_engine_flag(parser)
    add_format_flag(parser)
    add_option_flags(parser, Query, FILTERS_TITLE)


def prepare_action(args: argparse.Namespace) -> ReadAction:
    default_limit = get_default_limit(args)
    query = Query.parse({"limit": default_limit} | get_flag_values(args, Query))

    def run_action(engine: Engine) -> None:
        run = open_named_run(engine, args)
        columns = ["count", "support", "confidence", "lift", "support_lift"]
        columns += ["adjusted_lift", "verdict"] * run.settings.review
        if query.sort not in [*columns, INTEREST]:
            columns.insert(0, query.sort)
        columns += ["segment"] * bool(run.settings.segment) + ["rule"]
        row_count = print_batches(run.stream(build_rule_sql(run, query)), args.format, columns)
        if row_count == default_limit:
            print_omitted_count(run, build_rule_filter_sql(run, query), row_count, "rules")

    return run_action
