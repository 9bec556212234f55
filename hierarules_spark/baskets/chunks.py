"""The format of baskets between Spark stages: one row per chunk of baskets, with arrays as binary columns."""

from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from hierarules_spark.arrays.ragged import RaggedArray

ANONYMOUS = 0  # the hash of a blank `customer` or `adjust_for` value
VALUE_SCALE = 10_000  # amounts with up to four decimals become integers, whose sums are exact in any order


class StatisticKind(IntEnum):
    """The tag of a `STATISTIC_TYPE` record. Fields that a kind does not use are 0.

    All kinds share one record type so that a single aggregation sums them.
    """

    NODE_COUNT = 0  # baskets in `segment` and `band` that contain the node `key`
    OVERALL_NODE_COUNT = 1  # baskets in any segment that contain the node `key`; derived from NODE_COUNT
    BASKET_COUNT = 2  # baskets in `segment` and `band` whose size is `key`
    DROPPED_BASKET_COUNT = 3  # baskets excluded by `min_basket_size` or `max_basket_size`
    ROW_COUNT = 4  # input rows, including those of dropped baskets
    CHECKSUM = 5  # `Chunk.checksum`
    SPANNING_BASKET_COUNT = 6  # baskets with several values of the attribute whose index is `key`
    SPLIT_KEY_COUNT = 7  # basket keys that occur in several segments
    DAY_ROW_COUNT = 8  # input rows whose day is `key`, if there is exactly one day attribute


STATISTIC_TYPE = pa.struct(
    [
        ("kind", pa.int8()),
        ("segment", pa.int32()),
        ("key", pa.int32()),
        ("band", pa.int32()),
        ("value", pa.int64()),
    ]
)
_ARRAY_DTYPES = {"segment": np.int32, "size": np.int32, "offsets": np.int64, "nodes": np.int32}
_ATTRIBUTE_DTYPES = {"customer": np.int64, "adjustments": np.int64, "values": np.float64}
CHUNK_COLUMNS = [*_ARRAY_DTYPES, "checksum"]  # the columns that `read_chunks` requires
ATTRIBUTE_COLUMNS = [*_ATTRIBUTE_DTYPES]  # those that it reads if they are present
CHUNK_SCHEMA = pa.schema(
    [
        *((name, pa.binary()) for name in _ARRAY_DTYPES | _ATTRIBUTE_DTYPES),
        ("checksum", pa.int64()),
        ("statistics", pa.list_(STATISTIC_TYPE)),
    ]
)


class Chunk(NamedTuple):
    """A batch of baskets. `segment`, `size` and `nodes` have an element per basket."""

    segment: np.ndarray
    size: np.ndarray  # the number of distinct items
    nodes: RaggedArray  # the distinct items and their ancestors
    checksum: int  # its sum over all chunks is independent of the order and partitioning of the baskets
    # Each of these is empty without its setting.
    customer: np.ndarray  # per basket: a hash, or `ANONYMOUS`
    adjustments: np.ndarray  # [basket, `adjust_for` column]: a hash, or `ANONYMOUS`
    values: np.ndarray  # parallel to `nodes.values`: `VALUE_SCALE` times the sum of `value` under the node

    def to_arrow(self, statistics: pa.StructArray) -> pa.RecordBatch:
        """Return one row of `CHUNK_SCHEMA`."""
        arrays = (self.segment, self.size, self.nodes.offsets, self.nodes.values)
        attributes = (self.customer, self.adjustments, self.values)
        dtypes = (_ARRAY_DTYPES | _ATTRIBUTE_DTYPES).values()
        columns = [
            pa.array([array.astype(dtype, copy=False).tobytes()], pa.binary())
            for array, dtype in zip(arrays + attributes, dtypes, strict=True)
        ]
        columns.append(pa.array([self.checksum], pa.int64()))
        columns.append(pa.ListArray.from_arrays([0, len(statistics)], statistics))
        return pa.record_batch(columns, schema=CHUNK_SCHEMA)


def read_chunks(batches: Iterator[pa.RecordBatch]) -> Iterator[Chunk]:
    """Deserialize each row of `batches`, which have the `CHUNK_COLUMNS`."""
    for batch in batches:
        for row in range(batch.num_rows):
            segment, size, offsets, nodes = (
                np.frombuffer(batch[name][row].as_buffer(), dtype) for name, dtype in _ARRAY_DTYPES.items()
            )
            customer, adjustments, values = (
                np.frombuffer(batch[name][row].as_buffer() if name in batch.schema.names else b"", dtype)
                for name, dtype in _ATTRIBUTE_DTYPES.items()
            )
            yield Chunk(
                segment=segment.copy(),
                size=size.copy(),
                nodes=RaggedArray.from_arrays(offsets, nodes),
                checksum=batch["checksum"][row].as_py(),
                customer=customer.copy(),
                adjustments=adjustments.reshape(len(size), len(adjustments) // max(len(size), 1)).copy(),
                values=values.copy(),
            )


def get_size_band(size: np.ndarray) -> np.ndarray:
    """Return floor(log2(`size`))."""
    return np.frexp(size)[1].astype(np.int64) - 1
