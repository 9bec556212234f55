"""A conditional base as one bitset per extension, from which the last level is counted 64 rows at a time.

A matrix is a span of an int64 array. It starts with the offset of each counter's words within a bitset,
followed by the length of a bitset. Each bitset is its rank, and then a bit per row, grouped by counter.
The bitset at index 0 absorbs the infrequent ranks, so that filling the matrix needs no branch.
"""

import numpy as np

from hierarules_spark.arrays.jit import compile_kernel
from hierarules_spark.arrays.prefetch import prefetch_row
from hierarules_spark.fpgrowth.rows import COUNTER, HEADER_SIZE

# Rows cost about (mean length)² / 2 increments each, and bitsets (extension count)² / 128 words per row.
_MAX_EXTENSIONS_PER_ROW_RANK = 24


@compile_kernel
def is_dense_base(row_count: int, extension_count: int, occurrence_count: int) -> bool:
    """Return whether intersecting bitsets is cheaper than scanning rows with `occurrence_count` ranks."""
    return extension_count * max(row_count, 64) <= _MAX_EXTENSIONS_PER_ROW_RANK * occurrence_count


@compile_kernel
def get_matrix_size(row_counts: np.ndarray, extension_count: int) -> int:
    """Return the length of a matrix. `row_counts` is the number of rows per counter."""
    bitset_size = 1
    for row_count in row_counts:
        bitset_size += (row_count + 63) >> 6
    return len(row_counts) + 1 + (extension_count + 1) * bitset_size


@compile_kernel
def fill_matrix(
    buffer: np.ndarray,
    row_offsets: np.ndarray,
    rank: int,
    extensions: np.ndarray,
    row_counts: np.ndarray,
    bitset_offsets: np.ndarray,
    matrix: np.ndarray,
) -> None:
    """Fill `matrix` from the ranks that precede `rank` in the rows at `row_offsets`, whose weights are 1.

    `row_counts` is overwritten. `bitset_offsets` is scratch space per rank, and is 0 before and after.
    """
    matrix[:] = 0
    counter_count, cursors = len(row_counts), row_counts
    matrix[0] = 1
    for counter in range(counter_count):
        matrix[counter + 1] = matrix[counter] + ((row_counts[counter] + 63) >> 6)
        cursors[counter] = matrix[counter] << 6
    bitsets = matrix[counter_count + 1 :]
    for index in range(len(extensions)):
        bitset_offsets[extensions[index]] = (index + 1) * matrix[counter_count]
        bitsets[bitset_offsets[extensions[index]]] = extensions[index]
    for row_index, row in enumerate(row_offsets):
        prefetch_row(buffer, row_offsets, row_index)
        cursor = cursors[buffer[row + COUNTER]]
        cursors[buffer[row + COUNTER]] = cursor + 1
        word_index, bit = cursor >> 6, np.int64(1) << (cursor & 63)
        read_index = np.uint64(row + HEADER_SIZE)
        while buffer[read_index] != rank:
            bitsets[np.uint64(bitset_offsets[buffer[read_index]] + word_index)] |= bit
            read_index += np.uint64(1)
    for extension in extensions:
        bitset_offsets[extension] = 0


@compile_kernel
def count_intersections(
    matrix: np.ndarray, bitset_index: int, extensions: np.ndarray, totals: np.ndarray, counts: np.ndarray
) -> int:
    """Count the rows that the bitset at `bitset_index` shares with each earlier one, and return their number.

    Their ranks are listed in `extensions`, and index `totals` and `counts`.
    """
    counter_count = counts.shape[1]
    bitset_size = matrix[counter_count]
    start = counter_count + 1 + bitset_index * bitset_size
    for index in range(1, bitset_index):
        other_start = counter_count + 1 + index * bitset_size
        extension = extensions[index - 1] = matrix[other_start]
        for counter in range(counter_count):
            count = 0
            for offset in range(matrix[counter], matrix[counter + 1]):
                word = matrix[np.uint64(start + offset)] & matrix[np.uint64(other_start + offset)]
                count += _count_bits(np.uint64(word))
            counts[extension, counter] = count
            totals[extension] += count
    return bitset_index - 1


@compile_kernel
def _count_bits(word: np.uint64) -> int:
    """Return the population count. LLVM recognizes this sequence, and emits the processor's instruction."""
    word -= (word >> np.uint64(1)) & np.uint64(0x5555555555555555)
    word = (word & np.uint64(0x3333333333333333)) + ((word >> np.uint64(2)) & np.uint64(0x3333333333333333))
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return int(np.int64((word * np.uint64(0x0101010101010101)) >> np.uint64(56)))
