"""Finding the runs of equal keys in a sorted stream of Arrow batches."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def split_at_key_boundaries(
    batches: Iterator[pa.RecordBatch], key_columns: Sequence[str], target_row_count: int
) -> Iterator[tuple[pa.Table, np.ndarray]]:
    """Yield tables of about `target_row_count` rows that split no run, each with the offsets of its runs."""
    buffered: list[pa.RecordBatch] = []
    new_row_count = 0
    for batch in batches:
        buffered.append(batch)
        new_row_count += batch.num_rows
        if new_row_count >= target_row_count:
            rows = pa.Table.from_batches(buffered)
            offsets = find_key_offsets(rows, key_columns)[:-1]  # the last run may be incomplete
            if offsets[-1]:
                yield rows.slice(0, offsets[-1]), offsets
            buffered, new_row_count = rows.slice(offsets[-1]).to_batches(), 0
    if any(batch.num_rows for batch in buffered):
        rows = pa.Table.from_batches(buffered)
        yield rows, find_key_offsets(rows, key_columns)


def find_key_offsets(rows: pa.Table, key_columns: Sequence[str]) -> np.ndarray:
    """Return the first row of each run of equal `key_columns`, followed by the number of `rows`."""
    is_boundary = np.zeros(len(rows) + 1, bool)
    is_boundary[[0, -1]] = True
    for name in key_columns:
        column = rows[name].combine_chunks()
        is_boundary[1:-1] |= np.asarray(pc.not_equal(column[1:], column[:-1]))
    return np.flatnonzero(is_boundary)
