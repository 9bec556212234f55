"""The input and output of the commands that apply a run: recommend, evaluate and related."""

import argparse
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Self, TypeVar

from pyspark.sql import DataFrame

from hierarules_spark.analysis.spark_run import SparkRun
from hierarules_spark.api.inputs import open_transactions
from hierarules_spark.api.taxonomy_inputs import open_taxonomy
from hierarules_spark.cli.flags import LOCATION_HELP
from hierarules_spark.cli.job import Inputs
from hierarules_spark.scoring.options import InputOptions
from hierarules_spark.spark.columns import get_column, normalize_to_string
from hierarules_spark.storage.location import Location
from hierarules_spark.storage.publishing import publish_table, validate_output

OptionsType = TypeVar("OptionsType", bound=InputOptions)


def open_new_transactions(
    run: SparkRun, inputs: Inputs, options: OptionsType, columns: Mapping[str, str | Sequence[str] | None]
) -> tuple[DataFrame, OptionsType]:
    """Return the transactions, and `options` with their key, item column and taxonomy.

    `columns` maps options such as `segment` to the further columns that they name.
    """
    source_options = inputs.transaction_options
    if source_options.layout == "lines":
        source_options = source_options.with_values(
            basket=source_options.basket or run.settings.basket, item=source_options.item or run.settings.item
        )
    transactions, basket, item = open_transactions(
        run.spark,
        inputs.location,
        source_options,
        {**columns, "date_column": options.date_column},
        options.where,
    )
    taxonomy, _ = open_taxonomy(run.spark, inputs.taxonomy_options, source_options.item)
    return transactions, options.with_values(basket=tuple(basket), item=item, taxonomy=taxonomy)


def add_output_flags(parser: argparse.ArgumentParser, table_name: str, *, is_required: bool) -> None:
    add = parser.add_argument
    add(
        "--output",
        metavar="LOCATION",
        required=is_required,
        help=f"where to write {table_name}: {LOCATION_HELP}",
    )
    add("--output-run", metavar="NAME", help="the rows to write or replace (default: the run's name)")


@dataclass(frozen=True)
class OutputTable:
    """The rows of one output run in the Delta table `name`."""

    location: Location
    name: str
    run_name: str

    @classmethod
    def open(cls, run: SparkRun, location: Location, name: str, run_name: str | None) -> Self:
        """Raise HierarulesError, before any work is done, if the table cannot be written."""
        output = cls(location, name, run_name if run_name is not None else run.name or "default")
        validate_output(run.spark, location, output.run_name, [name])
        return output

    def write(self, rows: DataFrame, input_columns: Collection[str] = ()) -> str:
        """Replace the rows, and return a message that says so.

        `input_columns` are stored as strings, so that sources of different types can share the table.
        """
        columns = [
            normalize_to_string(get_column(field), field.dataType).alias(_sanitize_column_name(field.name))
            if field.name in input_columns
            else get_column(field)
            for field in rows.schema
        ]
        publish_table(rows.sparkSession, self.location, self.name, self.run_name, rows.select(*columns))
        return f"Wrote the run {self.run_name!r} to the Delta table {self.name} in {self.location}."


def _sanitize_column_name(name: str) -> str:
    """Replace the characters that Delta forbids in a column name."""
    return re.sub(r"[ ,;{}()\n\t=]", "_", name)
