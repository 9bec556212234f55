"""The loop around the kernel: it allocates and grows the kernel's arrays, and yields batches of itemsets."""

from collections.abc import Iterator

import numpy as np

from hierarules_spark.arrays.ragged import RaggedArray
from hierarules_spark.fpgrowth import kernel
from hierarules_spark.fpgrowth.spill import allocate_array

BATCH_ITEMSET_COUNT = 1 << 16
_BATCH_RANKS_PER_ITEMSET = 8


class Search:
    """An iterable of (itemsets, counts) batches, in which `counts` is indexed by [itemset, counter].

    It finds the itemsets in the shard `buffer` that start with `prefixes`, the output of `Plan.get_prefixes`.
    """

    def __init__(self, buffer: np.ndarray, prefixes: np.ndarray, parameters: kernel.SearchParameters) -> None:
        rank_count = len(parameters.min_count)
        self._parameters = parameters
        self.raised_min_count = 0
        self._shard, self._stack = _index_prefixes(buffer, prefixes, rank_count)
        self._arena = kernel.Rows(np.empty(0, buffer.dtype), np.empty(0, np.int64))
        self._state = np.zeros(kernel.STATE_SIZE, np.int64)
        self._state[kernel.FRAME_COUNT] = len(prefixes)
        self._workspace = kernel.Workspace(
            totals=np.zeros(rank_count, np.int64),
            counts=np.zeros((rank_count + 1, parameters.counter_count), np.int64),
            rank_mask=np.zeros(rank_count, np.uint8),
            extensions=np.zeros(rank_count + 1, np.uint32),
            pattern=np.zeros(rank_count + 1, np.int32),
            hash_table=np.zeros(kernel.HASH_TABLE_SIZE, np.int64),
        )

    @property
    def max_infrequent_count(self) -> int:
        """The highest count below `min_count` that the search has encountered."""
        return int(self._state[kernel.MAX_INFREQUENT_COUNT])

    def raise_min_count(self, min_count: int) -> None:
        """Stop extending patterns to itemsets whose `sum_eligible_counts` is below `min_count`."""
        self.raised_min_count = max(self.raised_min_count, min_count)
        np.maximum(self._parameters.min_count, min_count, out=self._parameters.min_count)

    def sum_eligible_counts(self, counts: np.ndarray) -> np.ndarray:
        """Return, for each itemset of a batch, the count that is compared with `min_count`."""
        return counts[:, : self._parameters.eligible_counter_count].sum(axis=1)

    def __iter__(self) -> Iterator[tuple[RaggedArray, np.ndarray]]:
        state = self._state
        while state[kernel.FRAME_COUNT]:
            output = self._allocate_output()
            state[kernel.ITEMSET_COUNT] = 0
            self._run_kernel(output)
            while state[kernel.FRAME_COUNT] and self._grow_arrays():
                self._run_kernel(output)
            if itemset_count := state[kernel.ITEMSET_COUNT]:
                offsets = output.offsets[: itemset_count + 1]
                yield RaggedArray(offsets, output.ranks[: offsets[-1]]), output.counts[:itemset_count]

    def _allocate_output(self) -> kernel.OutputBuffer:
        itemset_capacity = max(BATCH_ITEMSET_COUNT, self._state[kernel.REQUIRED_ITEMSETS])
        rank_capacity = max(
            BATCH_ITEMSET_COUNT * _BATCH_RANKS_PER_ITEMSET, self._state[kernel.REQUIRED_RANKS]
        )
        return kernel.OutputBuffer(
            offsets=np.zeros(itemset_capacity + 1, np.int64),
            ranks=np.empty(rank_capacity, np.int32),
            counts=np.empty((itemset_capacity, self._parameters.counter_count), np.int64),
        )

    def _run_kernel(self, output: kernel.OutputBuffer) -> None:
        kernel.search_itemsets(
            self._shard, self._arena, self._stack, self._state, self._parameters, self._workspace, output
        )

    def _grow_arrays(self) -> bool:
        """Grow the arena and the stack to their required capacities. Return whether any array grew."""
        buffer = _ensure_capacity(self._arena.buffer, self._state[kernel.REQUIRED_BUFFER])
        postings = _ensure_capacity(self._arena.postings, self._state[kernel.REQUIRED_POSTINGS])
        stack = _ensure_capacity(self._stack, self._state[kernel.REQUIRED_FRAMES])
        is_unchanged = (
            buffer is self._arena.buffer and postings is self._arena.postings and stack is self._stack
        )
        self._arena, self._stack = kernel.Rows(buffer, postings), stack
        return not is_unchanged


def _index_prefixes(
    buffer: np.ndarray, prefixes: np.ndarray, rank_count: int
) -> tuple[kernel.Rows, np.ndarray]:
    """Return `buffer` indexed by the ranks of `prefixes`, and a stack with a frame per prefix."""
    prefixes = prefixes[::-1]  # the most frequent on top, so that `raise_min_count` prunes early
    ranks = prefixes[:, 0]
    rank_mask = np.zeros(rank_count, np.uint8)
    rank_mask[ranks] = 1
    row_counts = np.zeros(rank_count, np.int64)
    kernel.count_postings(buffer, 0, len(buffer), 0, rank_mask, row_counts)
    ends = np.cumsum(row_counts)
    starts = ends - row_counts

    stack = np.zeros((len(prefixes), kernel.FRAME_SIZE), np.int64)
    stack[:, [kernel.RANK, kernel.PART_INDEX, kernel.PART_COUNT]] = prefixes
    stack[:, kernel.POSTINGS_START], stack[:, kernel.POSTINGS_END] = starts[ranks], ends[ranks]
    shard = kernel.Rows(buffer, allocate_array(int(row_counts.sum()), np.int64))
    kernel.write_postings(shard, 0, len(buffer), 0, rank_mask, starts)
    return shard, stack


def _ensure_capacity(array: np.ndarray, min_length: int) -> np.ndarray:
    """Return `array` if it has at least `min_length` rows, or else a copy with 1.5 * `min_length` rows."""
    if len(array) >= min_length:
        return array
    shape = (int(min_length + min_length // 2), *array.shape[1:])
    resized = allocate_array(int(np.prod(shape)), array.dtype.type).reshape(shape)
    resized[: len(array)] = array
    return resized
