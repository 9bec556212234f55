"""Show the calculation and verdict of a rule or a pair, or why the run lacks it."""

import argparse

from hierarules_spark.analysis.explain import explain
from hierarules_spark.cli.commands import ReadAction
from hierarules_spark.cli.flags import add_engine_flag, add_run_flags, open_named_run
from hierarules_spark.cli.printing import print_line
from hierarules_spark.storage.engine import Engine


def add_flags(parser: argparse.ArgumentParser) -> None:
    add_run_flags(parser)
    add_engine_flag(parser)
    for flag, side in (("--antecedent", "left"), ("--consequent", "right")):
        help = f"the items or categories on the {side}"
        parser.add_argument(flag, required=True, action="extend", nargs="+", metavar="NAME", help=help)
    parser.add_argument("--segment", metavar="NAME", help="needed if the run has several")


def prepare_action(args: argparse.Namespace) -> ReadAction:
    def run_action(engine: Engine) -> None:
        print_line(explain(open_named_run(engine, args), args.antecedent, args.consequent, args.segment))

    return run_action
