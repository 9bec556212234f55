"""Opening a taxonomy from files or tables."""

from collections.abc import Sequence

from pyspark.sql import DataFrame, SparkSession

from hierarules_spark.common.redaction import redact
from hierarules_spark.sources.delimited import DelimitedText
from hierarules_spark.sources.source import open_source
from hierarules_spark.sources.taxonomy_options import TaxonomySourceOptions
from hierarules_spark.spark.columns import find_column_index, has_column
from hierarules_spark.spark.errors import translate_errors
from hierarules_spark.taxonomy.forms import Taxonomy
from hierarules_spark.taxonomy.headers import validate_headers
from hierarules_spark.taxonomy.star import list_column_names
from hierarules_spark.taxonomy.tables import InputTable


def open_taxonomy(
    spark: SparkSession, options: TaxonomySourceOptions, item: str | None, item_name: str | None = None
) -> tuple[Taxonomy | None, bool]:
    """Return the taxonomy, if `options` names one, and whether it has the column `item_name`."""
    if not options.levels:
        return _open_edge_tables(spark, options) if options.taxonomy else None, False
    item = options.taxonomy_item or item
    columns = [*filter(None, [item]), *options.levels]
    tables = [_open_table(spark, location, options, columns)[0] for location in options.taxonomy]
    inputs = list(map(InputTable, tables))
    item = item or inputs[0].names[inputs[0].data_indices[0]]
    find_column_index(list_column_names(inputs), item, setting="taxonomy_item")
    name = item_name if any(has_column(table, item_name) for table in tables) else None
    taxonomy = Taxonomy.from_levels(
        *tables, item=item, levels=options.levels, name=name, check_level_order=options.check_level_order
    )
    return taxonomy, name is not None


def _open_edge_tables(spark: SparkSession, options: TaxonomySourceOptions) -> Taxonomy:
    tables, headers = [], {}
    for location in options.taxonomy:
        table, is_delimited = _open_table(spark, location, options, options.taxonomy_columns)
        tables.append(table)
        if is_delimited and options.taxonomy_header is None and not options.taxonomy_columns:
            headers[redact(location)] = table.columns[-2:]  # after the row index, if there is one
    return validate_headers(Taxonomy.from_edges(*tables, taxonomy_columns=options.taxonomy_columns), headers)


def _open_table(
    spark: SparkSession, location: str, options: TaxonomySourceOptions, columns: Sequence[str]
) -> tuple[DataFrame, bool]:
    """Return the table at `location`, and whether it is delimited text. `columns` identify its header."""
    source = options.build_source(location, columns)
    with translate_errors(f"read {location}"):
        opened = open_source(spark, source)
        if isinstance(opened, DelimitedText):
            return opened.read_table(header=source.header), True
        return opened, False
