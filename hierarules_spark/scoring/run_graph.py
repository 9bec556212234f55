"""The taxonomy graph of a stored run, which maps new transactions to the run's nodes."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from hierarules_spark.arrays.ragged import RaggedArray, compute_offsets
from hierarules_spark.scoring.lists import (
    build_membership_matrix,
    combine_strings,
    deduplicate_rows,
    encode_lists,
    find_indices,
)
from hierarules_spark.taxonomy.forms import Taxonomy
from hierarules_spark.taxonomy.graph import Graph, GraphBuilder
from hierarules_spark.taxonomy.lookup import get_item_level
from hierarules_spark.taxonomy.names import ITEM, fold_case, normalize_names

_ITEM_PREFIX = f"{ITEM}:"


def build_run_graph(nodes: pa.Table, taxonomy: Taxonomy | None = None, *, ignore_case: bool) -> Graph:
    """Return a graph whose node `i` is row `i` of `nodes`, the rows of `items` without a segment.

    The nodes that only the newer `taxonomy` has follow. A node of both has its parents in `taxonomy`.
    """
    columns = {name: combine_strings(nodes[name]) for name in ("key", "code", "name", "level")}
    columns["code"] = pc.coalesce(normalize_names(columns["code"]), columns["code"])
    identities = _build_identities(columns["key"], columns["code"], ignore_case)
    ancestors = build_membership_matrix(encode_lists(nodes["ancestors"], nodes["item"]), len(nodes))
    edges = np.array((ancestors > ancestors @ ancestors).nonzero())
    if taxonomy is not None:
        newer = taxonomy.get_graph(ignore_case)
        newer_ids = find_indices(_build_identities(newer.key, newer.code, ignore_case), identities)
        is_added = newer_ids < 0
        newer_ids[is_added] = len(nodes) + np.arange(is_added.sum())
        for name, column in columns.items():
            columns[name] = pa.concat_arrays([column, getattr(newer, name).filter(is_added)])
        retained_edges = edges[:, ~np.isin(edges[0], newer_ids)]
        edges = np.hstack([retained_edges, newer_ids[np.array(newer.parents.nonzero())]])

    builder = GraphBuilder(ignore_case)
    builder.key, builder.code, builder.level = columns["key"], columns["code"], columns["level"]
    builder.add_edges(edges[0], edges[1])
    # An earlier release stored the spellings of a name as several nodes. The first now implies the others.
    first_ids = find_indices(identities, identities)
    duplicate_ids = np.flatnonzero(first_ids != np.arange(len(nodes)))
    builder.add_edges(first_ids[duplicate_ids], duplicate_ids)
    graph, _ = builder.build(item_node_ids=np.flatnonzero(pc.starts_with(builder.key, _ITEM_PREFIX)))
    return replace(graph, name=columns["name"], item_level=get_item_level(nodes))


def add_union_nodes(graph: Graph, itemsets: RaggedArray) -> tuple[Graph, RaggedArray]:
    """Return `graph` and, for each of `itemsets`, nodes that have the same descendants but share none.

    Those are its own nodes, unless they share a descendant: then a common parent is added to `graph`.
    """
    node_count = len(graph.key)
    closure = graph.ancestors + sparse.identity(node_count, bool, "csr")
    shared = closure[np.diff(graph.parents.indptr) > 1]
    overlaps = (shared.T @ shared) > sparse.identity(node_count, bool, "csr")
    members = build_membership_matrix(itemsets, node_count)
    has_overlap = (members @ overlaps).multiply(members).getnnz(axis=1) > 0
    if not has_overlap.any():
        return graph, itemsets
    # Equal itemsets share one added node.
    unions, union_indices = deduplicate_rows(members[has_overlap])
    children = members[has_overlap][np.unique(union_indices, return_index=True)[1]].T
    names = pa.array([f"(union):{index}" for index in range(len(unions))])
    parents, ancestors = (
        sparse.hstack([matrix, added], "csr")
        for matrix, added in ((graph.parents, children), (graph.ancestors, closure @ children))
    )
    for matrix in (parents, ancestors):
        matrix.resize((matrix.shape[1], matrix.shape[1]))
    columns = {
        name: pa.concat_arrays([getattr(graph, name), names]) for name in ("key", "code", "name", "level")
    }

    sizes = np.where(has_overlap, 1, itemsets.get_sizes())
    is_union = np.repeat(has_overlap, sizes)
    node_ids = np.empty(len(is_union), np.int32)
    node_ids[is_union] = node_count + union_indices
    node_ids[~is_union] = itemsets.values[~has_overlap[itemsets.get_row_indices()]]
    extended_graph = replace(graph, parents=parents, ancestors=ancestors, **columns)
    return extended_graph, RaggedArray(compute_offsets(sizes), node_ids)


def _build_identities(keys: pa.Array, codes: pa.Array, ignore_case: bool) -> pa.Array:
    """Return a string per node that is equal for the spellings of its key."""
    item_keys = pc.binary_join_element_wise(_ITEM_PREFIX, fold_case(codes, ignore_case), "")
    return pc.if_else(pc.starts_with(keys, _ITEM_PREFIX), item_keys, normalize_names(keys))
