"""The `hierarules` command."""

import argparse
import os
import re
import sys
from collections.abc import Collection, Sequence
from importlib import import_module
from importlib.util import find_spec
from typing import NoReturn

from hierarules_spark import __version__
from hierarules_spark.cli.interrupts import InterruptHandler
from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.common.formatting import escape_unprintable
from hierarules_spark.common.redaction import redact

COMMANDS = (
    "mine",
    "estimate",
    "affinities",
    "rules",
    "explain",
    "report",
    "compare",
    "evaluate",
    "recommend",
    "related",
    "export",
    "runs",
)


def main(argv: Sequence[str] | None = None) -> None:
    """Run a command. Success returns None, since a Databricks task can fail on `sys.exit(0)`."""
    args = argparse.Namespace()
    try:
        with InterruptHandler() as interrupts:
            _run_command(sys.argv[1:] if argv is None else argv, args, interrupts)
    except HierarulesError as error:
        message = _replace_keywords_with_flags(redact(str(error)), vars(args))
        print(f"hierarules: {escape_unprintable(message)}", file=sys.stderr)
        raise SystemExit(2) from None
    except BrokenPipeError:  # as after `| head`; flushing at exit would raise it again
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _run_command(arguments: Sequence[str], args: argparse.Namespace, interrupts: InterruptHandler) -> None:
    """Parse `arguments` into `args`, and run the command."""
    if find_spec("pyspark") is None:
        raise HierarulesError("PySpark is not installed. Install hierarules-spark with its [spark] extra.")
    from hierarules_spark.cli.config import apply_config
    from hierarules_spark.cli.execution import run_action

    _build_parser([name for name in arguments[:1] if name in COMMANDS] or COMMANDS).parse_args(
        arguments, args
    )
    if getattr(args, "config", None):
        apply_config(args)
    run_action(args.prepare_action(args), args, interrupts)
    sys.stdout.flush()


def _replace_keywords_with_flags(message: str, flag_names: Collection[str]) -> str:
    """Rewrite `max_items=2` as --max-items 2, and `review=False` as --no-review, if the command has them."""

    def format_flag(match: re.Match[str]) -> str:
        name, value = match.groups()
        if name not in flag_names:
            return match[0]
        flag = name.replace("_", "-")
        if value == "False":
            return f"--no-{flag}"
        return f"--{flag}" if value in (None, "True") else f"--{flag} {value}"

    return re.sub(r"`(\w+)(?:=([^`]*))?`", format_flag, message)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise HierarulesError(f"{message}. See `{self.prog} --help`.")


def _build_parser(command_names: Sequence[str] = COMMANDS) -> argparse.ArgumentParser:
    """Return a parser for `command_names`. Importing a command that needs Spark is slow."""
    parser = _Parser(prog="hierarules", description="Association rules across a product taxonomy.")
    parser.add_argument("--version", action="version", version=f"hierarules {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name in command_names:
        module = import_module(f"{__name__}.commands.{name}")
        command = commands.add_parser(
            name, help=module.__doc__, description=module.__doc__, allow_abbrev=False
        )
        module.add_flags(command)
        command.add_argument("--verbose", action="store_true", help="show Spark's own log")
        command.set_defaults(prepare_action=module.prepare_action)
    return parser
