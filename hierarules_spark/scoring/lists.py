"""Encoding labels, and lists of labels, as indices and sparse matrices."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from hierarules_spark.arrays.ragged import RaggedArray, compute_offsets


def encode_lists(string_lists: pa.Array | pa.ChunkedArray, dictionary: pa.Array) -> RaggedArray:
    """Replace each string of `string_lists` by its index in `dictionary`."""
    offsets = compute_offsets(np.asarray(pc.list_value_length(string_lists)))
    return RaggedArray(offsets, find_indices(pc.list_flatten(string_lists), dictionary))


def build_membership_matrix(rows: RaggedArray, column_count: int) -> sparse.csr_matrix:
    """Return the boolean matrix [row, value] of `rows`. The value -1 is skipped."""
    is_valid = rows.values >= 0
    coordinates = (rows.get_row_indices()[is_valid], rows.values[is_valid])
    return sparse.csr_matrix(
        (np.ones(is_valid.sum(), bool), coordinates), (len(rows.offsets) - 1, column_count)
    )


def deduplicate_rows(matrix: sparse.csr_matrix) -> tuple[list[tuple[int, ...]], np.ndarray]:
    """Return the distinct rows of the boolean `matrix` as column indices, and each row's index among them."""
    indices: dict[tuple[int, ...], int] = {}
    row_indices = [indices.setdefault(tuple(row), len(indices)) for row in matrix.tolil().rows]
    return list(indices), np.array(row_indices)


def find_indices(strings: pa.Array, dictionary: pa.Array) -> np.ndarray:
    """Return the first index in `dictionary` of each of `strings`, or -1."""
    return np.array(
        pc.index_in(strings.cast(pa.string()), dictionary.cast(pa.string())).fill_null(-1), np.int32
    )


def combine_strings(strings: pa.ChunkedArray) -> pa.Array:
    """Return `strings` as one array of type `string`."""
    return strings.cast(pa.string()).combine_chunks()
