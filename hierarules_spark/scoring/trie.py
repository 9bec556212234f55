"""The prefix tree of itemsets that `recommend` and `evaluate` match baskets against."""

from typing import NamedTuple

import numpy as np

from hierarules_spark.arrays.ragged import RaggedArray, compute_offsets


class Trie(NamedTuple):
    """A forest with a tree per segment. Each state represents the set of nodes on its path."""

    root_count: int  # state `s` is the root of segment `s`; edge `e` leads to state `root_count + e`
    edges: RaggedArray  # per state, the nodes that label its outgoing edges, ascending

    @property
    def state_count(self) -> int:
        return len(self.edges.offsets) - 1


def build_trie(itemsets: RaggedArray, segment_ids: np.ndarray, segment_count: int) -> tuple[Trie, np.ndarray]:
    """Return the trie of `itemsets`, and the state of each. Equal itemsets of a segment share one."""
    nodes = itemsets.values[np.lexsort((itemsets.values, itemsets.get_row_indices()))]
    sizes = itemsets.get_sizes()
    states, state_count = segment_ids.astype(np.int64), segment_count
    edges_by_depth = [np.empty(0, np.int64)]  # an edge is encoded as `source state << 32 | node`
    for depth in range(sizes.max(initial=0)):
        active_rows = np.flatnonzero(sizes > depth)
        row_edges = states[active_rows] << 32 | nodes[itemsets.offsets[active_rows] + depth]
        distinct_edges, edge_indices = np.unique(row_edges, return_inverse=True)
        states[active_rows] = state_count + edge_indices
        state_count += len(distinct_edges)
        edges_by_depth.append(distinct_edges)
    edges = np.concatenate(edges_by_depth)
    edge_offsets = compute_offsets(np.bincount(edges >> 32, minlength=state_count))
    return Trie(segment_count, RaggedArray.from_arrays(edge_offsets, edges & 0xFFFFFFFF)), states


def group_by_state(trie: Trie, states: np.ndarray) -> RaggedArray:
    """Return, for each state of `trie`, the ascending indices at which it occurs in `states`."""
    offsets = compute_offsets(np.bincount(states, minlength=trie.state_count))
    return RaggedArray.from_arrays(offsets, np.argsort(states, kind="stable"))
