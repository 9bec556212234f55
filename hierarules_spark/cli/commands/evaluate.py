"""Measure the rules or affinities of a run on other transactions, optionally by store, week or any column."""

import argparse
from contextlib import closing

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from hierarules_spark.analysis.affinity_query import PAIR_LABEL_SQL
from hierarules_spark.cli.commands import Action
from hierarules_spark.cli.flags import (
    FILTERS_TITLE,
    add_format_flag,
    add_option_flags,
    add_run_flags,
    get_flag_values,
    load_named_run,
)
from hierarules_spark.cli.job import Inputs, add_input_flags
from hierarules_spark.cli.printing import print_frame, print_line, print_note
from hierarules_spark.cli.scoring import OutputTable, add_output_flags, open_new_transactions
from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.common.formatting import format_count
from hierarules_spark.common.progress import logger
from hierarules_spark.scoring.evaluate import evaluate
from hierarules_spark.scoring.evaluate_input import get_segment_column, merge_settings
from hierarules_spark.scoring.options import (
    EVALUATE_OPTIONS,
    AffinityEvaluateOptions,
    EvaluateOptions,
    RuleEvaluateOptions,
    parse_evaluate_options,
)
from hierarules_spark.sources.options import TransactionSourceOptions
from hierarules_spark.spark.columns import find_column
from hierarules_spark.spark.materializer import Materializer
from hierarules_spark.storage.location import Location

_TABLE_NAMES = {"rules": "rule_evaluations", "affinities": "affinity_evaluations"}
_MAX_TABLE_ROWS = 100
_PRINTED_MEASURES = (
    *("count", "customer_count", "expected_count", "confidence", "adjusted_lift", "stratified_lift"),
    *("antecedent_value", "consequent_value", "z_score", "is_confirmed"),
)


def add_flags(parser: argparse.ArgumentParser) -> None:
    add_run_flags(parser)
    parser.add_argument("--table", choices=EVALUATE_OPTIONS, default="rules", help="default: rules")
    add_output_flags(parser, "the result instead of printing it", is_required=False)
    add_format_flag(parser)
    add_input_flags(parser)
    skipped_names = TransactionSourceOptions.get_names()
    for options_class, title in [
        (EvaluateOptions, "settings (columns, drop and basket sizes default to the run's)"),
        (RuleEvaluateOptions, FILTERS_TITLE),
        (AffinityEvaluateOptions, "further filters of --table affinities"),
    ]:
        add_option_flags(parser, options_class, title, skip=skipped_names)
        skipped_names += options_class.get_names()


def prepare_action(args: argparse.Namespace) -> Action:
    flag_options = _parse_flags(args)
    inputs = Inputs.from_flags(args)
    location = Location.parse(args.output) if args.output is not None else None

    def run_action(spark: SparkSession) -> None:
        result = load_named_run(spark, args)
        output = location and OutputTable.open(result, location, _TABLE_NAMES[args.table], args.output_run)
        settings = merge_settings(result, flag_options)
        columns = {name: getattr(settings, name) for name in ("customer", "adjust_for", "value")}
        columns |= {
            "segment": get_segment_column(result, flag_options) or settings.segment,
            "by": flag_options.by,
        }
        transactions, options = open_new_transactions(result, inputs, flag_options, columns)
        by = [find_column(transactions, options.by, setting="by").name] if options.by else []
        logger.info("Evaluating")
        with closing(Materializer(spark, settings.scratch_schema)) as materializer:
            rows = evaluate(result, transactions, options, materializer)
            row_count, confirmed_count = rows.select(F.count("*"), F.count_if("is_confirmed")).collect()[0]
            summary = f"Confirmed: {confirmed_count:,} of {format_count(row_count, 'row')}."
            if output:
                print_line(f"{summary}\n{output.write(rows, by)}")
            else:
                _print_rows(rows, row_count, by, args.format)
                print_note(summary)

    return run_action


def _parse_flags(args: argparse.Namespace) -> EvaluateOptions:
    values = get_flag_values(args, RuleEvaluateOptions) | get_flag_values(args, AffinityEvaluateOptions)
    if unusable_names := sorted(values.keys() - EVALUATE_OPTIONS[args.table].get_names()):
        raise HierarulesError(
            f"`{unusable_names[0]}` is not a filter of `table={args.table}`. Omit it, or change `table`."
        )
    if args.output_run is not None and args.output is None:
        raise HierarulesError("`output_run` requires `output`, the location to write to.")
    return parse_evaluate_options(args.table, values)


def _print_rows(rows: DataFrame, row_count: int, by: list[str], format: str) -> None:
    if format != "table":
        print_frame(rows, format, ())
        return
    is_truncated = row_count > _MAX_TABLE_ROWS
    if "rule" not in rows.columns:
        rows = rows.withColumn("pair", F.expr(PAIR_LABEL_SQL))
    if is_truncated and by:
        rows = rows.orderBy(F.abs("z_score").desc_nulls_last())
    names = [*by, *_PRINTED_MEASURES, "mined_segment", "segment", "rule", "pair"]
    print_frame(
        rows.limit(_MAX_TABLE_ROWS), format, [name for name in dict.fromkeys(names) if name in rows.columns]
    )
    if is_truncated:
        selection = (
            f"{_MAX_TABLE_ROWS} rows with the largest z-scores" if by else f"first {_MAX_TABLE_ROWS} rows"
        )
        print_note(f"The {selection}. For all, use --format csv or --output.")
