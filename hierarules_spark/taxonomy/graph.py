"""A taxonomy as a graph over integer node ids. It is columnar, so it scales to millions of items."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.common.formatting import format_truncated_list
from hierarules_spark.taxonomy.names import ITEM, MAX_LEVELS, fold_case

MAX_ANCESTOR_PAIRS = 200_000_000
EMPTY_STRING_ARRAY = pa.array([], pa.string())


@dataclass(frozen=True)
class Graph:
    """Nodes and edges. The string arrays are indexed by node id."""

    key: pa.Array
    code: pa.Array  # the node's value in the taxonomy table
    name: pa.Array  # a display name, or null if there is only the code
    level: pa.Array
    parents: sparse.csr_matrix  # [child, parent]
    ancestors: sparse.csr_matrix  # [node, ancestor]
    item_node_ids: np.ndarray  # the nodes that can occur in a basket
    item_level: str = ITEM
    # The codes that must not occur in a basket, keyed by the end of their error message.
    invalid_item_codes: dict[str, pa.Array] = field(default_factory=dict)
    notes: tuple[str, ...] = ()  # on the values of the taxonomy tables that were treated as missing


class GraphBuilder:
    """Collects the nodes of a taxonomy level by level, and the edges between them."""

    def __init__(self, ignore_case: bool) -> None:
        self.ignore_case = ignore_case
        self.key = self.code = self.level = EMPTY_STRING_ARRAY
        self._edges = [np.empty((2, 0), np.int64)]

    def add_nodes(
        self, codes: pa.Array, namespace: str, level: str, parent_ids: np.ndarray | None = None
    ) -> np.ndarray:
        """Add a node per distinct code, or per (parent id, code). Return each row's node id, -1 for null."""
        folded = fold_case(codes, self.ignore_case)
        identity = encode_strings(folded)
        valid_rows = np.flatnonzero(identity >= 0)
        if parent_ids is not None:
            identity = identity + (parent_ids + 1) * len(codes)
        if self.ignore_case:  # the retained spelling must not depend on the order of the rows
            valid_rows = valid_rows[pc.sort_indices(codes.take(valid_rows)).to_numpy()]
        _, first_indices, inverse = np.unique(identity[valid_rows], return_index=True, return_inverse=True)
        rows = valid_rows[first_indices]

        keys = build_keys(namespace, folded.take(rows))
        if parent_ids is not None:
            parent_keys = take_or_null(self.key, parent_ids[rows])
            keys = pc.coalesce(pc.binary_join_element_wise(parent_keys, keys, "/"), keys)
        node_ids = np.full(len(codes), -1)
        node_ids[valid_rows] = len(self.key) + inverse
        self.key = pa.concat_arrays([self.key, keys])
        self.code = pa.concat_arrays([self.code, codes.take(rows)])
        self.level = pa.concat_arrays([self.level, pa.repeat(level, len(rows))])
        return node_ids

    def add_edges(self, child_ids: np.ndarray, parent_ids: np.ndarray) -> None:
        """Add an edge for each pair in which neither id is -1."""
        self._edges.append(np.stack([child_ids, parent_ids])[:, (child_ids >= 0) & (parent_ids >= 0)])

    def build(self, item_node_ids: np.ndarray) -> tuple[Graph, np.ndarray]:
        """Return the graph and each node's height: the length of its longest path to a leaf."""
        node_count = len(self.key)
        child_ids, parent_ids = np.concatenate(self._edges, axis=1)
        parents = sparse.csr_matrix(
            (np.ones(len(child_ids), bool), (child_ids, parent_ids)), shape=(node_count, node_count)
        )
        ancestors, heights = self._compute_transitive_closure(parents)
        is_item = np.zeros(node_count, bool)
        is_item[item_node_ids[item_node_ids >= 0]] = True
        names = pa.nulls(node_count, pa.string())
        graph = Graph(self.key, self.code, names, self.level, parents, ancestors, np.flatnonzero(is_item))
        return graph, heights

    def _compute_transitive_closure(self, parents: sparse.csr_matrix) -> tuple[sparse.csr_matrix, np.ndarray]:
        """Return the [node, ancestor] matrix and each node's height."""
        ancestors = frontier = parents
        heights = np.zeros(parents.shape[0], np.int64)
        for distance in range(1, MAX_LEVELS + 1):
            if not frontier.nnz:
                return ancestors, heights
            if np.diff(parents.indptr)[frontier.indices].sum() + ancestors.nnz > MAX_ANCESTOR_PAIRS:
                break
            heights[frontier.indices] = distance
            frontier = frontier @ parents
            ancestors = ancestors + frontier
            if frontier.diagonal().any():
                break
        self._validate_acyclic(parents)
        example = self.code[int(frontier.nonzero()[0][0])].as_py()
        raise HierarulesError(
            f"The taxonomy has more than {MAX_LEVELS} levels or {MAX_ANCESTOR_PAIRS:,} pairs of node and "
            f"ancestor, for example among the ancestors of {example!r}. "
            "Check that its columns are child and parent."
        )

    def _validate_acyclic(self, parents: sparse.csr_matrix) -> None:
        from scipy.sparse.csgraph import connected_components

        _, component_ids = connected_components(parents, connection="strong")
        component_sizes = np.bincount(component_ids)
        if component_sizes.max() > 1:
            cycle = sorted(self.code.filter(pa.array(component_ids == component_sizes.argmax())).to_pylist())
            raise HierarulesError(
                f"The taxonomy has a cycle: {format_truncated_list(cycle, 10)} are ancestors of one another. "
                "Remove one of their edges. If distinct nodes share a name, use an edge table per level."
            )


def encode_strings(strings: pa.Array) -> np.ndarray:
    """Return the dictionary index of each of `strings`, in order of first occurrence; -1 for null."""
    return strings.dictionary_encode().indices.fill_null(-1).to_numpy().astype(np.int64)


def take_or_null(strings: pa.Array, indices: np.ndarray) -> pa.Array:
    """Return `strings[indices]`, with null where an index is -1."""
    return strings.take(pa.array(indices, mask=indices < 0))


def build_keys(namespace: str, codes: pa.Array) -> pa.Array:
    """Return "namespace:code" for each of `codes`, escaped so that distinct nodes have distinct keys."""
    parts = pa.concat_arrays([pa.array([namespace]), codes])
    for character in "\\/:":
        parts = pc.replace_substring(parts, character, "\\" + character)
    return pc.binary_join_element_wise(parts[0], parts[1:], ":")


def get_min_strings(id_count: int, ids: np.ndarray, strings: pa.Array) -> pa.Array:
    """For each id < `id_count`, return the minimum of the `strings` that have that id in `ids`, or null."""
    order = pc.sort_indices(strings).to_numpy().astype(np.int64)[: len(strings) - strings.null_count]
    distinct_ids, first_indices = np.unique(ids[order], return_index=True)
    min_indices = np.full(id_count, -1)
    min_indices[distinct_ids[distinct_ids >= 0]] = order[first_indices[distinct_ids >= 0]]
    return take_or_null(strings, min_indices)
