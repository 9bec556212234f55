"""The inputs and settings of a mining job, from flags."""

import argparse
from dataclasses import dataclass
from typing import Any, Self

from pyspark.sql import DataFrame, SparkSession

from hierarules_spark.api.inputs import describe_sources, open_transactions
from hierarules_spark.api.taxonomy_inputs import open_taxonomy
from hierarules_spark.cli.config import add_config_flag
from hierarules_spark.cli.flags import LOCATION_HELP, add_option_flags, get_flag_values
from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.config.options import parse_option
from hierarules_spark.config.parsers import parse_string
from hierarules_spark.config.settings import Settings
from hierarules_spark.sources.options import TransactionSourceOptions
from hierarules_spark.sources.taxonomy_options import TaxonomySourceOptions
from hierarules_spark.spark.columns import has_column

_COLUMN_SETTINGS = ("segment", "date_column", "customer", "adjust_for", "value")


@dataclass(frozen=True)
class Inputs:
    """Where the transactions and the taxonomy are, and how to read them."""

    location: str
    transaction_options: TransactionSourceOptions
    taxonomy_options: TaxonomySourceOptions

    @classmethod
    def from_flags(cls, args: argparse.Namespace) -> Self:
        if not args.transactions:
            raise HierarulesError("`transactions` is missing. Name the file or table to read.")
        return cls(
            parse_option("transactions", args.transactions, parse_string),
            TransactionSourceOptions.parse(get_flag_values(args, TransactionSourceOptions)),
            TaxonomySourceOptions.parse(get_flag_values(args, TaxonomySourceOptions)),
        )

    def describe_sources(self) -> dict[str, str]:
        return describe_sources(self.location, self.transaction_options, self.taxonomy_options)


def add_input_flags(parser: argparse.ArgumentParser) -> None:
    source_help = "a file, directory, glob, URI or table:catalog.schema.name"
    parser.add_argument("--transactions", metavar="SOURCE", help=source_help)
    add_option_flags(parser, TransactionSourceOptions, "transactions")
    add_option_flags(parser, TaxonomySourceOptions, "taxonomy")


def add_job_flags(parser: argparse.ArgumentParser) -> None:
    add_config_flag(parser)
    parser.add_argument("--output", metavar="LOCATION", help=f"where to write the tables: {LOCATION_HELP}")
    parser.add_argument("--run", metavar="NAME", help="the run to write or replace (default: default)")
    add_input_flags(parser)
    title = "settings (support defaults to 1%% and 5 baskets)"
    add_option_flags(parser, Settings, title, skip=TransactionSourceOptions.get_names())


def parse_job(args: argparse.Namespace) -> tuple[Inputs, Settings]:
    """Validate the flags before Spark starts. The layout may supply `item` later."""
    return Inputs.from_flags(args), Settings.parse({"item": "items"} | get_flag_values(args, Settings))


def open_job(spark: SparkSession, inputs: Inputs, settings: Settings) -> tuple[DataFrame, dict[str, Any]]:
    """Return the transactions and the keywords for `mine` or `estimate`."""
    options = inputs.transaction_options
    other_columns = {name: getattr(settings, name) for name in _COLUMN_SETTINGS}
    transactions, basket, item = open_transactions(
        spark, inputs.location, options, other_columns, settings.where
    )
    taxonomy, has_names = open_taxonomy(spark, inputs.taxonomy_options, options.item, settings.item_name)
    keywords = {name: getattr(settings, name) for name in settings.explicit_names}
    if has_names and not has_column(transactions, settings.item_name):
        del keywords["item_name"]
    return transactions, keywords | {"basket": basket, "item": item, "taxonomy": taxonomy}
