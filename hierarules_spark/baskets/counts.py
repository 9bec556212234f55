"""Node and basket counts, aggregated from the statistics of the chunks."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from hierarules_spark.baskets.chunks import StatisticKind
from hierarules_spark.config.settings import Settings
from hierarules_spark.spark.frames import to_arrow


@dataclass(frozen=True)
class Counts:
    """The driver's summary of the baskets. Its size depends on the nodes and segments, not on the rows."""

    segment: np.ndarray  # with `node`: the sorted (segment, node) pairs that may be frequent
    node: np.ndarray
    by_band: np.ndarray  # [pair, band]
    baskets_by_band: np.ndarray  # [segment, band]
    overall: np.ndarray  # [node], over all segments
    baskets_by_size: np.ndarray  # [size], over all segments
    dropped_basket_count: int  # by `min_basket_size` or `max_basket_size`
    row_count: int  # the number of encoded rows
    checksum: int
    spanning_basket_counts: dict[int, int]  # attribute index -> baskets in which it has several values
    split_key_count: int  # basket keys that occur in several segments
    days: np.ndarray  # the distinct days of the input's date column, as sorted datetime64

    @cached_property
    def basket_counts(self) -> np.ndarray:
        """The number of baskets in each segment."""
        return self.baskets_by_band.sum(axis=1)


class _Statistics(NamedTuple):
    """The records of one `StatisticKind`, as int64 columns."""

    segment: np.ndarray
    key: np.ndarray
    band: np.ndarray
    value: np.ndarray


def count_nodes(
    chunks: DataFrame, node_count: int, segment_count: int, settings: Settings, *, by_segment: bool
) -> Counts:
    """Aggregate the `statistics` column of `chunks` in one Spark query.

    Unless `by_segment`, the node counts are totals over all segments, and are listed under segment 0.
    """
    statistics = chunks.select(F.inline("statistics"))
    if by_segment:
        table = to_arrow(_sum_segmented_statistics(statistics, settings))
    else:
        segment = F.when(_has_kind(StatisticKind.NODE_COUNT), 0).otherwise(F.col("segment"))
        table = to_arrow(_sum_statistics(statistics.withColumn("segment", segment)))
    nodes = _select_statistics(table, StatisticKind.NODE_COUNT)
    overall = _select_statistics(table, StatisticKind.OVERALL_NODE_COUNT) if by_segment else nodes
    baskets = _select_statistics(table, StatisticKind.BASKET_COUNT)
    spanning = _select_statistics(table, StatisticKind.SPANNING_BASKET_COUNT)

    band_count = baskets.band.max(initial=0) + 1
    pairs, pair_indices = np.unique(nodes.segment << 32 | nodes.key, return_inverse=True)
    return Counts(
        segment=pairs >> 32,
        node=pairs & 0xFFFFFFFF,
        by_band=_scatter_add(nodes.value, (pair_indices, nodes.band), (len(pairs), band_count)),
        baskets_by_band=_scatter_add(
            baskets.value, (baskets.segment, baskets.band), (segment_count, band_count)
        ),
        overall=_scatter_add(overall.value, (overall.key,), (node_count,)),
        baskets_by_size=_scatter_add(baskets.value, (baskets.key,), (baskets.key.max(initial=0) + 1,)),
        dropped_basket_count=_get_total(table, StatisticKind.DROPPED_BASKET_COUNT),
        row_count=_get_total(table, StatisticKind.ROW_COUNT),
        checksum=_get_total(table, StatisticKind.CHECKSUM),
        spanning_basket_counts=dict(zip(spanning.key.tolist(), spanning.value.tolist(), strict=True)),
        split_key_count=_get_total(table, StatisticKind.SPLIT_KEY_COUNT),
        days=np.sort(_select_statistics(table, StatisticKind.DAY_ROW_COUNT).key).astype("datetime64[D]"),
    )


def _sum_statistics(statistics: DataFrame) -> DataFrame:
    return statistics.groupBy("kind", "segment", "key", "band").agg(F.sum("value").alias("value"))


def _sum_segmented_statistics(statistics: DataFrame, settings: Settings) -> DataFrame:
    """Sum `statistics`, add OVERALL_NODE_COUNT, and omit NODE_COUNT for a segment's infrequent nodes.

    The filter bounds the size of the result. It rounds the threshold down; `rank_nodes` applies it exactly.
    """
    is_node_count = _has_kind(StatisticKind.NODE_COUNT)
    total = F.sum("value").over(Window.partitionBy("segment", "kind", "key"))
    basket_count = F.sum(F.when(_has_kind(StatisticKind.BASKET_COUNT), F.col("value"))).over(
        Window.partitionBy("segment")
    )
    min_count = F.greatest(
        F.lit(settings.min_count or (settings.affinity_min_count if settings.top_k else 1)),
        F.floor(basket_count * float(settings.min_support or 0)),
    )
    by_segment = (
        _sum_statistics(statistics.repartition("segment"))  # one shuffle for the aggregation and the windows
        .withColumn("may_be_frequent", total >= min_count)
        .where(~is_node_count | F.col("may_be_frequent"))
        .drop("may_be_frequent")
    )
    overall = statistics.where(is_node_count).withColumns(
        {"kind": F.lit(StatisticKind.OVERALL_NODE_COUNT.value), "segment": F.lit(0), "band": F.lit(0)}
    )
    return by_segment.unionByName(_sum_statistics(overall))


def _has_kind(kind: StatisticKind) -> Column:
    return F.col("kind") == kind.value


def _select_statistics(table: pa.Table, kind: StatisticKind) -> _Statistics:
    has_kind = table["kind"].to_numpy() == kind
    return _Statistics(*(table[name].to_numpy()[has_kind].astype(np.int64) for name in _Statistics._fields))


def _get_total(table: pa.Table, kind: StatisticKind) -> int:
    return int(_select_statistics(table, kind).value.sum())


def _scatter_add(values: np.ndarray, indices: tuple[np.ndarray, ...], shape: tuple[int, ...]) -> np.ndarray:
    """Return an array of `shape` with the sum of the `values` at each index."""
    sums = np.bincount(np.ravel_multi_index(indices, shape), weights=values, minlength=np.prod(shape))
    return sums.astype(np.int64).reshape(shape)  # float64 represents counts exactly up to 2^53
