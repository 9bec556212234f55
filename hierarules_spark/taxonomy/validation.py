"""Detecting the mistakes in taxonomy tables that would give a valid but wrong tree."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.common.formatting import format_truncated_list
from hierarules_spark.common.names import EXACT_SCIENTIFIC_PATTERN, SCIENTIFIC_PATTERN
from hierarules_spark.spark.codes import ROUNDED_CODE_MESSAGE
from hierarules_spark.taxonomy.builders import Edges
from hierarules_spark.taxonomy.graph import Graph

COLUMNS_HINT = "Name the child and the parent with `taxonomy_columns=CHILD,PARENT`"

# The pairs of names beyond one per upper name, as a fraction of those possible. It is near 0 for nested
# levels, which repeat a few names (CHEESE in GROCERY and DELI), and large for a level such as brand type.
_MAX_CROSSING_FRACTION = 0.2
_MAX_INVERTED_FRACTION = 0.9


def validate_codes(columns: Iterable[tuple[str, pa.Array]]) -> None:
    """Raise if one of the (name, codes) `columns` contains a number that a spreadsheet rounded."""
    for name, codes in columns:
        scientific = codes.filter(pc.match_substring_regex(codes, SCIENTIFIC_PATTERN))
        rounded = scientific.filter(pc.invert(pc.match_substring_regex(scientific, EXACT_SCIENTIFIC_PATTERN)))
        if len(rounded):
            raise HierarulesError(
                f"The value {rounded[0].as_py()!r} in the taxonomy column {name!r} {ROUNDED_CODE_MESSAGE}"
            )


def validate_level_order(codes_by_level: Mapping[str, pa.Array]) -> None:
    """Raise if a level has more names than the one before it, and those names are nested in that one's."""
    for (lower, lower_codes), (upper, upper_codes) in pairwise(codes_by_level.items()):
        pairs = pa.table({"lower": lower_codes, "upper": upper_codes}).drop_null()
        pair_count = len(pairs.group_by(["lower", "upper"]).aggregate([]))
        lower_count, upper_count = (len(column.unique()) for column in pairs.columns)
        is_nested = pair_count - upper_count <= _MAX_CROSSING_FRACTION * upper_count * (lower_count - 1)
        if upper_count > max(lower_count, 2) and is_nested:
            raise HierarulesError(
                f"`levels` lists {lower!r} before {upper!r}, but the {upper_count:,} values of {upper!r} lie "
                f"within the {lower_count:,} of {lower!r}. List the level nearest to the items first, "
                "or set `check_level_order=False` if this order is intended."
            )


def validate_edge_column_names(names: Sequence[str]) -> None:
    """Raise unless `names`, the columns of an edge table, can only be child and parent."""
    if len(names) < 2:
        raise HierarulesError(f"An edge table requires two columns, child and parent; got {list(names)}.")
    if len(names) > 2:
        raise HierarulesError(
            f"The taxonomy table has the columns {format_truncated_list(names, 20)}. If it has a column "
            f"per level, name those with `levels`. If it is an edge table: {COLUMNS_HINT}."
        )
    first, second = (name.lower() for name in names)
    if "parent" in first and "child" not in first and ("child" in second or "parent" not in second):
        raise HierarulesError(
            f"The edge table has the columns {list(names)}. Put the child first. {COLUMNS_HINT}."
        )


def validate_edge_table_order(tables: Sequence[Edges]) -> None:
    """Raise if the children of a table include no parent of the table before it."""
    for number, ((_, parents), (children, _)) in enumerate(pairwise(tables), start=1):
        parents = parents.drop_null().unique()
        if len(parents) and not pc.any(pc.is_in(pc.utf8_lower(parents), pc.utf8_lower(children))).as_py():
            raise HierarulesError(
                f"No parent in edge table {number}, such as {parents[0].as_py()!r}, is a child in table "
                f"{number + 1}. Order the tables from the items' upwards, each with the child first. "
                f"If table {number + 1} has no header, set `taxonomy_header=False`."
            )


def validate_edge_direction(graph: Graph, observed_ids: np.ndarray) -> None:
    """Raise if nearly all of the nodes `observed_ids` are parents and not children."""
    is_inverted = (np.diff(graph.parents.indptr)[observed_ids] == 0) & np.isin(
        observed_ids, graph.parents.indices
    )
    if is_inverted.sum() > _MAX_INVERTED_FRACTION * len(observed_ids):
        examples = format_truncated_list(graph.code.take(observed_ids[is_inverted][:3]).to_pylist())
        raise HierarulesError(
            f"Items of the transactions, such as {examples}, are parents in the edge table and have none, so "
            f"its columns appear reversed. {COLUMNS_HINT}."
        )
