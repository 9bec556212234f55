"""Tests of the encoded chunks and their statistics. They also pass with NUMBA_DISABLE_JIT=1."""

from collections import Counter

import numpy as np
import pytest

from hierarules_spark.baskets import encoding
from hierarules_spark.baskets.chunks import StatisticKind, read_chunks
from tests.fpgrowth.inputs import Dataset, sum_checksums

# Segments alternate, and each pair of baskets shares a key. The sizes are 2, 2, 1, 4 and 3.
DATASET = Dataset(
    baskets=[[1, 2, 2], [1, 3], [3] * 20, [1, 2, 3, 4], [1, 2, 9]], parents={1: 9, 2: 9}, segment_count=2
)


@pytest.fixture(autouse=True, params=[1, 1000], ids=["multiple_chunks", "single_chunk"])
def chunk_row_count(request, monkeypatch):
    monkeypatch.setattr(encoding, "CHUNK_ROW_COUNT", request.param)


def test_encoding_groups_rows_by_key_and_segment_columns_only():
    actual = [
        (segment, size, sorted(nodes))
        for chunk in read_chunks(iter(DATASET.encode()))
        for segment, size, nodes in zip(
            chunk.segment, chunk.size, np.split(chunk.nodes.values, chunk.nodes.offsets[1:-1]), strict=True
        )
    ]

    assert actual == [
        (0, 2, [1, 2, 9]),
        (1, 2, [1, 3, 9]),
        (0, 1, [3]),
        (1, 4, [1, 2, 3, 4, 9]),
        (0, 3, [1, 2, 9]),
    ]


def test_statistics_count_retained_and_dropped_baskets():
    batches = DATASET.encode(min_size=2, max_size=3)
    actual = Counter()
    for batch in batches:
        for record in batch["statistics"].flatten().to_pylist():
            actual[record["kind"], record["segment"], record["key"], record["band"]] += record["value"]

    assert dict(actual) == {
        **{(StatisticKind.NODE_COUNT, 0, node, 1): 2 for node in (1, 2, 9)},
        **{(StatisticKind.NODE_COUNT, 1, node, 1): 1 for node in (1, 3, 9)},
        (StatisticKind.BASKET_COUNT, 0, 2, 1): 1,
        (StatisticKind.BASKET_COUNT, 0, 3, 1): 1,
        (StatisticKind.BASKET_COUNT, 1, 2, 1): 1,
        (StatisticKind.DROPPED_BASKET_COUNT, 0, 0, 0): 2,
        (StatisticKind.SPLIT_KEY_COUNT, 0, 0, 0): 2,
        (StatisticKind.ROW_COUNT, 0, 0, 0): 32,
        (StatisticKind.CHECKSUM, 0, 0, 0): sum_checksums(batches),
    }
