"""Inverted indexes: for each prefix, the baskets or strata that contain it."""

import numpy as np

from hierarules_spark.arrays.jit import compile_kernel
from hierarules_spark.arrays.ragged import RaggedArray, compute_offsets
from hierarules_spark.fpgrowth.spill import allocate_array

TARGET_INDEX_SIZE = 8_000_000
_MAX_INDEX_COUNT = 4  # building each index scans all rows


def split_prefixes(counts: np.ndarray) -> list[np.ndarray]:
    """Split the ranks whose `counts` are positive into masks that are indexed in turn, to save memory."""
    batches = (np.cumsum(counts) - counts) // max(TARGET_INDEX_SIZE, counts.sum() / _MAX_INDEX_COUNT)
    return [(batches == batch) & (counts > 0) for batch in np.unique(batches[counts > 0])]


def build_index(rows: RaggedArray, is_prefix: np.ndarray, order: np.ndarray | None = None) -> RaggedArray:
    """Return, for each rank in the mask `is_prefix`, the `rows` that contain it, in `order`."""
    sizes = count_occurrences(rows.values, is_prefix)
    index = RaggedArray(compute_offsets(sizes), allocate_array(sizes.sum(), np.int32))
    _fill_index(rows, np.arange(len(rows.offsets) - 1) if order is None else order, is_prefix, index)
    return index


@compile_kernel
def get_row(rows: RaggedArray, row: int) -> np.ndarray:
    return rows.values[rows.offsets[row] : rows.offsets[row + 1]]


@compile_kernel
def count_occurrences(ranks: np.ndarray, is_prefix: np.ndarray) -> np.ndarray:
    counts = np.zeros(len(is_prefix), np.int64)
    for rank in ranks:
        if rank < len(is_prefix):
            counts[rank] += is_prefix[rank]
    return counts


@compile_kernel
def _fill_index(rows: RaggedArray, order: np.ndarray, is_prefix: np.ndarray, index: RaggedArray) -> None:
    cursors = index.offsets.copy()
    for row in order:
        for position in range(rows.offsets[row], rows.offsets[row + 1]):
            rank = rows.values[position]
            if rank < len(is_prefix) and is_prefix[rank]:
                index.values[cursors[rank]] = row
                cursors[rank] += 1
