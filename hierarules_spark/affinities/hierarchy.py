"""The taxonomy as the affinity search sees it: indexed by rank, and without a root above every node."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from hierarules_spark.arrays.ragged import RaggedArray
from hierarules_spark.taxonomy.nodes import Nodes

# A root is still above every node if items without a parent have less than this fraction of all item counts.
_MAX_PARENTLESS_FRACTION = 0.05


@dataclass(frozen=True)
class ObservedNodes:
    """The nodes that occur in a basket. Ranks are by descending count over all segments, ancestors first."""

    node_ids: np.ndarray
    is_item: np.ndarray

    @classmethod
    def from_counts(cls, nodes: Nodes, counts: np.ndarray, item_node_ids: np.ndarray) -> "ObservedNodes":
        """`counts` has the number of baskets for each node id."""
        node_ids = np.flatnonzero(counts)
        node_ids = node_ids[np.lexsort((nodes.ancestor_counts[node_ids], -counts[node_ids]))]
        return cls(node_ids, np.isin(node_ids, item_node_ids))

    def get_ranks(self, node_ids: np.ndarray) -> np.ndarray:
        """Return the rank of each of `node_ids`, or -1 for -1 and for a node that no basket contains."""
        ranks = np.full(max(self.node_ids.max(), node_ids.max(initial=0)) + 2, -1, np.int32)
        ranks[self.node_ids] = np.arange(len(self.node_ids))
        return ranks[node_ids]


@dataclass(frozen=True)
class Hierarchy:
    """The relations among the first ranks of `ObservedNodes`: those that may be eligible in some segment."""

    is_ignored: np.ndarray  # the roots above every node. Only `parents` refers to them
    parents: sparse.csr_matrix  # [child, parent]
    tie_break_ranks: np.ndarray  # see `choose_parents`
    label_ranks: np.ndarray
    ancestors: RaggedArray
    overlaps: RaggedArray  # the ranks that have an observed item in common with a rank
    categories: sparse.csr_matrix  # [rank, category]; `same_category` holds for two ranks in one category
    is_parentless_item: np.ndarray
    components: np.ndarray  # per rank: its connected component, which in a tree represents its root

    def __len__(self) -> int:
        return len(self.is_ignored)


def build_hierarchy(nodes: Nodes, observed: ObservedNodes, counts: np.ndarray, min_count: int) -> Hierarchy:
    """Relate the nodes whose element of `counts`, which is indexed by node id, reaches `min_count`."""
    graph, item_ids = nodes.graph, observed.node_ids[observed.is_item]
    node_ids = observed.node_ids[counts[observed.node_ids] >= min_count]
    is_item = observed.is_item[: len(node_ids)]
    is_ignored = _select_universal_roots(nodes, counts, item_ids)[node_ids]

    all_parents = graph.parents[node_ids][:, node_ids]
    parents = _mask_columns(all_parents, ~is_ignored)
    ancestors = _mask_columns(graph.ancestors[node_ids][:, node_ids], ~is_ignored)
    is_root = np.diff(parents.indptr) == 0
    root_parents = _mask_columns(parents, is_root)
    # Nodes that share an ancestor other than a root also share one that is the child of a root.
    categories = _mask_columns(ancestors, np.diff(root_parents.indptr) > 0)
    categories += _mask_columns(root_parents.T, is_item).T

    identity = sparse.identity(len(nodes), bool, "csr")
    nodes_by_item = _mask_columns((graph.ancestors[item_ids] + identity[item_ids])[:, node_ids], ~is_ignored)
    overlaps = (nodes_by_item.T @ nodes_by_item).tocsr()
    return Hierarchy(
        is_ignored=is_ignored,
        parents=all_parents,
        tie_break_ranks=nodes.tie_break_ranks[node_ids],
        label_ranks=nodes.label_ranks[node_ids],
        ancestors=RaggedArray.from_arrays(ancestors.indptr, ancestors.indices),
        overlaps=RaggedArray.from_arrays(overlaps.indptr, overlaps.indices),
        categories=categories,
        is_parentless_item=is_root & is_item,
        components=connected_components(parents, directed=False)[1],
    )


def _select_universal_roots(nodes: Nodes, counts: np.ndarray, item_ids: np.ndarray) -> np.ndarray:
    """Return a mask of the root above every other node, its only child if it has one, and so on.

    A few parentless items are disregarded, so that one item missing from the taxonomy changes no category.
    """
    descendant_counts = np.bincount(nodes.graph.ancestors.indices, minlength=len(nodes))
    is_isolated = (nodes.ancestor_counts == 0) & (descendant_counts == 0)
    is_universal = np.zeros(len(nodes), bool)
    if counts[is_isolated].sum() < _MAX_PARENTLESS_FRACTION * counts[item_ids].sum():
        is_universal = (descendant_counts > 0) & (
            nodes.ancestor_counts + 1 + descendant_counts == (~is_isolated).sum()
        )
        # A node below several roots can also be related to every other node, but is not in the chain.
        is_universal &= nodes.graph.ancestors @ ~is_universal == 0
    return is_universal


def _mask_columns(matrix: sparse.spmatrix, mask: np.ndarray) -> sparse.csr_matrix:
    masked = sparse.csr_matrix(matrix, copy=True)
    masked.data &= mask[masked.indices]
    masked.eliminate_zeros()
    return masked
