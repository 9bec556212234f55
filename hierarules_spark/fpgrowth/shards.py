"""Worker code for both sides of the shuffle: it splits chunks into per-group shards, and reassembles them."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from hierarules_spark.arrays.jit import compile_kernel
from hierarules_spark.arrays.ragged import RaggedArray, compute_offsets
from hierarules_spark.baskets.chunks import Chunk, get_size_band, read_chunks
from hierarules_spark.common.errors import INPUT_CHANGED_MESSAGE
from hierarules_spark.fpgrowth.kernel import SearchParameters, sort_span
from hierarules_spark.fpgrowth.plan import Plan
from hierarules_spark.fpgrowth.ranking import Ranking
from hierarules_spark.fpgrowth.rows import COUNTER, HEADER_SIZE, LENGTH, WEIGHT
from hierarules_spark.fpgrowth.search import Search
from hierarules_spark.fpgrowth.shard_size import MAX_SHARD_BYTES
from hierarules_spark.fpgrowth.spill import SpillBuffer

# The target size of a shuffled record. Spark 3.5 sends 10,000 records per batch, regardless of their size.
_BLOCK_LENGTH = 2048


def build_shards(batches: Iterator[pa.RecordBatch], ranking: Ranking, plan: Plan) -> Iterator[pa.RecordBatch]:
    """Convert the chunks in `batches` to (partition_key, buffer, checksum) records, one per block of rows.

    Each group also receives one empty block with the sum of the chunks' checksums.
    """
    checksum = 0
    for chunk in read_chunks(batches):
        checksum += chunk.checksum
        blocks, groups = _split_chunk(chunk, ranking, plan)
        yield _build_shard_batch(plan.partition_keys[groups], blocks, checksum=0)
    yield _build_shard_batch(plan.partition_keys, pa.array([b""] * len(plan)), checksum)


def collect_shards(
    batches: Iterator[pa.RecordBatch], plan: Plan, expected_checksum: int
) -> Iterator[tuple[int, np.ndarray]]:
    """Yield (group, buffer) for each group in the output of `build_shards`.

    Raise RuntimeError if a group's checksum differs from `expected_checksum`, that of the counted baskets.
    """
    buffers: dict[int, SpillBuffer] = defaultdict(lambda: SpillBuffer(plan.row_dtype, MAX_SHARD_BYTES))
    checksums: dict[int, int] = defaultdict(int)
    for batch in batches:
        partition_keys = batch["partition_key"].to_numpy()
        for partition_key in np.unique(partition_keys).tolist():
            records = batch.filter(partition_keys == partition_key)
            buffers[partition_key].append(np.frombuffer(b"".join(records["buffer"].to_pylist()), np.uint8))
            checksums[partition_key] += int(records["checksum"].to_numpy().sum())
    for partition_key, spill_buffer in buffers.items():
        if checksums[partition_key] != expected_checksum:
            raise RuntimeError(INPUT_CHANGED_MESSAGE)
        yield plan.partition_keys.tolist().index(partition_key), spill_buffer.build_array()


def search_shard(buffer: np.ndarray, prefixes: np.ndarray, ranking: Ranking, max_size: int | None) -> Search:
    """Return the search of `buffer` for itemsets of up to `max_size` ranks that start with `prefixes`."""
    parameters = SearchParameters(
        min_count=np.array(ranking.min_count, np.int64),
        ancestors=RaggedArray.from_arrays(*ranking.ancestors),
        constraint_bits=np.array(ranking.constraint_bits, np.int64),
        all_constraint_bits=ranking.all_constraint_bits,
        max_size=max_size or len(ranking) + 1,
        counter_count=ranking.counter_count,
        eligible_counter_count=ranking.band_count,
    )
    return Search(buffer, prefixes, parameters)


def _build_shard_batch(partition_keys: np.ndarray, blocks: pa.Array, checksum: int) -> pa.RecordBatch:
    return pa.record_batch(
        [partition_keys, blocks, np.full(len(partition_keys), checksum)],
        ["partition_key", "buffer", "checksum"],
    )


def _split_chunk(chunk: Chunk, ranking: Ranking, plan: Plan) -> tuple[pa.Array, np.ndarray]:
    """Return the rows of all groups as a binary array of blocks, and the group of each block."""
    rows = _convert_to_rows(chunk, ranking)
    groups = RaggedArray.from_arrays(*plan.groups)
    group_sizes, last_rows = np.zeros(len(plan), np.int64), np.empty(len(plan), np.int64)
    _scatter_rows(rows, groups, last_rows, group_sizes, np.empty(0, rows.dtype))
    group_offsets = compute_offsets(group_sizes)
    buffer = np.empty(group_offsets[-1], rows.dtype)
    _scatter_rows(rows, groups, last_rows, group_offsets[:-1].copy(), buffer)

    block_starts = np.empty(len(buffer) // _BLOCK_LENGTH + 1, np.int64)
    block_count = _find_block_starts(buffer, block_starts)
    block_offsets = np.union1d(block_starts[:block_count], group_offsets)
    block_groups = np.searchsorted(group_offsets, block_offsets[:-1], side="right") - 1
    byte_offsets = pa.py_buffer((buffer.itemsize * block_offsets).astype(np.int32))
    blocks = pa.Array.from_buffers(pa.binary(), len(block_groups), [None, byte_offsets, pa.py_buffer(buffer)])
    return blocks, block_groups


def _convert_to_rows(chunk: Chunk, ranking: Ranking) -> np.ndarray:
    """Return a buffer with a kernel row for each basket of `chunk` that contains a searched rank."""
    bands = np.searchsorted(ranking.band_numbers, get_size_band(chunk.size), side="right") - 1
    basket_order = np.argsort(chunk.segment, kind="stable")
    # Unsearched ranks get the node -1, which indexes an extra last element of `rank_by_node`.
    ranked_nodes = RaggedArray.from_arrays(
        ranking.segment_offsets, np.where(ranking.is_searched, ranking.node, -1)
    )
    max_node = max(chunk.nodes.values.max(initial=0), ranking.node.max(initial=0))
    rank_by_node = np.full(max_node + 2, -1, np.int32)
    buffer = np.empty(len(chunk.nodes.values) + HEADER_SIZE * len(bands) + 1, ranking.row_dtype)
    constraints = (
        np.array(ranking.direct_constraint_bits, np.int64),
        ranking.all_constraint_bits,
        ranking.band_count,
    )
    end = _write_rows(
        chunk.nodes, chunk.segment, bands, basket_order, ranked_nodes, rank_by_node, constraints, buffer
    )
    return buffer[:end]


@compile_kernel
def _write_rows(
    baskets: RaggedArray,
    segments: np.ndarray,
    bands: np.ndarray,
    basket_order: np.ndarray,
    ranked_nodes: RaggedArray,
    rank_by_node: np.ndarray,
    constraints: tuple[np.ndarray, int, int],
    buffer: np.ndarray,
) -> int:
    """Write `baskets` to `buffer` as rows, and return the end offset.

    `ranked_nodes` lists each segment's nodes in rank order. The lookup table `rank_by_node` is rebuilt from
    it whenever the segment changes, so `basket_order` sorts the baskets by segment.
    """
    direct_constraint_bits, all_constraint_bits, band_count = constraints
    row = start_rank = end_rank = 0
    segment = -1
    for basket in basket_order:
        if segments[basket] != segment:
            for rank in range(start_rank, end_rank):
                rank_by_node[ranked_nodes.values[rank]] = -1
            segment = segments[basket]
            start_rank, end_rank = ranked_nodes.offsets[segment], ranked_nodes.offsets[segment + 1]
            for rank in range(start_rank, end_rank):
                rank_by_node[ranked_nodes.values[rank]] = rank
        row_end = row + HEADER_SIZE
        for index in range(baskets.offsets[basket], baskets.offsets[basket + 1]):
            rank = rank_by_node[baskets.values[index]]
            buffer[row_end] = max(rank, 0)  # branchless append: the next write overwrites an unranked node
            row_end += rank >= 0
        if row_end > row + HEADER_SIZE:
            sort_span(buffer, row + HEADER_SIZE, row_end)
            basket_bits = 0
            for index in range(row + HEADER_SIZE, row_end):
                basket_bits |= direct_constraint_bits[buffer[index]]
            buffer[row + WEIGHT], buffer[row + LENGTH] = 1, row_end - row - HEADER_SIZE
            buffer[row + COUNTER] = bands[basket] + band_count * (basket_bits != all_constraint_bits)
            row = row_end
    return row


@compile_kernel
def _scatter_rows(
    rows: np.ndarray, groups: RaggedArray, last_rows: np.ndarray, cursors: np.ndarray, output: np.ndarray
) -> None:
    """Copy each row to `output` at each group's cursor, truncated after the group's last prefix in the row.

    If `output` is empty, only advance `cursors`. `last_rows` is scratch space: the last row copied per group.
    """
    last_rows[:] = -1
    row = 0
    while row < len(rows):
        copy_count = 0
        for length in range(rows[row + LENGTH], 0, -1):
            rank = rows[row + HEADER_SIZE + length - 1]
            for index in range(groups.offsets[rank], groups.offsets[rank + 1]):
                group = groups.values[index]
                if last_rows[group] != row:
                    last_rows[group] = row
                    copy_count += 1
                    if len(output):
                        for offset in range(HEADER_SIZE + length):
                            output[cursors[group] + offset] = rows[row + offset]
                        output[cursors[group] + LENGTH] = length
                    cursors[group] += HEADER_SIZE + length
            if copy_count == len(cursors):
                break
        row += HEADER_SIZE + int(rows[row + LENGTH])


@compile_kernel
def _find_block_starts(buffer: np.ndarray, block_starts: np.ndarray) -> int:
    """Write row offsets at least `_BLOCK_LENGTH` apart to `block_starts`, and return their count."""
    row = block_count = 0
    while row < len(buffer):
        if block_count == 0 or row - block_starts[block_count - 1] >= _BLOCK_LENGTH:
            block_starts[block_count] = row
            block_count += 1
        row += HEADER_SIZE + int(buffer[row + LENGTH])
    return block_count
