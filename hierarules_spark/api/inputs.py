"""Opening transactions from files or tables."""

import json
import os
from collections.abc import Mapping, Sequence

from pyspark.sql import DataFrame, SparkSession

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.common.redaction import redact, redact_options
from hierarules_spark.config.filters import StringOption, TransactionFilter
from hierarules_spark.config.options import Options, accept_options
from hierarules_spark.sources.layouts import Transactions, read_transactions
from hierarules_spark.sources.metadata import add_metadata
from hierarules_spark.sources.options import TransactionSourceOptions
from hierarules_spark.spark.codes import DECIMAL_MARK_METADATA
from hierarules_spark.spark.columns import find_column

_COLUMN_OPTIONS = {"basket", "item", "levels", "taxonomy_item"}


class ReadOptions(TransactionSourceOptions):
    """The keywords of `read_source`."""

    decimal: StringOption = TransactionFilter.get_options()["decimal"].with_default(None)


@accept_options(ReadOptions)
def read_source(spark: SparkSession, source: str | os.PathLike[str], options: ReadOptions) -> DataFrame:
    """Read a file, directory, glob, URI or `table:catalog.schema.name` as the `hierarules` command does.

    With the layouts `baskets` and `flags`, each row's items are an array, in the column `item` if that is set
    and otherwise in `items`. Rows are read lazily, so a malformed one raises when the frame is used.
    """
    if not isinstance(source, str | os.PathLike):
        raise HierarulesError(f"source must be a path, a URI or 'table:NAME'; got a {type(source).__name__}.")
    frame, _, item = read_transactions(spark, os.fspath(source), options, None, None)
    if options.layout != "lines":
        name = find_column(frame, options.item, setting="item").name if options.item else "items"
        frame = frame if name == item else frame.drop(name).withColumnRenamed(item, name)
    return add_metadata(frame, {DECIMAL_MARK_METADATA: options.decimal}) if options.decimal else frame


def open_transactions(
    spark: SparkSession,
    location: str,
    options: TransactionSourceOptions,
    other_columns: Mapping[str, str | Sequence[str] | None] | None = None,
    where: str | None = None,
) -> Transactions:
    """Read the transactions at `location`, to be filtered by `where`.

    `other_columns` maps options such as `segment` to the columns that they name, which are not items.
    """
    names_by_option = {
        option_name: [names] if isinstance(names, str) else names
        for option_name, names in (other_columns or {}).items()
        if names
    }
    return read_transactions(spark, location, options, names_by_option, where)


def describe_sources(location: str, *option_groups: Options) -> dict[str, str]:
    """Return what was read and with which options, without credentials."""
    description = {"transactions": redact(location)}
    for options in option_groups:
        for name in sorted(options.explicit_names - _COLUMN_OPTIONS):
            value = getattr(options, name)
            if isinstance(value, dict):
                description[name] = json.dumps(redact_options(value))
            else:
                description[name] = ", ".join(map(redact, value)) if isinstance(value, tuple) else str(value)
    return description
