"""The input forms of a taxonomy: a level table or star schema, one edge table, or an edge table per level."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import pairwise

import numpy as np
import pyarrow as pa

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.common.formatting import format_count, format_truncated_list
from hierarules_spark.config import parsers
from hierarules_spark.config.options import parse_option
from hierarules_spark.spark.columns import find_column_index
from hierarules_spark.spark.frames import Table
from hierarules_spark.taxonomy import builders, star, validation
from hierarules_spark.taxonomy.graph import Graph, GraphBuilder
from hierarules_spark.taxonomy.names import MAX_LEVELS, is_null_marker, remove_null_markers
from hierarules_spark.taxonomy.tables import InputTable


class Taxonomy:
    """The hierarchy of items and categories. Create one with `from_levels` or `from_edges`.

    Both accept Spark DataFrames, pandas DataFrames and Arrow tables.
    """

    def __init__(self, build_graph: Callable[[bool], Graph]) -> None:
        self.get_graph = cache(build_graph)  # its parameter is `ignore_case`
        self.get_graph(False)  # a cycle raises here, not in the job

    @classmethod
    def from_levels(
        cls,
        table: Table,
        *other_tables: Table,
        item: str,
        levels: str | Sequence[str],
        name: str | None = None,
        check_level_order: bool = True,
    ) -> "Taxonomy":
        """Read a `table` with a row per item and a column for each of `levels`, nearest level first.

        `other_tables` are joined to it on their shared column names, as in a star schema. `name` is a column
        of display names for the items. `check_level_order` rejects `levels` that appear reversed.
        """
        tables = [InputTable(table) for table in (table, *other_tables)]
        all_names = star.list_column_names(tables)
        requested = [("item", item), *(("levels", level) for level in _parse_level_names(levels))]
        indices = [find_column_index(all_names, column, setting=setting) for setting, column in requested]
        level_names = [all_names[index].strip() for index in indices]
        if len(set(level_names)) < len(level_names):
            raise HierarulesError(
                f"The item column and `levels` repeat a column: {format_truncated_list(level_names, 10)}. "
                "Name each once."
            )
        if name is not None:
            indices.append(find_column_index(all_names, name, setting="name"))
        if other_tables:
            arrays, notes = star.join_tables(tables, [all_names[index] for index in indices])
        else:
            arrays, notes = tables[0].collect(indices), []

        item_codes, *arrays = (array.filter(arrays[0].is_valid()) for array in arrays)
        item_names = remove_null_markers(arrays.pop()) if name is not None else None
        categories, marker_notes = _clear_null_markers(arrays, tables)
        codes_by_level = dict(zip(level_names, [item_codes, *categories], strict=True))
        validation.validate_codes(codes_by_level.items())
        if check_level_order:
            validation.validate_level_order(dict(zip(level_names[1:], categories, strict=True)))
        build_graph = partial(builders.build_from_level_table, codes_by_level, item_names)
        return cls(partial(_build_with_notes, build_graph, notes + marker_notes))

    @classmethod
    def from_edges(cls, *tables: Table, taxonomy_columns: str | Sequence[str] = ()) -> "Taxonomy":
        """Read one table of (child, parent), or one such table per level, starting with the items'.

        `taxonomy_columns` is required for tables with further columns. It names the child and the parent
        column of every table, or one column per level: `item, category, department` for two tables.
        """
        if not 1 <= len(tables) < MAX_LEVELS:
            raise HierarulesError(
                f"A taxonomy requires 1 to {MAX_LEVELS - 1} edge tables; got {len(tables)}."
            )
        inputs = [InputTable(table) for table in tables]
        column_pairs = _parse_edge_columns(taxonomy_columns, len(tables))
        arrays = [array for pair in map(_collect_edges, inputs, column_pairs) for array in pair]
        categories, notes = _clear_null_markers(arrays[1:], inputs)
        arrays = [arrays[0], *categories]
        edge_tables = [
            (children.drop_null(), parents.filter(children.is_valid()))
            for children, parents in zip(arrays[::2], arrays[1::2], strict=True)
        ]
        validation.validate_edge_table_order(edge_tables)
        if len(edge_tables) == 1:
            build_graph = partial(builders.build_from_edge_table, edge_tables[0])
        else:
            build_graph = partial(builders.build_from_table_per_level, edge_tables)
        return cls(partial(_build_with_notes, build_graph, notes))


def validate_taxonomy(value: object) -> None:
    """Raise unless `value`, the option `taxonomy`, is a Taxonomy or None."""
    if not isinstance(value, Taxonomy | None):
        raise HierarulesError(
            f"`taxonomy` is a {type(value).__name__}, not a Taxonomy. "
            "Create one with Taxonomy.from_levels or Taxonomy.from_edges."
        )


def build_empty_graph() -> Graph:
    return GraphBuilder(ignore_case=False).build(np.empty(0, np.int64))[0]


def _build_with_notes(build_graph: Callable[[bool], Graph], notes: list[str], ignore_case: bool) -> Graph:
    return replace(build_graph(ignore_case), notes=tuple(notes))


def _parse_level_names(levels: str | Sequence[str]) -> tuple[str, ...]:
    names = parse_option("levels", levels, parsers.parse_comma_separated)
    if not 1 <= len(names) < MAX_LEVELS:
        raise HierarulesError(f"`levels` must name 1 to {MAX_LEVELS - 1} columns; got {len(names)}.")
    return names


def _parse_edge_columns(columns: str | Sequence[str], table_count: int) -> list[tuple[str, ...]]:
    """Return the child and parent column of each table, or an empty tuple for each."""
    names = parse_option("taxonomy_columns", columns, parsers.parse_comma_separated)
    if len(set(names)) < len(names) or len(names) not in (0, 2, table_count + 1):
        raise HierarulesError(
            f"`taxonomy_columns` cannot be {format_truncated_list(names)}. Name two different columns, child "
            "and parent, or with several tables one column per level."
        )
    return list(pairwise(names)) if len(names) > 2 else [names] * table_count


def _collect_edges(table: InputTable, column_names: tuple[str, ...]) -> list[pa.Array]:
    indices = [find_column_index(table.names, name, setting="taxonomy_columns") for name in column_names]
    if not indices:
        indices = table.data_indices
        validation.validate_edge_column_names([table.names[index] for index in indices])
    arrays = table.collect(indices)
    validation.validate_codes(zip((table.names[index] for index in indices), arrays, strict=True))
    return arrays


def _clear_null_markers(
    categories: list[pa.Array], tables: list[InputTable]
) -> tuple[list[pa.Array], list[str]]:
    """Return `categories` with null for each null marker, and a note on those."""
    markers = pa.concat_arrays([codes.filter(is_null_marker(codes)) for codes in categories])
    if not len(markers) or any(table.keeps_markers for table in tables):
        return categories, []
    note = (
        f"The taxonomy has {format_truncated_list(sorted(markers.unique().to_pylist()))} for a category in "
        f"{format_count(len(markers), 'cell')}, read as blank. "
        "If that is a name, set `taxonomy_null_value=''`."
    )
    return list(map(remove_null_markers, categories)), [note]
