"""Matching the observed items to the taxonomy, and describing the mismatches."""

from dataclasses import replace
from functools import partial
from typing import NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.common.formatting import format_truncated_list
from hierarules_spark.taxonomy.graph import (
    Graph,
    GraphBuilder,
    encode_strings,
    get_min_strings,
)
from hierarules_spark.taxonomy.names import ITEM, fold_case, is_null_marker, remove_null_markers
from hierarules_spark.taxonomy.validation import validate_edge_direction

_remove_pattern = partial(pc.replace_substring_regex, replacement="")

# A cause of mismatches, with its hint -> the function that normalizes codes to remove it.
_NORMALIZERS = {
    "letter case (set `ignore_case`)": pc.utf8_lower,
    "a trailing '.0' (store the codes as integers or strings)": partial(_remove_pattern, pattern=r"\.0+$"),
    "leading zeros (store the codes as strings in both tables)": partial(
        _remove_pattern, pattern=r"^0+|\.0+$"
    ),
}


def add_observed_items(
    graph: Graph, codes: pa.Array, names: pa.Array, ignore_case: bool
) -> tuple[Graph, np.ndarray]:
    """Return `graph` with a root for each of `codes` that it lacks, and the node id of each code."""
    folded = fold_case(codes, ignore_case)
    for error, invalid_codes in graph.invalid_item_codes.items():
        is_invalid = pc.is_in(folded, fold_case(invalid_codes, ignore_case))
        if matches := sorted(codes.filter(is_invalid).unique().to_pylist()):
            raise HierarulesError(f"{format_truncated_list(matches)} occurs in the transactions, but {error}")

    item_codes = fold_case(graph.code.take(graph.item_node_ids), ignore_case)
    item_indices = pc.index_in(folded, item_codes).fill_null(-1).to_numpy()
    is_matched = item_indices >= 0
    roots = GraphBuilder(ignore_case)
    root_ids = roots.add_nodes(codes.filter(pa.array(~is_matched)), ITEM, graph.item_level)
    node_ids = np.empty(len(codes), np.int64)
    node_ids[is_matched] = graph.item_node_ids[item_indices[is_matched]]
    validate_edge_direction(graph, node_ids[is_matched])
    node_ids[~is_matched] = len(graph.key) + root_ids

    node_count = len(graph.key) + len(roots.key)
    parents, ancestors = graph.parents.copy(), graph.ancestors.copy()
    parents.resize((node_count, node_count))
    ancestors.resize((node_count, node_count))
    taxonomy_names = pa.concat_arrays([graph.name, pa.nulls(len(roots.key), pa.string())])
    extended_graph = replace(
        graph,
        key=pa.concat_arrays([graph.key, roots.key]),
        code=pa.concat_arrays([graph.code, roots.code]),
        name=pc.coalesce(taxonomy_names, get_min_strings(node_count, node_ids, remove_null_markers(names))),
        level=pa.concat_arrays([graph.level, roots.level]),
        parents=parents,
        ancestors=ancestors,
    )
    return extended_graph, node_ids


def describe_similar_codes(missing_codes: pa.Array, graph: Graph) -> list[str]:
    """Return a note for each normalization under which some of `missing_codes` match items of `graph`."""
    item_codes = graph.code.take(graph.item_node_ids)
    notes = []
    for cause, normalize_codes in _NORMALIZERS.items():
        if not len(missing_codes):
            break
        matches = item_codes.take(pc.index_in(normalize_codes(missing_codes), normalize_codes(item_codes)))
        if match_count := len(matches) - matches.null_count:
            pairs = zip(missing_codes.filter(matches.is_valid())[:3], matches.drop_null(), strict=False)
            examples = ", ".join(f"{code.as_py()!r} and {match.as_py()!r}" for code, match in pairs)
            notes.append(
                f"{match_count:,} item codes differ from the taxonomy's only by {cause}: {examples}."
            )
            missing_codes = missing_codes.filter(matches.is_null())
    return notes


def raise_no_match(missing_codes: pa.Array, graph: Graph) -> NoReturn:
    observed_examples = format_truncated_list(missing_codes[:3].to_pylist())
    taxonomy_examples = format_truncated_list(graph.code.take(graph.item_node_ids[:3]).to_pylist())
    hints = describe_similar_codes(missing_codes, graph) or ["Check the item column of each table."]
    raise HierarulesError(
        f"The taxonomy matches no item. The transactions have items such as {observed_examples}; "
        f"the taxonomy has {taxonomy_examples or 'no rows'}. {' '.join(hints)}"
    )


def describe_missing_values(graph: Graph, codes: pa.Array) -> list[str]:
    """Return the notes of `graph`, and one on the observed item `codes` that may mean a missing value."""
    markers = sorted(codes.filter(is_null_marker(codes)).unique().to_pylist())
    note = f"Mined as items: {format_truncated_list(markers)}. If that means a missing value, `drop` it."
    return [*graph.notes, note] if markers else list(graph.notes)


def describe_case_duplicates(graph: Graph) -> list[str]:
    """Return a note on the nodes that differ only in letter case, if there are any."""
    group_ids = encode_strings(pc.utf8_lower(graph.key))
    duplicate_ids = np.flatnonzero(np.bincount(group_ids)[group_ids] > 1)
    if not len(duplicate_ids):
        return []
    example_ids = duplicate_ids[group_ids[duplicate_ids] == group_ids[duplicate_ids].min()]
    examples = " and ".join(map(repr, sorted(graph.code.take(example_ids).to_pylist())))
    return [
        f"{len(duplicate_ids):,} names differ only in letter case, such as {examples}. "
        "`ignore_case` merges them."
    ]
