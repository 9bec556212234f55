"""The rules or affinities that `evaluate` selects, and the columns of its result."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from hierarules_spark.affinities.schema import COMPLEMENT
from hierarules_spark.analysis.affinity_query import build_affinity_sql
from hierarules_spark.analysis.query import Query, build_rule_sql
from hierarules_spark.analysis.spark_run import SparkRun
from hierarules_spark.arrays.ragged import RaggedArray
from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.config.settings import Settings
from hierarules_spark.scoring.evaluate_input import get_segment_column
from hierarules_spark.scoring.lists import encode_lists, find_indices
from hierarules_spark.scoring.options import AffinityEvaluateOptions, EvaluateOptions, validate_has_affinities
from hierarules_spark.spark.columns import find_column
from hierarules_spark.spark.frames import from_arrow, replace_columns, to_arrow

_RULE_LABELS = ("rule_id", "rule", "antecedent", "consequent")
_AFFINITY_LABELS = ("affinity_id", "kind", "item_a", "item_b")


@dataclass(frozen=True)
class Findings:
    """The selected rules or affinities, in the order of the query."""

    labels: pa.Table  # `segment`, and `_RULE_LABELS` or `_AFFINITY_LABELS`
    sides: RaggedArray  # node ids; rows `2 * i` and `2 * i + 1` are the two sides of finding `i`
    segment_ids: np.ndarray  # as in `GroupedInput`
    is_positive: np.ndarray  # false for a substitute


def collect_findings(run: SparkRun, options: EvaluateOptions, *, by_segment: bool) -> Findings:
    """Return the rows that the filters of `options` select. Unless `by_segment`, all get segment id 0."""
    query = options.with_values(segment=()) if get_segment_column(run, options) else options
    if isinstance(query, AffinityEvaluateOptions):
        validate_has_affinities(run)
        rows = run.to_frame(build_affinity_sql(run, query)).select("segment", *_AFFINITY_LABELS)
        row_count = run.record.affinity_rows or 0
    else:
        assert isinstance(query, Query)
        rows = run.to_frame(build_rule_sql(run, query)).select("segment", *_RULE_LABELS)
        row_count = run.record.rule_rows
    if row_count > options.max_rules and (row_count := rows.count()) > options.max_rules:
        raise HierarulesError(
            f"The filters select {row_count:,} rows, which exceeds `max_rules={options.max_rules}`. "
            "Raise `max_rules` (every task gets a copy of the rows), or select fewer with `limit`."
        )

    labels = to_arrow(rows)
    order = np.arange(2 * len(labels)).reshape(2, -1).T.ravel()  # interleaves the two sides
    first, second = labels.columns[-2:]
    sides = pa.chunked_array(first.chunks + second.cast(first.type).chunks, first.type).take(order)
    if isinstance(query, AffinityEvaluateOptions):
        node_ids = RaggedArray(np.arange(len(sides) + 1), find_indices(sides, run.nodes["item"]))
        is_positive = np.array(pc.equal(labels["kind"], COMPLEMENT))
    else:
        node_ids, is_positive = encode_lists(sides, run.nodes["item"]), np.ones(len(labels), bool)
    segment_ids = find_indices(labels["segment"], pa.array(list(run.record.segment_baskets)))
    return Findings(labels, node_ids, segment_ids * by_segment, is_positive)


class ResultColumns:
    """The columns of the result. The constructor rejects a `by` column with the name of another."""

    def __init__(
        self, run: SparkRun, transactions: DataFrame, options: EvaluateOptions, settings: Settings
    ) -> None:
        self._by = find_column(transactions, options.by, setting="by") if options.by else None
        self.optional_names = (
            *["z_score"] * bool(options.by),
            *["customer_count"] * bool(settings.customer),
            *["antecedent_value", "consequent_value"] * bool(settings.value),
        )
        is_affinity = isinstance(options, AffinityEvaluateOptions)
        by_name = self._by.name.lower() if self._by else None
        self._labels = {name: F.col(name) for name in (_AFFINITY_LABELS if is_affinity else _RULE_LABELS)}
        if run.settings.segment:
            self._labels = {
                "mined_segment" if by_name == "segment" else "segment": F.col("segment")
            } | self._labels
        self._measures = _build_measures(is_affinity) | {name: F.col(name) for name in self.optional_names}
        if by_name in self._labels | self._measures:
            raise HierarulesError(
                f"The `by` column {options.by!r} conflicts with a column of the result. Rename it."
            )

    def build_result(self, rows: DataFrame, findings: Findings, group_values: list[str | None]) -> DataFrame:
        """Join the labels to the output of `GroupReader.build_rows`, which keeps its order."""
        rows, by_columns = _join_by_index(rows, findings.labels, "finding"), {}
        if self._by is not None:
            values = pa.table({"group_value": pa.array(group_values, pa.string())})
            by_columns[self._by.name] = F.col("group_value")
            rows = _join_by_index(
                rows, values, "group", group_value=F.col("group_value").cast(self._by.dataType)
            )
        columns = self._labels | by_columns | self._measures
        return rows.select(*(column.alias(name) for name, column in columns.items()))


def _build_measures(is_affinity: bool) -> dict[str, Column]:
    count, antecedent_count, consequent_count, basket_count = (
        F.col(name) for name in ("count", "antecedent_count", "consequent_count", "basket_count")
    )
    return {
        "basket_count": basket_count,
        "count": count,
        "count_a" if is_affinity else "antecedent_count": antecedent_count,
        "count_b" if is_affinity else "consequent_count": consequent_count,
        "support": F.try_divide(count, basket_count),
        "confidence": F.try_divide(count, antecedent_count),
        "lift": F.try_divide(
            count.cast("double") * basket_count, antecedent_count.cast("double") * consequent_count
        ),
        "expected_count": F.col("expected_count"),
        "stratified_lift" if is_affinity else "adjusted_lift": F.try_divide(count, F.col("expected_count")),
        "p_value": F.col("p_value"),
        "is_confirmed": F.col("is_confirmed"),
    }


def _join_by_index(rows: DataFrame, table: pa.Table, index_column: str, **replaced: Column) -> DataFrame:
    """Append to each of `rows` the row of `table` at its `index_column`, with the `replaced` columns."""
    table = table.append_column(index_column, pa.array(np.arange(len(table), dtype=np.int32)))
    return rows.join(
        F.broadcast(replace_columns(from_arrow(rows.sparkSession, table), replaced)), index_column, "left"
    )
