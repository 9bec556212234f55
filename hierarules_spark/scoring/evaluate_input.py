"""Reading the transactions of `evaluate` into baskets, by segment and by group."""

import json
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from hierarules_spark.analysis.run import Run
from hierarules_spark.baskets.reading import Baskets, read_baskets
from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.common.formatting import format_count, format_truncated_list
from hierarules_spark.common.progress import logger
from hierarules_spark.config.filters import TransactionFilter
from hierarules_spark.config.settings import Settings
from hierarules_spark.scoring.baskets import resolve_columns
from hierarules_spark.scoring.options import AffinityEvaluateOptions, BasketSettings, EvaluateOptions
from hierarules_spark.scoring.segments import get_run_blank_segment
from hierarules_spark.spark.columns import find_column, get_string_column, has_column
from hierarules_spark.spark.materializer import Materializer
from hierarules_spark.taxonomy.forms import Taxonomy
from hierarules_spark.taxonomy.graph import Graph
from hierarules_spark.taxonomy.names import match_names, merge_spellings

_COMBINED_COLUMN = "hierarules_segment_and_group"


@dataclass(frozen=True)
class GroupedInput:
    """Baskets whose segments are the combinations of a segment of the run and a value of `by`."""

    baskets: Baskets
    segment_ids: np.ndarray  # per combination: an index into the run's segments, or -1
    group_ids: np.ndarray  # per combination: an index into `group_values`
    group_values: list[str | None]  # ascending; None for a blank value, or without `by`


def get_segment_column(run: Run, options: EvaluateOptions) -> str | None:
    """Return the column that `options.segment` names, or None if it is a filter of the run's segments."""
    if len(options.segment) != 1:
        return None
    try:
        run.find_segment(options.segment[0])
    except HierarulesError:
        return options.segment[0]
    return None


def merge_settings(run: Run, options: EvaluateOptions) -> Settings:
    """Return the settings of `run`, with the row filters and the given `BasketSettings` of `options`."""
    names = [*TransactionFilter.get_names(), *options.explicit_names.intersection(BasketSettings.get_names())]
    settings = run.settings.with_values(**{name: getattr(options, name) for name in names})
    uses_strata = isinstance(options, AffinityEvaluateOptions)
    return settings.with_values(
        decimal=options.decimal or run.settings.decimal,
        adjust_for=(settings.adjust_for or ()) if uses_strata else (),
        item_name=None,
        review=True,
    )


def resolve_settings(run: Run, transactions: DataFrame, options: EvaluateOptions) -> Settings:
    """Return `merge_settings` with the columns of `transactions`.

    `segment` is None if it is the `by` column: each finding is then measured in every segment.
    """
    settings, segment = merge_settings(run, options), get_segment_column(run, options)
    if segment and not has_column(transactions, segment):
        run.find_segment(segment)  # raises, listing the segments
    inputs = resolve_columns(transactions, run.settings, options, segment)
    by_field = find_column(transactions, options.by, setting="by") if options.by else None
    for name in sorted({"customer", "adjust_for", "value"} - options.explicit_names):
        columns = settings.adjust_for if name == "adjust_for" else filter(None, [getattr(settings, name)])
        if missing := [column for column in columns if not has_column(transactions, column)]:
            raise HierarulesError(
                f"The run's `{name}` is {format_truncated_list(missing)}, which the transactions lack. "
                f"Name another column, or set `{name}=none`."
            )
    return settings.with_values(
        basket=tuple(field.name for field in inputs.keys),
        item=inputs.item.name,
        segment=inputs.segment.name if inputs.segment is not None and inputs.segment != by_field else None,
    )


def read_grouped_input(
    run: Run,
    transactions: DataFrame,
    graph: Graph,
    settings: Settings,
    by: str | None,
    materializer: Materializer,
) -> GroupedInput:
    """Read `transactions` with the nodes of `graph` and the `settings` of `resolve_settings`."""
    columns = {"segment": settings.segment, "by": by}
    values = [get_string_column(transactions, name, setting=key) for key, name in columns.items() if name]
    if len(values) == 2:
        transactions = transactions.withColumn(_COMBINED_COLUMN, F.to_json(F.array(*values)))
    split_column = _COMBINED_COLUMN if len(values) == 2 else settings.segment or by
    taxonomy = Taxonomy(lambda _: graph)
    split_settings = settings.with_values(segment=split_column)
    baskets = read_baskets(transactions, taxonomy, split_settings, materializer, count_nodes_by_segment=False)
    _log_notes(baskets, by)

    names = [None if name == baskets.blank_segment else name for name in baskets.segments]
    segments, groups = (
        zip(*map(json.loads, baskets.segments), strict=True) if len(values) == 2 else (names, names)
    )
    segment_ids = np.zeros(len(names), np.int32)
    if settings.segment:
        segment_names = pa.array(segments, pa.string()).fill_null(get_run_blank_segment(run.record))
        run_segments = pa.array(list(run.record.segment_baskets))
        segment_ids = match_names(segment_names, run_segments, ignore_case=settings.ignore_case)
        if unknown_names := sorted(set(segment_names.filter(segment_ids < 0).to_pylist())):
            logger.warning(
                f"Skipping the segments that the run lacks: {format_truncated_list(unknown_names)}."
            )
    group_values, group_ids = merge_spellings(
        [(by and group) or "" for group in groups], ignore_case=settings.ignore_case
    )
    order = _sort_values(group_values)
    group_ids = np.argsort(order)[group_ids].astype(np.int32)
    return GroupedInput(baskets, segment_ids, group_ids, [group_values[index] or None for index in order])


def _sort_values(values: list[str]) -> np.ndarray:
    """Return the indices that order the sorted strings `values` numerically, if all are numbers or blank."""
    try:
        return np.argsort([float(value or "-inf") for value in values], kind="stable")
    except ValueError:
        return np.arange(len(values))


def _log_notes(baskets: Baskets, by: str | None) -> None:
    if len(codes := baskets.missing_codes):
        logger.warning(
            f"The run lacks {format_count(len(codes), 'item')} of these transactions, such as "
            f"{format_truncated_list(codes[:3].to_pylist())}. To count them in their categories, "
            "give a newer `taxonomy`."
        )
    for note in baskets.notes:
        logger.warning(note.replace("segments", "groups").replace("`segment`", "`by` column") if by else note)
