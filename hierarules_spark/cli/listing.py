"""The default row limit of the commands that list rules or affinities."""

import argparse

from hierarules_spark.analysis.run import Run
from hierarules_spark.cli.printing import print_note

_DEFAULT_TABLE_LIMIT = 50


def get_default_limit(args: argparse.Namespace) -> int | None:
    """Return the limit that applies because the output is a table and `limit` is unset, or else None."""
    return _DEFAULT_TABLE_LIMIT if args.format == "table" and args.limit is None else None


def print_omitted_count(run: Run, filter_sql: str, printed_count: int, plural_noun: str) -> None:
    """Print a note if `filter_sql` selects more rows than `printed_count`."""
    (row,) = run.fetch_records(f"SELECT count(*) AS row_count FROM ({filter_sql}) AS selected")
    if row["row_count"] > printed_count:
        print_note(
            f"The first {printed_count} of {row['row_count']:,} {plural_noun}. "
            "For more, use --limit or --format csv."
        )
