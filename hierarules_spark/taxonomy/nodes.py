"""The display attributes of a run's nodes: labels, parents and paths."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from hierarules_spark.taxonomy.graph import Graph, encode_strings, take_or_null

_PATH_SEPARATOR = " > "
_NODES_PER_CHUNK = 200_000  # an Arrow string array is limited to 2 GB


class Nodes:
    """Every node of the taxonomy, and every observed item that it lacks. Arrays are indexed by node id."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.name = pc.coalesce(graph.name, graph.code)
        # the ancestor count, which exceeds every ancestor's
        self.ancestor_counts = np.diff(graph.ancestors.indptr)

    def __len__(self) -> int:
        return len(self.name)

    @cached_property
    def label(self) -> pa.Array:
        """Unique names: a duplicate name gets the first qualifier that makes it unique."""
        has_duplicate_name = _is_duplicate(self.name)
        duplicate_ids = np.flatnonzero(has_duplicate_name)
        if not len(duplicate_ids):
            return self.name
        names = self.name.take(duplicate_ids)
        unique_names = pa.nulls(len(duplicate_ids), pa.string())
        for qualifiers in self._generate_qualifiers(duplicate_ids):
            candidates = _append_qualifiers(names, qualifiers)
            unique_names = pc.coalesce(unique_names, pc.if_else(_is_duplicate(candidates), None, candidates))
        labels = pc.replace_with_mask(
            self.name, pa.array(has_duplicate_name), pc.coalesce(unique_names, names)
        )
        while (is_collision := _is_duplicate(labels)).any():  # a qualified name can equal an unqualified one
            with_keys = _append_qualifiers(labels, self.graph.key)
            labels = pc.if_else(is_collision & has_duplicate_name, with_keys, labels)
        return labels

    def _generate_qualifiers(self, node_ids: np.ndarray) -> Iterator[pa.Array]:
        """Yield qualifiers by priority: `WHITE LANTERN (71053)`, `sausage (level2)`, `CHEESE (GROCERY)`."""
        names, codes, levels = (
            array.take(node_ids) for array in (self.name, self.graph.code, self.graph.level)
        )
        parent_ids = self._first_parent_ids[node_ids]
        parent_names = take_or_null(self.name, parent_ids)
        parent_paths = take_or_null(_build_paths(self.name, self._first_parent_ids), parent_ids)
        is_item_name = pc.is_in(names, names.filter(pc.equal(levels, self.graph.item_level)))
        yield pc.if_else(pc.equal(codes, names), None, codes)
        yield pc.if_else(is_item_name, levels, None)
        yield pc.if_else(pc.equal(parent_names, names), None, parent_names)
        yield levels
        yield parent_paths
        yield pc.binary_join_element_wise(levels, parent_paths, " in ")
        yield self.graph.key.take(node_ids)

    @cached_property
    def label_ranks(self) -> np.ndarray:
        """Each node's index in the sorted labels."""
        return _invert_permutation(pc.sort_indices(self.label))

    @cached_property
    def _first_parent_ids(self) -> np.ndarray:
        return _select_min_rank_parents(self.graph.parents, self.tie_break_ranks)

    @cached_property
    def tie_break_ranks(self) -> np.ndarray:
        """The ranks that order a node's parents if their basket counts are equal: by name, then by path."""
        parents = self.graph.parents
        ranks = np.zeros(len(self), np.int64)
        candidate_ids = np.unique(parents[np.diff(parents.indptr) > 1].indices)
        if len(candidate_ids):
            # A node's parents can share a name only in a level table, where a category has one path.
            paths = _build_paths(self.name, _select_min_rank_parents(parents, ranks))
            table = pa.table({"name": self.name, "path": paths, "key": self.graph.key}).take(candidate_ids)
            sort_keys = [(column, "ascending") for column in table.column_names]
            ranks[candidate_ids] = _invert_permutation(pc.sort_indices(table, sort_keys))
        return ranks

    def choose_parents(
        self, parents: sparse.csr_matrix, node_ids: np.ndarray, basket_counts: np.ndarray
    ) -> np.ndarray:
        """For each row of `parents`, return the column with the minimum of `basket_counts`, or -1.

        Column `i` is the node `node_ids[i]`.
        """
        return choose_parents(parents, self.tie_break_ranks[node_ids], basket_counts)

    @cached_property
    def table(self) -> pa.Table:
        """The columns of the `items` table that do not depend on counts, with a row per node id."""
        sorted_ids = np.argsort(self.label_ranks)
        ancestors = self.graph.ancestors[:, sorted_ids].sorted_indices()
        labels = self.label.take(sorted_ids)
        offsets = range(0, len(self), _NODES_PER_CHUNK)
        chunks = (ancestors[offset : offset + _NODES_PER_CHUNK] for offset in offsets)
        return pa.table(
            {
                "item": self.label,
                "key": self.graph.key,
                "code": self.graph.code,
                "name": self.name,
                "level": self.graph.level,
                "ancestors": pa.chunked_array(
                    pa.ListArray.from_arrays(chunk.indptr.astype(np.int32), labels.take(chunk.indices))
                    for chunk in chunks
                ),
            }
        )

    def build_item_table(self, node_ids: np.ndarray, parent_indices: np.ndarray) -> pa.Table:
        """Return the rows `node_ids` of `table`, with the columns `path` and `parent`.

        `parent_indices` are indices into `node_ids`, or -1 for a root.
        """
        paths = _build_paths(self.name.take(node_ids), parent_indices)
        table = self.table.take(node_ids).append_column("path", paths)
        return table.append_column("parent", take_or_null(self.label.take(node_ids), parent_indices))


def choose_parents(
    parents: sparse.csr_matrix, tie_break_ranks: np.ndarray, basket_counts: np.ndarray
) -> np.ndarray:
    """For each row of `parents`, return the column with the minimum of `basket_counts`, or -1."""
    return _select_min_rank_parents(
        parents, _invert_permutation(np.lexsort((tie_break_ranks, basket_counts)))
    )


def _build_paths(names: pa.Array, parent_indices: np.ndarray) -> pa.Array:
    """Return each node's path: the `names` from its root to itself."""
    internal_indices = np.unique(parent_indices[parent_indices >= 0])
    paths, ancestor_indices = names.take(internal_indices), parent_indices[internal_indices]
    while (ancestor_indices >= 0).any():
        paths = _join_paths(take_or_null(names, ancestor_indices), paths)
        ancestor_indices = np.where(ancestor_indices >= 0, parent_indices[ancestor_indices], -1)
    path_indices = np.where(parent_indices >= 0, np.searchsorted(internal_indices, parent_indices), -1)
    return _join_paths(take_or_null(paths, path_indices), names)


def _select_min_rank_parents(parents: sparse.csr_matrix, ranks: np.ndarray) -> np.ndarray:
    """For each row of `parents`, return the column with the minimum of `ranks`; -1 for an empty row."""
    columns = np.full(parents.shape[0], -1)
    has_parent = np.diff(parents.indptr) > 0
    sort_keys = ranks[parents.indices].astype(np.int64) << 32 | parents.indices
    columns[has_parent] = np.minimum.reduceat(sort_keys, parents.indptr[:-1][has_parent]) & 0xFFFFFFFF
    return columns


def _invert_permutation(permutation: np.ndarray | pa.Array) -> np.ndarray:
    inverse = np.empty(len(permutation), np.int64)
    inverse[np.asarray(permutation)] = np.arange(len(permutation))
    return inverse


def _is_duplicate(strings: pa.Array) -> np.ndarray:
    group_ids = encode_strings(strings) + 1
    return np.bincount(group_ids)[group_ids] > 1


def _append_qualifiers(names: pa.Array, qualifiers: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(names, " (", qualifiers, ")", "")


def _join_paths(prefixes: pa.Array, paths: pa.Array) -> pa.Array:
    """Prepend `prefixes` to `paths`. A null prefix leaves its path unchanged."""
    return pc.coalesce(pc.binary_join_element_wise(prefixes, paths, _PATH_SEPARATOR), paths)
