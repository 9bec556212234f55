"""List the complements and substitutes of a run."""

import argparse

from hierarules_spark.analysis.affinity_query import (
    PAIR_LABEL_SQL,
    AffinityQuery,
    build_affinity_filter_sql,
    build_affinity_sql,
    format_affinity_order,
)
from hierarules_spark.analysis.run import Run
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
from hierarules_spark.cli.printing import print_batches, print_note
from hierarules_spark.storage.engine import Engine


def add_flags(parser: argparse.ArgumentParser) -> None:
    add_run_flags(parser)
    add_engine_flag(parser)
    add_format_flag(parser)
    add_option_flags(parser, AffinityQuery, FILTERS_TITLE)


def prepare_action(args: argparse.Namespace) -> ReadAction:
    default_limit = get_default_limit(args)
    query = AffinityQuery.parse({"limit": default_limit} | get_flag_values(args, AffinityQuery))

    def run_action(engine: Engine) -> None:
        run = open_named_run(engine, args)
        sql = build_affinity_sql(run, query)
        if args.format == "table":
            order = format_affinity_order(query)
            sql = f"SELECT *, {PAIR_LABEL_SQL} AS pair FROM ({sql}) AS pairs ORDER BY {order}"
        row_count = print_batches(run.stream(sql), args.format, _choose_table_columns(run, query.sort))
        if row_count == default_limit:
            print_omitted_count(run, build_affinity_filter_sql(run, query), row_count, "affinities")
        if not run.settings.review:
            print_note("This run has no affinities, because it was mined with --no-review.")
        elif run.record.affinity_rows is None:
            print_note("This run was stored without affinities. Mine it again to find them.")

    return run_action


def _choose_table_columns(run: Run, sort: str) -> list[str]:
    columns = ["count", *["customer_count"] * bool(run.settings.customer)]
    columns += ["expected_count", "stratified_lift", "confidence", "evidence"]
    columns += ["excess_value"] * bool(run.settings.value)
    if sort not in columns:
        columns.insert(0, sort)
    return [*columns, "kind", *["segment"] * bool(run.settings.segment), "pair"]
