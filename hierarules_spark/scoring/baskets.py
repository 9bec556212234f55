"""Grouping the transactions to score into a row per basket."""

from dataclasses import dataclass

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from hierarules_spark.analysis.run import Run
from hierarules_spark.baskets.filters import apply_transaction_filter
from hierarules_spark.baskets.input_columns import InputColumns
from hierarules_spark.baskets.transactions import has_key
from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.config.settings import Settings
from hierarules_spark.scoring.options import InputOptions, RecommendOptions
from hierarules_spark.scoring.rule_index import RECOMMENDATION_SCHEMA
from hierarules_spark.scoring.segments import get_run_blank_segment, normalize_segments
from hierarules_spark.spark.columns import find_column, get_column


@dataclass(frozen=True)
class GroupedBaskets:
    """A row per basket, with its `segment`, its item `codes` and the columns that identify it in the output.

    The identifying columns have internal names, since the user's may collide or contain any character.
    """

    frame: DataFrame
    output_names: dict[str, str]  # internal name -> name in the output


def group_baskets(run: Run, transactions: DataFrame, options: RecommendOptions) -> GroupedBaskets:
    """Filter and group `transactions`. Rows with a blank item or key part are skipped, as in mining."""
    transactions = apply_transaction_filter(transactions, options)
    inputs = resolve_columns(transactions, run.settings, options, options.segment)
    output_columns = _build_output_columns(inputs)
    output_names = {f"output_{index}": name for index, name in enumerate(output_columns)}
    keys = inputs.normalize_keys(ignore_case=run.settings.ignore_case)
    rows = transactions.select(
        *(output_columns[name].alias(internal_name) for internal_name, name in output_names.items()),
        *(key.alias(name) for name, key in keys.items()),
        inputs.normalize_segment(blank_name=get_run_blank_segment(run.record)).alias("segment"),
        _normalize_items(inputs).alias("codes"),
    )
    if inputs.segment is not None:
        rows = normalize_segments(run, rows)
        if "segment" not in map(str.lower, output_columns):
            rows, output_names["output_segment"] = (
                rows.withColumn("output_segment", F.col("segment")),
                "segment",
            )
    if not keys:
        return GroupedBaskets(rows.where(F.size("codes") > 0), output_names)
    if inputs.has_item_array:
        rows = rows.withColumn("codes", F.explode("codes"))
    rows = rows.where(has_key(rows) & F.col("codes").isNotNull())
    baskets = rows.groupBy(*keys, "segment").agg(
        *(F.min(name).alias(name) for name in output_names), F.collect_list("codes").alias("codes")
    )
    return GroupedBaskets(baskets.drop(*keys), output_names)


def resolve_columns(
    transactions: DataFrame, settings: Settings, options: InputOptions, segment: str | None
) -> InputColumns:
    """Look up `segment` and the columns that `options` names, defaulting to those in the run's `settings`."""
    if segment and not settings.segment:
        raise HierarulesError(f"`segment` is {segment!r}, but this run has no segments. Omit it.")
    item, basket = options.item or settings.item, options.basket
    if basket is None:
        has_item_array = isinstance(find_column(transactions, item, setting="item").dataType, T.ArrayType)
        has_run_key = set(settings.basket) <= set(transactions.columns)
        basket = () if has_item_array and not has_run_key else settings.basket
    return InputColumns.resolve(transactions, basket=basket, item=item, segment=segment or settings.segment)


def _build_output_columns(inputs: InputColumns) -> dict[str, Column]:
    """Return the columns that identify a basket within its segment in the output, by name."""
    if inputs.keys:
        columns = {field.name: get_column(field) for field in inputs.keys}
    else:
        columns = {"basket": F.monotonically_increasing_id(), "items": get_column(inputs.item)}
    field = inputs.segment
    needs_segment = field is not None and not (field in inputs.keys and field.name.lower() == "segment")
    for name in columns:
        if name.lower() in [*RECOMMENDATION_SCHEMA.names, *["segment"] * needs_segment]:
            raise HierarulesError(
                f"The `basket` column {name!r} conflicts with a column of the recommendations. Rename it."
            )
    return columns


def _normalize_items(inputs: InputColumns) -> Column:
    """Return a row's item code or, for an item array, the array of its non-blank codes."""
    items = get_column(inputs.item)
    if inputs.has_item_array:
        return F.array_compact(F.transform(items, inputs.normalize_item))
    return inputs.normalize_item(items)
