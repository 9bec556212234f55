"""Worker code that computes the `statistics` column of a chunk."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from hierarules_spark.baskets.chunks import STATISTIC_TYPE, Chunk, StatisticKind, get_size_band


def compute_statistics(
    chunk: Chunk, rows: pa.Table, dropped_basket_count: int, split_key_count: int, spanning_counts: np.ndarray
) -> pa.StructArray:
    """Return the records of every `StatisticKind` for `chunk`, which was encoded from `rows`."""
    totals = {
        StatisticKind.DROPPED_BASKET_COUNT: dropped_basket_count,
        StatisticKind.ROW_COUNT: len(rows),
        StatisticKind.CHECKSUM: chunk.checksum,
        StatisticKind.SPLIT_KEY_COUNT: split_key_count,
    }
    statistics = [
        _count_nodes(chunk),
        _count_baskets(chunk),
        _build_statistics(
            StatisticKind.SPANNING_BASKET_COUNT, spanning_counts, key=np.arange(len(spanning_counts))
        ),
        *(_build_statistics(kind, np.array([total])) for kind, total in totals.items()),
    ]
    if "day_0" in rows.column_names and "day_1" not in rows.column_names:
        days, counts = (array.to_numpy() for array in pc.value_counts(rows["day_0"].drop_null()).flatten())
        statistics.append(_build_statistics(StatisticKind.DAY_ROW_COUNT, counts, key=days))
    return pa.concat_arrays(statistics)


def _count_nodes(chunk: Chunk) -> pa.StructArray:
    """Multiply the (segment, band) by basket incidence matrix with the basket by node one."""
    offsets, nodes = chunk.nodes
    basket_count = len(chunk.size)
    keys = chunk.segment.astype(np.int64) << 32 | get_size_band(chunk.size)
    keys, rows = np.unique(keys, return_inverse=True)
    membership = sparse.csr_array(
        (np.ones(basket_count, np.int32), (rows, np.arange(basket_count))), (len(keys), basket_count)
    )
    contents = sparse.csr_array(
        (np.ones(len(nodes), np.int32), nodes, offsets), (basket_count, nodes.max(initial=0) + 1)
    )
    counts = (membership @ contents).tocoo()
    keys = keys[counts.row]
    return _build_statistics(
        StatisticKind.NODE_COUNT, counts.data, segment=keys >> 32, band=keys & 0xFFFFFFFF, key=counts.col
    )


def _count_baskets(chunk: Chunk) -> pa.StructArray:
    packed, counts = np.unique(chunk.segment.astype(np.int64) << 32 | chunk.size, return_counts=True)
    sizes = packed & 0xFFFFFFFF
    return _build_statistics(
        StatisticKind.BASKET_COUNT, counts, segment=packed >> 32, band=get_size_band(sizes), key=sizes
    )


def _build_statistics(kind: StatisticKind, values: np.ndarray, **fields: np.ndarray) -> pa.StructArray:
    """Return a `STATISTIC_TYPE` record for each of `values`. Fields that are not in `fields` are 0."""
    columns = {"kind": np.full(len(values), kind.value), "value": values, **fields}
    zeros = np.zeros(len(values), np.int32)
    arrays = [pa.array(columns.get(field.name, zeros), field.type) for field in STATISTIC_TYPE]
    return pa.StructArray.from_arrays(arrays, fields=list(STATISTIC_TYPE))
