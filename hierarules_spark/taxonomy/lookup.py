"""Resolving node and level names against `items`, a table with the columns of `Nodes.table`.

`setting` is the name of the option that supplied the names, for error messages.
"""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.common.formatting import format_suggestion, format_truncated_list
from hierarules_spark.taxonomy.names import ITEM, MAX_LEVELS, fold_case, normalize_names

_MAX_SUGGESTION_CANDIDATES = 200_000

_Normalizer = Callable[[pa.Array], pa.Array]


def find_node(items: pa.Table, name: str, *, setting: str, ignore_case: bool = False) -> str:
    """Return the label of the node whose label, key, or code or name (in that order) equals `name`.

    An identical spelling has precedence, since a run of an earlier release may store "7" beside "7.0".
    """
    normalizers: list[_Normalizer] = [lambda strings: strings, normalize_names]
    if ignore_case:
        normalizers.append(lambda strings: fold_case(normalize_names(strings), True))
    for normalize in normalizers:
        for columns in (["item"], ["key"], ["code", "name"]):
            is_match = np.any([_is_equal(items[column], name, normalize) for column in columns], axis=0)
            labels = sorted(items["item"].filter(is_match).to_pylist())
            if len(labels) == 1:
                return labels[0]
            if labels:
                raise HierarulesError(
                    f"`{setting}` {name!r} matches {len(labels):,} nodes: "
                    f"{format_truncated_list(labels, 10)}. Use one of these labels."
                )
    candidates = items["item"].combine_chunks()
    # Fuzzy matching is slow, and few typos are in the prefix.
    if len(candidates) > _MAX_SUGGESTION_CANDIDATES:
        has_prefix = pc.starts_with(candidates, name[:2], ignore_case=True)
        candidates = candidates.filter(has_prefix)[:_MAX_SUGGESTION_CANDIDATES]
    hint = format_suggestion(name, candidates.to_pylist()) or " Use a label, key, item code or name."
    raise HierarulesError(f"`{setting}` {name!r} is not an item or category of the run.{hint}")


def select_nodes(
    items: pa.Table, names: Sequence[str], *, setting: str, ignore_case: bool = False, exact: bool = False
) -> np.ndarray:
    """Return a mask of the rows that are one of the nodes `names` or, unless `exact`, a descendant of one."""
    labels = pa.array(
        [find_node(items, name, setting=setting, ignore_case=ignore_case) for name in names], pa.string()
    )
    selected_mask = np.array(pc.is_in(items["item"], labels))
    if not exact:
        ancestors = items["ancestors"]
        descendants = pc.list_parent_indices(ancestors).filter(pc.is_in(pc.list_flatten(ancestors), labels))
        selected_mask[np.asarray(descendants)] = True
    return selected_mask


def select_levels(items: pa.Table, levels: Sequence[str], *, setting: str) -> np.ndarray:
    """Return a mask of the rows on one of `levels`. "item" is an alias of the item level."""
    level_names = items["level"].unique().to_pylist()
    by_folded = {ITEM: get_item_level(items)} | {level.casefold(): level for level in level_names}
    for level in levels:
        if level.casefold() not in by_folded:
            raise HierarulesError(
                f"`{setting}` {level!r} is not a level of the run. "
                f"The levels are {format_truncated_list(sorted(level_names), MAX_LEVELS)}."
                + format_suggestion(level, level_names)
            )
    requested = [level if level in level_names else by_folded[level.casefold()] for level in levels]
    return np.array(pc.is_in(items["level"], pa.array(requested, pa.string())))


def get_item_level(items: pa.Table) -> str:
    """Return the name of the level that contains the items."""
    levels = items["level"].filter(pc.starts_with(items["key"], f"{ITEM}:")).unique().to_pylist()
    return ITEM if ITEM in levels else levels[0]


def _is_equal(strings: pa.ChunkedArray, value: str, normalize: _Normalizer) -> np.ndarray:
    return np.asarray(pc.is_in(normalize(strings), normalize(pa.array([value], pa.string()))))
