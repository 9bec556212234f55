"""Distributing the work: each task gets the baskets of one segment, and a part of the prefixes."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise
from operator import itemgetter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from hierarules_spark.affinities.hierarchy import ObservedNodes
from hierarules_spark.arrays.ragged import RaggedArray, compute_offsets
from hierarules_spark.baskets.chunks import ANONYMOUS, Chunk, get_size_band, read_chunks
from hierarules_spark.baskets.key_runs import find_key_offsets
from hierarules_spark.common.errors import INPUT_CHANGED_MESSAGE
from hierarules_spark.fpgrowth.plan import assign_groups, find_partition_keys
from hierarules_spark.fpgrowth.spill import SpillBuffer

# Every part of a segment reads all its baskets and builds its strata, so more parts would only add shuffle.
_MAX_PART_COUNT = 16
_BLOCK_NODE_COUNT = 512  # per shuffled record. Spark 3.5 sends 10,000 per batch, regardless of their size
_MAX_VALUE_BYTES = 64 << 20  # in memory. Values are read last, so beyond this they spill to disk
_BLOCK_COLUMNS = ("headers", "ranks", "values")
SHARD_SCHEMA = pa.schema(
    {"partition_key": pa.int32(), "task": pa.int32(), "checksum": pa.int64()}
    | dict.fromkeys(_BLOCK_COLUMNS, pa.binary())
)


class Shard(NamedTuple):
    """The baskets of `segment`, for the prefixes whose rank modulo `part_count` is `part`."""

    segment: int
    part: int
    part_count: int
    ranks: RaggedArray  # ascending within a basket
    values: np.ndarray  # with the next two fields, as in `Chunk`, but `customers` is never empty
    customers: np.ndarray
    adjustments: np.ndarray
    bands: np.ndarray


@dataclass(frozen=True)
class ShardPlan:
    """The tasks, numbered by segment and part, and their assignment to groups."""

    observed: ObservedNodes
    task_offsets: np.ndarray  # the first task of each segment, followed by the number of tasks
    partition_keys: np.ndarray  # per task: the partition key of its group
    group_count: int
    checksum: int  # of the counted baskets

    @classmethod
    def create(
        cls, observed: ObservedNodes, costs: np.ndarray, task_slot_count: int, checksum: int
    ) -> "ShardPlan":
        """Split each segment in proportion to its element of `costs`. A segment of cost 0 has no task."""
        part_counts = np.clip(np.rint(costs / costs.sum() * task_slot_count), 1, _MAX_PART_COUNT).astype(int)
        task_costs = np.repeat(costs / part_counts, part_counts * (costs > 0))
        group_count = min(task_slot_count, len(task_costs))
        partition_keys = find_partition_keys(group_count)[assign_groups(task_costs, group_count)]
        return cls(
            observed, compute_offsets(part_counts * (costs > 0)), partition_keys, group_count, checksum
        )

    @property
    def _checksum_tasks(self) -> np.ndarray:
        """The first task of each group, which verifies the checksum for all of them."""
        return np.unique(self.partition_keys, return_index=True)[1]

    def split_chunks(self, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """Convert chunks to records of `SHARD_SCHEMA`, each with a block of baskets for one task."""
        checksum = 0
        for chunk in read_chunks(batches):
            checksum += chunk.checksum
            if len(chunk.size):
                segments, blocks = _split_into_blocks(chunk, self.observed)
                part_counts = np.diff(self.task_offsets)[segments]
                for part in range(part_counts.max()):
                    indices = np.flatnonzero(part_counts > part)
                    tasks = self.task_offsets[segments[indices]] + part
                    yield self._build_records(tasks, [column.take(indices) for column in blocks], 0)
        empty_blocks = pa.array([b""] * self.group_count)
        yield self._build_records(self._checksum_tasks, [empty_blocks] * len(_BLOCK_COLUMNS), checksum)

    def collect_shards(self, batches: Iterator[pa.RecordBatch]) -> Iterator[Shard]:
        """Reassemble the output of `split_chunks`, in which the records of a task must be adjacent."""
        for task, runs in groupby(_split_by_task(batches), itemgetter(0)):
            buffers = SpillBuffer(np.int64), SpillBuffer(np.int32), SpillBuffer(np.float64, _MAX_VALUE_BYTES)
            checksum = 0
            for _, records in runs:
                checksum += int(records["checksum"].to_numpy().sum())
                for name, buffer in zip(_BLOCK_COLUMNS, buffers, strict=True):
                    buffer.append(np.frombuffer(b"".join(records[name].to_pylist()), np.uint8))
            if task in self._checksum_tasks and checksum != self.checksum:
                raise RuntimeError(INPUT_CHANGED_MESSAGE)
            yield self._build_shard(task, *(buffer.build_array() for buffer in buffers))

    def _build_records(self, tasks: np.ndarray, blocks: list[pa.Array], checksum: int) -> pa.RecordBatch:
        columns = [self.partition_keys[tasks], tasks.astype(np.int32), np.full(len(tasks), checksum), *blocks]
        return pa.record_batch(columns, schema=SHARD_SCHEMA)

    def _build_shard(self, task: int, headers: np.ndarray, ranks: np.ndarray, values: np.ndarray) -> Shard:
        segment = int(np.searchsorted(self.task_offsets, task, side="right")) - 1
        first_task, end_task = self.task_offsets[segment : segment + 2].tolist()
        headers = headers.reshape(-1, headers[0])
        return Shard(
            segment=segment,
            part=task - first_task,
            part_count=end_task - first_task,
            ranks=RaggedArray(compute_offsets(headers[:, 1]), ranks),
            values=values,
            bands=headers[:, 2].copy(),
            customers=headers[:, 3].copy(),
            adjustments=headers[:, 4:].copy(),
        )


def _split_into_blocks(chunk: Chunk, observed: ObservedNodes) -> tuple[np.ndarray, list[pa.Array]]:
    """Return the segment of each block of `chunk`, and the `_BLOCK_COLUMNS`."""
    order = np.argsort(chunk.segment, kind="stable")
    ranks = observed.get_ranks(chunk.nodes.values)
    if (ranks < 0).any():
        raise RuntimeError(INPUT_CHANGED_MESSAGE)
    has_values = len(chunk.values) > 0
    data = chunk.values if has_values else np.ones(len(ranks), bool)
    matrix = sparse.csr_matrix((data, ranks, chunk.nodes.offsets))[order]
    matrix.sort_indices()

    customers = chunk.customer if len(chunk.customer) else np.full(len(order), ANONYMOUS)
    fields = np.column_stack(
        [chunk.nodes.get_sizes(), get_size_band(chunk.size), customers, chunk.adjustments]
    )
    headers = np.column_stack([np.full(len(order), fields.shape[1] + 1), fields[order]])  # its width is first
    segments, node_offsets = chunk.segment[order], matrix.indptr.astype(np.int64)
    is_start = np.diff(segments, prepend=-1) != 0
    is_start |= np.diff(node_offsets[:-1] // _BLOCK_NODE_COUNT, prepend=-1) != 0
    offsets = np.append(np.flatnonzero(is_start), len(order))
    return segments[is_start], [
        _build_binary_array(headers, offsets * headers.shape[1]),
        _build_binary_array(matrix.indices.astype(np.int32), node_offsets[offsets]),
        _build_binary_array(matrix.data, node_offsets[offsets] * has_values),
    ]


def _build_binary_array(array: np.ndarray, offsets: np.ndarray) -> pa.Array:
    byte_offsets = (offsets * array.itemsize).astype(np.int32)
    buffers = [None, pa.py_buffer(byte_offsets), pa.py_buffer(np.ascontiguousarray(array))]
    return pa.Array.from_buffers(pa.binary(), len(offsets) - 1, buffers)


def _split_by_task(batches: Iterator[pa.RecordBatch]) -> Iterator[tuple[int, pa.Table]]:
    for batch in batches:
        records = pa.Table.from_batches([batch])
        for start, end in pairwise(find_key_offsets(records, ["task"])):
            yield records["task"][start].as_py(), records[start:end]
