"""Driver code for the second pass over the transactions, which shuffles them by basket and encodes them."""

import math
import uuid
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from hierarules_spark.arrays.ragged import RaggedArray
from hierarules_spark.baskets.attributes import Attributes
from hierarules_spark.baskets.chunks import CHUNK_SCHEMA
from hierarules_spark.baskets.transactions import get_key_columns
from hierarules_spark.config.settings import Settings
from hierarules_spark.spark.frames import from_arrow
from hierarules_spark.spark.workers import freeze_heap
from hierarules_spark.taxonomy.graph import Graph

_MAX_ROWS_PER_PARTITION = 4_000_000


def choose_partition_count(row_count: int, task_slot_count: int) -> int:
    """Return the lowest multiple of `task_slot_count` that satisfies `_MAX_ROWS_PER_PARTITION` on average."""
    return task_slot_count * math.ceil(max(row_count, 1) / _MAX_ROWS_PER_PARTITION / task_slot_count)


def encode_transactions(
    transactions: DataFrame,
    attributes: Attributes,
    item_values: pa.Array,
    node_ids: np.ndarray,
    graph: Graph,
    segment_table: pa.Table,
    partition_count: int,
    settings: Settings,
) -> DataFrame:
    """Join each row to its node and segment ids, shuffle by basket, and encode the rows as chunks."""
    set_ids, ancestor_sets = _deduplicate_ancestor_sets(graph, node_ids)
    item_table = pa.table(
        {
            "item": item_values,
            "node": node_ids.astype(np.int32),
            "ancestor_set_id": set_ids.astype(np.int32),
        }
    )
    rows = _join_broadcast(transactions.where("has_key"), item_table, "item")
    key_columns = get_key_columns(transactions)
    basket_columns, segment_column = key_columns, None
    if settings.segment:
        segment_column = "segment_id"
        rows = _join_broadcast(rows, segment_table, "segment")
        basket_columns = [*key_columns, segment_column]
    node_count, min_size, max_size = len(graph.key), settings.min_basket_size, settings.max_basket_size
    attribute_descriptions = attributes.descriptions

    # Equal plans share a cache entry even if their input files have changed. `_nonce` makes the plan unique.
    def encode_partition(
        batches: Iterator[pa.RecordBatch], _nonce: str = uuid.uuid4().hex
    ) -> Iterator[pa.RecordBatch]:
        from hierarules_spark.baskets.encoding import encode_baskets  # only workers import Numba

        yield from encode_baskets(
            batches,
            key_columns=key_columns,
            segment_column=segment_column,
            ancestor_sets=ancestor_sets,
            node_count=node_count,
            min_size=min_size,
            max_size=max_size,
            attribute_descriptions=attribute_descriptions,
        )
        freeze_heap()

    return (
        rows.select(*basket_columns, "node", "ancestor_set_id", *attributes.columns)
        .repartition(partition_count, *key_columns)
        .sortWithinPartitions(*basket_columns)
        .mapInArrow(encode_partition, from_arrow_schema(CHUNK_SCHEMA))
    )


def _join_broadcast(rows: DataFrame, table: pa.Table, join_column: str) -> DataFrame:
    return rows.join(F.broadcast(from_arrow(rows.sparkSession, table)), join_column, "inner")


def _deduplicate_ancestor_sets(graph: Graph, node_ids: np.ndarray) -> tuple[np.ndarray, RaggedArray]:
    """Return the index of each node's set of ancestors, and those sets.

    Roots share one set, as do nodes with the same single parent. A node with several parents has its own.
    """
    parents = graph.parents[node_ids]
    parent_counts = np.diff(parents.indptr)
    has_one_parent = parent_counts == 1
    set_keys = np.where(parent_counts > 1, -2 - node_ids, -1)  # negative, so distinct from parent ids
    set_keys[has_one_parent] = parents.indices[parents.indptr[:-1][has_one_parent]]
    _, first_indices, set_ids = np.unique(set_keys, return_index=True, return_inverse=True)
    ancestors = graph.ancestors[node_ids[first_indices]]
    return set_ids, RaggedArray.from_arrays(ancestors.indptr, ancestors.indices)
