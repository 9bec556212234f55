"""Building the graph of each form of taxonomy from normalized codes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.common.formatting import format_truncated_list
from hierarules_spark.taxonomy.graph import EMPTY_STRING_ARRAY, Graph, GraphBuilder, get_min_strings
from hierarules_spark.taxonomy.names import ITEM, MAX_LEVELS, fold_case

Edges = tuple[pa.Array, pa.Array]  # child codes, parent codes


def build_from_level_table(
    codes_by_level: dict[str, pa.Array], item_names: pa.Array | None, ignore_case: bool
) -> Graph:
    (item_level, item_codes), *category_levels = codes_by_level.items()
    builder = GraphBuilder(ignore_case)
    parent_ids = np.full(len(item_codes), -1)
    for level, codes in reversed(category_levels):
        # The namespace "item" is reserved for items, whatever their column is called.
        namespace = f"{level} level" if level == ITEM else level
        category_ids = builder.add_nodes(codes, namespace, level, parent_ids)
        builder.add_edges(category_ids, parent_ids)
        parent_ids = np.where(category_ids >= 0, category_ids, parent_ids)
    item_ids = builder.add_nodes(item_codes, ITEM, item_level)
    builder.add_edges(item_ids, parent_ids)
    graph, _ = builder.build(item_node_ids=item_ids)
    names = graph.name if item_names is None else get_min_strings(len(graph.key), item_ids, item_names)
    return replace(graph, name=names, item_level=item_level)


def build_from_edge_table(edges: Edges, ignore_case: bool) -> Graph:
    builder = GraphBuilder(ignore_case)
    node_ids = builder.add_nodes(pa.concat_arrays(edges), ITEM, ITEM)
    child_ids, parent_ids = np.split(node_ids, 2)
    is_self_loop = child_ids == parent_ids
    builder.add_edges(child_ids[~is_self_loop], parent_ids[~is_self_loop])
    graph, heights = builder.build(item_node_ids=node_ids)

    hint = "If an item and a category share the name, use a level table or an edge table per level."
    self_loop_ids = np.unique(child_ids[is_self_loop])
    if len(non_root_ids := self_loop_ids[np.diff(graph.parents.indptr)[self_loop_ids] > 0]):
        codes = format_truncated_list(graph.code.take(non_root_ids).to_pylist())
        raise HierarulesError(f"In the taxonomy, {codes} is its own parent and has another parent. {hint}")
    return replace(
        graph,
        level=pa.array(map(_get_level_name, range(MAX_LEVELS)), pa.string()).take(heights),
        invalid_item_codes={f"is its own parent in the taxonomy. {hint}": graph.code.take(self_loop_ids)},
    )


def build_from_table_per_level(tables: Sequence[Edges], ignore_case: bool) -> Graph:
    builder = GraphBuilder(ignore_case)
    item_codes = tables[0][0]
    item_ids = child_ids = builder.add_nodes(item_codes, ITEM, ITEM)
    for height, (_, parents) in enumerate(tables, start=1):
        next_children = tables[height][0] if height < len(tables) else EMPTY_STRING_ARRAY
        level = _get_level_name(height)
        node_ids = builder.add_nodes(pa.concat_arrays([parents, next_children]), level, level)
        builder.add_edges(child_ids, node_ids[: len(parents)])
        child_ids = node_ids[len(parents) :]
    graph, _ = builder.build(item_node_ids=item_ids)
    category_codes = pa.concat_arrays([children for children, _ in tables[1:]])
    is_item = pc.is_in(fold_case(category_codes, ignore_case), fold_case(item_codes, ignore_case))
    error = "is a child only in a later taxonomy table. Put every item in the first, or use one edge table."
    return replace(graph, invalid_item_codes={error: category_codes.filter(pc.invert(is_item))})


def _get_level_name(height: int) -> str:
    return f"level_{height}" if height else ITEM
