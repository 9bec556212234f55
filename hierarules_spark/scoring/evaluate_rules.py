"""Worker code that counts the selected rules in each group of baskets."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from hierarules_spark.arrays.ragged import RaggedArray, compute_offsets
from hierarules_spark.baskets.chunks import ANONYMOUS, VALUE_SCALE, get_size_band, read_chunks
from hierarules_spark.scoring.evaluate_statistics import GroupCounts, split_groups
from hierarules_spark.scoring.trie import build_trie, group_by_state

BASKET_SCHEMA = pa.schema(
    {
        **dict.fromkeys(["group", "shard", "segment", "band"], pa.int32()),
        "customer": pa.int64(),
        "nodes": pa.list_(pa.int32()),
        "values": pa.list_(pa.float64()),
    }
)
# The nonzero counters of some of a group's baskets, as int64 indices and float64 values.
COUNTER_SCHEMA = pa.schema({"group": pa.int32(), "indices": pa.binary(), "values": pa.binary()})

_BASKETS_PER_SHARD = 5_000


class BasketSplitter:
    """Turns chunks into rows of `BASKET_SCHEMA`, with only the nodes `node_ids`, as indices into that array.

    A group is divided into shards, each with all the baskets of its customers, so customer counts add up.
    `group_ids`, `segment_ids` and `basket_counts` are indexed by the segment ids of the chunks.
    """

    def __init__(
        self, node_ids: np.ndarray, group_ids: np.ndarray, segment_ids: np.ndarray, basket_counts: np.ndarray
    ) -> None:
        self._node_ids, self._group_ids, self._segment_ids = node_ids, group_ids, segment_ids
        self._shard_counts = np.bincount(group_ids, basket_counts).astype(np.int64) // _BASKETS_PER_SHARD + 1

    def split_chunks(self, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        node_indices = np.full(self._node_ids.max(initial=0) + 2, -1, np.int32)  # the last is for higher ids
        node_indices[self._node_ids] = np.arange(len(self._node_ids))
        for chunk in read_chunks(batches):
            basket_count, groups = len(chunk.size), self._group_ids[chunk.segment]
            nodes = node_indices.take(chunk.nodes.values, mode="clip")
            is_used = nodes >= 0
            offsets = compute_offsets(is_used)[chunk.nodes.offsets].astype(np.int32)
            customers = chunk.customer if len(chunk.customer) else np.full(basket_count, ANONYMOUS)
            shard_keys = np.where(customers == ANONYMOUS, np.arange(basket_count), customers)
            values = (offsets, chunk.values[is_used]) if len(chunk.values) else (0 * offsets, chunk.values)
            columns = {
                "group": groups,
                "shard": shard_keys % self._shard_counts[groups],
                "segment": self._segment_ids[chunk.segment],
                "band": get_size_band(chunk.size),
                "customer": customers,
                "nodes": pa.ListArray.from_arrays(offsets, nodes[is_used]),
                "values": pa.ListArray.from_arrays(*values),
            }
            yield pa.RecordBatch.from_pydict(columns, BASKET_SCHEMA)


class RuleCounter:
    """Counts each rule and its two sides by size band.

    Rows `2 * rule` and `2 * rule + 1` of `sides` are the node ids of the antecedent and the consequent.
    `value_nodes` has the same rows, with the nodes whose values add up to that side's.
    """

    def __init__(
        self,
        sides: RaggedArray,
        value_nodes: RaggedArray,
        segment_ids: np.ndarray,
        *,
        segment_count: int,
        band_count: int,
        has_customer: bool,
    ) -> None:
        self.node_ids = np.union1d(sides.values, value_nodes.values)
        sides, self._value_nodes = (
            RaggedArray.from_arrays(rows.offsets, np.searchsorted(self.node_ids, rows.values))
            for rows in (sides, value_nodes)
        )
        # Every side, and then every rule's itemset, which is two adjacent sides.
        sizes = np.concatenate([sides.get_sizes(), np.diff(sides.offsets[::2])])
        itemsets = RaggedArray(compute_offsets(sizes), np.tile(sides.values, 2))
        self._trie, states = build_trie(
            itemsets, np.concatenate([np.repeat(segment_ids, 2), segment_ids]), segment_count
        )
        side_states, self._rule_states = np.split(states, [2 * len(segment_ids)])
        self._states = np.stack([segment_ids, side_states[::2], side_states[1::2]])
        self._rules_by_state = group_by_state(self._trie, self._rule_states)
        self._band_count, self._has_customer = band_count, has_customer

    def count_groups(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """Yield a row of `COUNTER_SCHEMA` per group in `batches`, which are sorted by group and customer."""
        from hierarules_spark.scoring.kernel import count_matches  # only workers import Numba

        for group, parts in split_groups(batches):
            counters = self._allocate_counters()
            last_customers = np.full(self._trie.state_count, ANONYMOUS, np.int64)
            for rows in parts:
                count_matches(
                    self._trie,
                    RaggedArray.from_arrow(rows["nodes"]),
                    np.array(rows["segment"]),
                    np.array(rows["band"]),
                    np.array(rows["customer"] if self._has_customer else [], np.int64),
                    np.array(rows["values"].flatten()),
                    self._rules_by_state,
                    self._value_nodes,
                    len(self.node_ids),
                    last_customers,
                    self._split_counters(counters),
                )
            indices = np.flatnonzero(counters != 0)
            columns = [[group], [indices.tobytes()], [counters[indices].tobytes()]]
            yield pa.record_batch(columns, schema=COUNTER_SCHEMA)

    def decode_counts(self, rows: pa.Table) -> GroupCounts:
        """Add up the rows of `COUNTER_SCHEMA` of one group."""
        counters = self._allocate_counters()
        for indices, values in zip(rows["indices"], rows["values"], strict=True):
            counters[np.frombuffer(indices.as_buffer(), np.int64)] += np.frombuffer(values.as_buffer())
        band_counts, customer_counts, side_values = self._split_counters(counters)
        expected_counts = np.zeros(len(self._rule_states))
        for counts in band_counts[band_counts[:, : self._trie.root_count].any(axis=1)]:
            basket_counts, antecedent_counts, consequent_counts = counts[self._states]
            expected_counts += antecedent_counts * consequent_counts / np.maximum(basket_counts, 1)
        counts = band_counts.sum(axis=0)
        basket_counts, antecedent_counts, consequent_counts = counts[self._states]
        return {
            "basket_count": basket_counts,
            "count": counts[self._rule_states],
            "antecedent_count": antecedent_counts,
            "consequent_count": consequent_counts,
            "expected_count": expected_counts,
            "customer_count": customer_counts[self._rule_states],
            "antecedent_value": side_values[::2] / VALUE_SCALE,
            "consequent_value": side_values[1::2] / VALUE_SCALE,
        }

    def _allocate_counters(self) -> np.ndarray:
        """Return all counters as one array. float64 represents integers exactly up to 2^53."""
        return np.zeros((self._band_count + 1) * self._trie.state_count + 2 * len(self._rule_states))

    def _split_counters(self, counters: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return views of the baskets by [band, state], the customers by state and the values by side."""
        size = (self._band_count + 1) * self._trie.state_count
        state_counters = counters[:size].reshape(self._band_count + 1, -1)
        return state_counters[:-1], state_counters[-1], counters[size:]
