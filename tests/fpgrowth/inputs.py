"""Builders of the kernel's inputs that do not use Spark."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from hierarules_spark.arrays.ragged import RaggedArray, compute_offsets
from hierarules_spark.baskets.chunks import read_chunks
from hierarules_spark.baskets.encoding import encode_baskets
from hierarules_spark.fpgrowth.ranking import Ranking

NODE_COUNT = 100
BATCH_ROW_COUNT = 7


def create_ragged_array(rows):
    offsets = compute_offsets([len(row) for row in rows])
    return RaggedArray.from_arrays(offsets, [value for row in rows for value in row])


def sum_checksums(batches):
    return sum(chunk.checksum for chunk in read_chunks(iter(batches)))


@dataclass(frozen=True)
class Dataset:
    """Baskets of node ids. Basket `i` is in segment `i % segment_count`."""

    baskets: list[list[int]]
    parents: dict[int, int] = field(default_factory=dict)
    segment_count: int = 1

    def get_ancestors(self, node):
        return [self.parents[node], *self.get_ancestors(self.parents[node])] if node in self.parents else []

    def expand_baskets(self):
        """Yield the segment, the size band and the set of items and ancestors of each basket."""
        for index, basket in enumerate(self.baskets):
            nodes = {node for item in basket for node in (item, *self.get_ancestors(item))}
            yield index % self.segment_count, len(set(basket)).bit_length() - 1, nodes

    def encode(self, min_size=1, max_size=None):
        """Return the batches of chunks. Baskets in different segments share their keys."""
        rows = [
            {
                "receipt": index // self.segment_count,
                "store": index % self.segment_count,
                "node": item,
                "ancestor_set_id": item,
                "unrelated_column": position,
            }
            for index, basket in enumerate(self.baskets)
            for position, item in enumerate(basket)
        ]
        batches = encode_baskets(
            iter(pa.Table.from_pylist(rows).to_batches(BATCH_ROW_COUNT)),
            key_columns=["receipt"],
            segment_column="store" if self.segment_count > 1 else None,
            ancestor_sets=create_ragged_array([self.get_ancestors(node) for node in range(NODE_COUNT)]),
            node_count=NODE_COUNT,
            min_size=min_size,
            max_size=max_size,
        )
        return list(batches)

    def build_ranking(self, min_count, band_count=1, required_node=None):
        """Rank the frequent nodes. The last band includes all larger baskets.

        `required_node` is a root that is the only member of the only required mask.
        """
        baskets_by_band = np.zeros((self.segment_count, band_count), np.int64)
        by_band = np.zeros((self.segment_count, NODE_COUNT, band_count), np.int64)
        totals = Counter()
        for segment, band, nodes in self.expand_baskets():
            baskets_by_band[segment, min(band, band_count - 1)] += 1
            by_band[segment, list(nodes), min(band, band_count - 1)] += 1
            totals.update((segment, node) for node in nodes)
        pairs = [pair for pair, total in totals.items() if total >= min_count]
        pairs.sort(key=lambda pair: (pair[0], -totals[pair], len(self.get_ancestors(pair[1]))))
        ranks = {pair: rank for rank, pair in enumerate(pairs)}
        ancestors = [[ranks[segment, other] for other in self.get_ancestors(node)] for segment, node in pairs]
        segments, nodes = np.array(pairs, np.int64).reshape(-1, 2).T
        constraint_bits = np.array([node == required_node for node in nodes.tolist()], np.int64)
        return Ranking(
            segment=segments,
            node=nodes,
            by_band=by_band[segments, nodes],
            min_count=np.full(len(pairs), min_count),
            parent=np.array([row[0] if row else -1 for row in ancestors]),
            ancestors=create_ragged_array(ancestors),
            is_searched=np.ones(len(pairs), bool),
            constraint_bits=constraint_bits,
            direct_constraint_bits=constraint_bits,
            all_constraint_bits=int(required_node is not None),
            baskets_by_band=baskets_by_band,
            band_numbers=np.arange(band_count),
        )
