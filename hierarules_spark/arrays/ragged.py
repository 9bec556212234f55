"""Variable-length rows of integers in two flat arrays: the layout of Arrow lists and of CSR matrices."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa


class RaggedArray(NamedTuple):
    """Row `i` is `values[offsets[i]:offsets[i + 1]]`."""

    offsets: np.ndarray  # int64
    values: np.ndarray  # int32

    @classmethod
    def from_arrays(cls, offsets: np.ndarray, values: np.ndarray) -> "RaggedArray":
        """Copy the arrays, since Numba would recompile a kernel for another dtype or a read-only array."""
        return cls(np.array(offsets, np.int64), np.array(values, np.int32))

    @classmethod
    def from_arrow(cls, lists: pa.ListArray) -> "RaggedArray":
        offsets = lists.offsets.to_numpy()
        return cls.from_arrays(offsets - offsets[0], lists.flatten().to_numpy())

    def to_arrow(self) -> pa.ListArray:
        return pa.ListArray.from_arrays(self.offsets.astype(np.int32), self.values)

    def get_sizes(self) -> np.ndarray:
        """Return the length of each row."""
        return np.diff(self.offsets)

    def get_row_indices(self) -> np.ndarray:
        """Return the row index of each value."""
        return np.repeat(np.arange(len(self.offsets) - 1), self.get_sizes())

    def get_positions(self) -> np.ndarray:
        """Return the index of each value within its row."""
        return np.arange(len(self.values)) - np.repeat(self.offsets[:-1], self.get_sizes())

    def filter_rows(self, is_kept: np.ndarray) -> "RaggedArray":
        sizes = self.get_sizes()
        return RaggedArray(compute_offsets(sizes[is_kept]), self.values[np.repeat(is_kept, sizes)])

    def reduce_rows(self, operation: np.ufunc, operands: np.ndarray) -> np.ndarray:
        """Reduce `operands`, which is parallel to `values`, within each row. No row may be empty."""
        return operation.reduceat(operands, self.offsets[:-1])


def compute_offsets(sizes: np.ndarray) -> np.ndarray:
    """Return the `offsets` of rows whose lengths are `sizes`."""
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])
