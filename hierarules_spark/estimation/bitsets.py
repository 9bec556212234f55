"""Counting itemsets exactly in the basket sample, by intersecting bitsets. Runs in one worker."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from hierarules_spark.arrays.jit import compile_kernel
from hierarules_spark.arrays.ragged import RaggedArray


class SparseBitset(NamedTuple):
    """The non-zero 64-bit words of each row (CSR) or column (CSC) of a matrix, with sorted `indices`."""

    offsets: np.ndarray
    indices: np.ndarray
    words: np.ndarray

    @classmethod
    def from_matrix(cls, matrix: sparse.csr_matrix | sparse.csc_matrix) -> "SparseBitset":
        matrix.sort_indices()
        return cls(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False), matrix.data)


class BitsetCounter:
    """Counts baskets in `sample`, whose layout is described in `basket_sample`."""

    def __init__(self, sample: sparse.csr_matrix) -> None:
        block_count, column_count = sample.shape
        self._by_block = SparseBitset.from_matrix(sample)
        self._by_column = SparseBitset.from_matrix(sample.tocsc())
        self._buffers = np.empty(block_count, np.int32), np.empty(block_count, np.uint64)
        self._eligible_column = column_count - 1

    def count_baskets(self, column_sets: RaggedArray) -> np.ndarray:
        """Return, per element of `column_sets`, the number of baskets that are set in all its columns."""
        counts = np.zeros(len(column_sets.offsets) - 1, np.int64)
        _count_baskets(self._by_column, RaggedArray.from_arrays(*column_sets), *self._buffers, counts)
        return counts

    def count_extensions(self, itemsets: np.ndarray, first_ranks: np.ndarray) -> np.ndarray:
        """Return the counts of `itemsets` extended by one rank, among the eligible baskets.

        Element [i, rank - first_ranks[i]] is for `itemsets[i]` and first_ranks[i] <= rank < itemsets[i, 0].
        """
        eligible_columns = np.full(len(itemsets), self._eligible_column)
        column_sets = np.column_stack([itemsets, eligible_columns]).astype(np.int32, order="C")
        counts = np.zeros((len(itemsets), (itemsets[:, 0] - first_ranks).max()), np.int32)
        _count_extensions(self._by_column, self._by_block, column_sets, first_ranks, *self._buffers, counts)
        return counts


@compile_kernel
def _count_set_bits(word: np.uint64) -> np.int64:
    """Return the population count of `word`. LLVM compiles this form to one instruction."""
    word -= (word >> np.uint64(1)) & np.uint64(0x5555555555555555)
    word = (word & np.uint64(0x3333333333333333)) + ((word >> np.uint64(2)) & np.uint64(0x3333333333333333))
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((word * np.uint64(0x0101010101010101)) >> np.uint64(56))


@compile_kernel
def _intersect_columns(
    by_column: SparseBitset, columns: np.ndarray, block_buffer: np.ndarray, word_buffer: np.ndarray
) -> int:
    """Write the non-zero words of the intersection of `columns` to the buffers, and return their number."""
    offsets, blocks, words = by_column
    block_count = len(block_buffer)
    word_count = 0
    for offset in range(offsets[columns[0]], offsets[columns[0] + 1]):
        block_buffer[word_count], word_buffer[word_count] = blocks[offset], words[offset]
        word_count += 1
    for column in columns[1:]:
        offset, end_offset, output_count = offsets[column], offsets[column + 1], 0
        is_dense = end_offset - offset == block_count
        for index in range(word_count):
            block = block_buffer[index]
            if is_dense:
                offset = end_offset - block_count + block
            while offset < end_offset and blocks[offset] < block:
                offset += 1
            if offset < end_offset and blocks[offset] == block:
                block_buffer[output_count] = block
                word_buffer[output_count] = word_buffer[index] & words[offset]
                output_count += word_buffer[output_count] != 0
        word_count = output_count
    return word_count


@compile_kernel
def _count_baskets(
    by_column: SparseBitset,
    column_sets: RaggedArray,
    block_buffer: np.ndarray,
    word_buffer: np.ndarray,
    counts: np.ndarray,
) -> None:
    for row in range(len(counts)):
        columns = column_sets.values[column_sets.offsets[row] : column_sets.offsets[row + 1]]
        for index in range(_intersect_columns(by_column, columns, block_buffer, word_buffer)):
            counts[row] += _count_set_bits(word_buffer[index])


@compile_kernel
def _count_extensions(
    by_column: SparseBitset,
    by_block: SparseBitset,
    column_sets: np.ndarray,
    first_ranks: np.ndarray,
    block_buffer: np.ndarray,
    word_buffer: np.ndarray,
    counts: np.ndarray,
) -> None:
    offsets, ranks, words = by_block
    for row in range(len(column_sets)):
        row_counts, first_rank, prefix_rank = counts[row], first_ranks[row], column_sets[row, 0]
        for index in range(_intersect_columns(by_column, column_sets[row], block_buffer, word_buffer)):
            offset, word = np.uint64(offsets[block_buffer[index]]), word_buffer[index]
            while ranks[offset] < prefix_rank:  # the block contains `prefix_rank`, which ends the loop
                if ranks[offset] >= first_rank:
                    row_counts[np.uint64(ranks[offset] - first_rank)] += _count_set_bits(word & words[offset])
                offset += np.uint64(1)
