"""Write a run for Excel and Power BI, or in the shape of the tables of SAS's PROC MBANALYSIS."""

import argparse
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from hierarules_spark.analysis import export_workbook
from hierarules_spark.analysis.export_flat import build_flat_queries, build_node_table
from hierarules_spark.analysis.query import Query, build_rule_sql
from hierarules_spark.analysis.run import Run
from hierarules_spark.analysis.sas import SasTables, build_sas_queries
from hierarules_spark.cli.commands import ReadAction
from hierarules_spark.cli.flags import (
    FILTERS_TITLE,
    add_engine_flag,
    add_option_flags,
    add_run_flags,
    get_flag_values,
    open_named_run,
)
from hierarules_spark.cli.printing import print_line, write_csv
from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.common.formatting import format_count
from hierarules_spark.common.progress import logger
from hierarules_spark.storage.engine import Engine

_FLAT_TABLE_NAMES = ("affinities", "rules")


def add_flags(parser: argparse.ArgumentParser) -> None:
    add_run_flags(parser)
    add_engine_flag(parser)
    shapes = parser.add_mutually_exclusive_group(required=True)
    shapes.add_argument(
        "--flat", action="store_true", help="affinities and rules, with columns for each item"
    )
    shapes.add_argument("--sas", action="store_true", help="outfreq.csv, out.csv and outrule.csv")
    output_help = "a local directory for CSV files, created if absent; or, with --flat, FILE.xlsx"
    parser.add_argument("--output", metavar="PATH", required=True, help=output_help)
    parser.add_argument("--overwrite", action="store_true", help="replace files of those names")
    add_option_flags(parser, Query, f"with --flat: {FILTERS_TITLE}")


def prepare_action(args: argparse.Namespace) -> ReadAction:
    query = Query.parse(get_flag_values(args, Query))
    if args.sas and query.explicit_names:
        raise HierarulesError(
            f"`{min(query.explicit_names)}` applies only to `flat`; `sas` exports every row."
        )
    output = _parse_output(args.output, is_flat=args.flat)
    is_workbook = output.suffix.lower() == ".xlsx"
    table_names = _FLAT_TABLE_NAMES if args.flat else SasTables._fields
    paths = {name: output if is_workbook else output / f"{name}.csv" for name in table_names}
    _validate_paths(paths, args.overwrite)

    def run_action(engine: Engine) -> None:
        run = open_named_run(engine, args)
        if is_workbook:
            _validate_row_counts(run, query)
        tables = _stream_tables(run, query, is_flat=args.flat)
        with _write_atomically(paths, args.overwrite) as directory:
            if is_workbook:
                row_counts = export_workbook.write_workbook(directory / output.name, tables)
            else:
                encoding = "utf-8-sig" if args.flat else "utf-8"  # Excel needs the byte-order mark
                row_counts = {
                    name: _write_csv_file(directory / paths[name].name, rows, encoding)
                    for name, rows in tables
                }
        for name, row_count in row_counts.items():
            sheet = f"the sheet {name} of " if is_workbook else ""
            print_line(f"Wrote {format_count(row_count, 'row')} to {sheet}{paths[name]}")

    return run_action


def _parse_output(raw_value: str, *, is_flat: bool) -> Path:
    suffixes = (".csv", ".xls") if is_flat else (".csv", ".xls", ".xlsx")
    is_remote = "://" in raw_value or raw_value.startswith(("table:", "dbfs:", "file:"))
    if is_remote or not raw_value.strip() or raw_value.lower().endswith(suffixes):
        raise HierarulesError(
            f"`output` cannot be {raw_value!r}. Name a local directory for the CSV files"
            + (", or a file that ends in .xlsx." if is_flat else ".")
        )
    return Path(raw_value).expanduser()


def _validate_paths(paths: Mapping[str, Path], overwrite: bool) -> None:
    for path in paths.values():
        if path.parent.is_file():
            raise HierarulesError(f"{path.parent} is a file. Name a directory in `output`.")
        if path.exists() and not overwrite:
            raise HierarulesError(f"{path} exists. Choose another `output`, or add `overwrite`.")


def _validate_row_counts(run: Run, query: Query) -> None:
    (row,) = run.fetch_records(
        f"SELECT count(*) AS row_count FROM ({build_rule_sql(run, query)}) AS selected"
    )
    for noun, row_count in {"rules": row["row_count"], "affinities": run.record.affinity_rows or 0}.items():
        if row_count > export_workbook.MAX_ROW_COUNT:
            raise HierarulesError(
                f"There are {row_count:,} {noun}, and a sheet has at most "
                f"{export_workbook.MAX_ROW_COUNT:,} rows. Select fewer, as with `verdict=interesting` or "
                "`limit`, or name a directory in `output` for CSV."
            )


def _stream_tables(run: Run, query: Query, *, is_flat: bool) -> Iterator[tuple[str, pa.RecordBatchReader]]:
    queries = build_flat_queries(run, query) if is_flat else build_sas_queries(run)
    lookup_tables = {"nodes": build_node_table(run)} if is_flat else {}
    for name, sql in queries.items():
        logger.info(f"Writing {name}")
        yield name, run.stream(sql, **lookup_tables)


def _write_csv_file(path: Path, rows: pa.RecordBatchReader, encoding: str) -> int:
    with path.open("w", encoding=encoding, newline="") as file:
        return write_csv(rows, file)


@contextmanager
def _write_atomically(paths: Mapping[str, Path], overwrite: bool) -> Iterator[Path]:
    """Yield a temporary directory, whose files move to `paths` only if the block succeeds."""
    (directory,) = {path.parent for path in paths.values()}
    try:
        directory.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".hierarules-", dir=directory) as temporary_directory:
            yield Path(temporary_directory)
            _validate_paths(paths, overwrite)
            for path in set(paths.values()):
                Path(temporary_directory, path.name).replace(path)
    except OSError as error:
        raise HierarulesError(
            f"Cannot write to {directory}: {error.strerror}. Choose another `output`."
        ) from None
