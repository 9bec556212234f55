"""Worker code that encodes transaction rows, sorted by basket key, as chunks with their statistics."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa

from hierarules_spark.arrays.hashing import mix_hash
from hierarules_spark.arrays.jit import compile_kernel
from hierarules_spark.arrays.ragged import RaggedArray
from hierarules_spark.baskets.attribute_encoding import (
    BasketAttributes,
    encode_attributes,
    scale_values,
    sum_node_values,
)
from hierarules_spark.baskets.chunk_statistics import compute_statistics
from hierarules_spark.baskets.chunks import Chunk
from hierarules_spark.baskets.key_runs import find_key_offsets, split_at_key_boundaries

CHUNK_ROW_COUNT = 500_000
_NO_SIZE_LIMIT = 1 << 31
_CHECKSUM_BITS = 24  # per basket, so that the sum over 2^39 baskets fits in an int64


def encode_baskets(
    batches: Iterator[pa.RecordBatch],
    *,
    key_columns: Sequence[str],
    segment_column: str | None,
    ancestor_sets: RaggedArray,
    node_count: int,
    min_size: int,
    max_size: int | None,
    attribute_descriptions: Mapping[str, str] | None = None,
) -> Iterator[pa.RecordBatch]:
    """Yield a row of `CHUNK_SCHEMA` for about every `CHUNK_ROW_COUNT` rows of `batches`.

    A basket is a run of rows with equal `key_columns` and `segment_column`. Without `segment_column`, every
    basket is in segment 0. Each row has a `node` id below `node_count`, an `ancestor_set_id` into
    `ancestor_sets`, and the columns of `Attributes`. Baskets with fewer than `min_size` or more than
    `max_size` distinct items are dropped.
    """
    for rows, key_offsets in split_at_key_boundaries(batches, key_columns, CHUNK_ROW_COUNT):
        offsets, segments = key_offsets, np.zeros(len(key_offsets) - 1, np.int32)
        if segment_column:
            offsets = np.union1d(key_offsets, find_key_offsets(rows, [segment_column]))
            segments = rows[segment_column].to_numpy()[offsets[:-1]]
        attributes = encode_attributes(rows, offsets, key_columns, attribute_descriptions or {})
        size_range = (min_size, max_size or _NO_SIZE_LIMIT)
        chunk = _build_chunk(rows, offsets, segments, attributes, ancestor_sets, node_count, size_range)
        yield chunk.to_arrow(
            compute_statistics(
                chunk,
                rows,
                dropped_basket_count=len(segments) - len(chunk.size),
                split_key_count=int((np.diff(np.searchsorted(offsets, key_offsets)) > 1).sum()),
                spanning_counts=attributes.spanning_counts,
            )
        )


def _build_chunk(
    rows: pa.Table,
    offsets: np.ndarray,
    segments: np.ndarray,
    attributes: BasketAttributes,
    ancestor_sets: RaggedArray,
    node_count: int,
    size_range: tuple[int, int],
) -> Chunk:
    items = RaggedArray.from_arrays(offsets, rows["node"])
    set_ids = np.array(rows["ancestor_set_id"], np.int32)
    capacity = (ancestor_sets.get_sizes() + 1)[set_ids].sum()
    nodes = RaggedArray(np.zeros_like(items.offsets), np.empty(capacity, np.int32))
    sizes, hashes = np.zeros(len(segments), np.int32), np.zeros(len(segments), np.uint64)
    last_baskets = np.full((2, node_count), -1, np.int32)
    count = _expand_baskets(items, set_ids, ancestor_sets, size_range, last_baskets, nodes, sizes, hashes)
    nodes = RaggedArray(nodes.offsets[: count + 1], nodes.values[: nodes.offsets[count]])

    retained = np.arange(len(sizes))[sizes > 0]
    segments, sizes, hashes = segments[retained], sizes[retained], hashes[retained]
    hashes = mix_hash(hashes + (segments.astype(np.uint64) << np.uint64(32)) + sizes.astype(np.uint64))
    values = np.empty(0)
    if "value" in rows.column_names:
        row_values = scale_values(rows["value"])
        values = sum_node_values(items, row_values, set_ids, ancestor_sets, retained, nodes, node_count)
    return Chunk(
        segment=segments,
        size=sizes,
        nodes=nodes,
        checksum=int((hashes >> np.uint64(64 - _CHECKSUM_BITS)).sum()),
        customer=attributes.customer[retained].ravel(),
        adjustments=attributes.adjustments[retained],
        values=values,
    )


@compile_kernel
def _expand_baskets(
    items: RaggedArray,
    ancestor_set_ids: np.ndarray,
    ancestor_sets: RaggedArray,
    size_range: tuple[int, int],
    last_baskets: np.ndarray,
    nodes: RaggedArray,
    sizes: np.ndarray,
    hashes: np.ndarray,
) -> int:
    """Append to `nodes` the distinct items and ancestors of each basket whose size is in `size_range`.

    Return the number of baskets appended. `sizes` and `hashes` are indexed by input basket, and remain 0 for
    a dropped one. `last_baskets` is scratch space: per node, the last basket that had it as an item, and the
    last that had it as an item or an ancestor.
    """
    min_size, max_size = size_range
    last_basket_by_item, last_basket_by_node = last_baskets[0], last_baskets[1]
    retained_count = 0
    for basket in range(len(sizes)):
        end = nodes.offsets[retained_count]
        size = 0
        for row in range(items.offsets[basket], items.offsets[basket + 1]):
            node, set_id = items.values[row], ancestor_set_ids[row]
            size += last_basket_by_item[node] != basket
            last_basket_by_item[node] = basket
            index, set_end = ancestor_sets.offsets[set_id], ancestor_sets.offsets[set_id + 1]
            while True:
                nodes.values[end] = node  # branchless append: the next write overwrites a duplicate
                end += last_basket_by_node[node] != basket
                last_basket_by_node[node] = basket
                if index == set_end:
                    break
                node = ancestor_sets.values[index]
                index += 1
        if min_size <= size <= max_size:
            sizes[basket] = size
            for index in range(nodes.offsets[retained_count], end):  # a sum is independent of node order
                word = np.uint64(nodes.values[index] + 1) * np.uint64(0x9E3779B97F4A7C15)
                hashes[basket] += (word ^ (word >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
            retained_count += 1
            nodes.offsets[retained_count] = end
    return retained_count
