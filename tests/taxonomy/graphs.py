"""Inspecting taxonomies."""

import pyarrow as pa

from hierarules_spark.taxonomy import matching
from hierarules_spark.taxonomy.nodes import Nodes


def build_nodes(taxonomy, *codes, ignore_case=False):
    """Return the nodes of a run in which the item `codes` are observed."""
    graph, _ = matching.add_observed_items(
        taxonomy.get_graph(ignore_case), pa.array(codes), pa.nulls(len(codes), pa.string()), ignore_case
    )
    return Nodes(graph)


def list_edges(taxonomy):
    """Return the (child, parent) codes of `taxonomy`."""
    graph = taxonomy.get_graph(False)
    codes = graph.code.to_pylist()
    return {(codes[child], codes[parent]) for child, parent in zip(*graph.parents.nonzero(), strict=True)}
