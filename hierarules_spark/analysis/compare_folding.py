"""Worker code that reports each change once, although it shows at many levels and in many rules."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

import pyarrow as pa

# A change by less than this factor does not subsume a related one that is this many times as large.
_LARGE_EFFECT = 2

_KeyList = Sequence[str]  # a node's key, and then those of its ancestors


class Change(NamedTuple):
    nodes: Sequence[_KeyList]
    is_increase: bool
    effect: float


class ChangeSet:
    """The changes that were kept so far. Two nodes are *related* if they are equal or one is an ancestor."""

    def __init__(self) -> None:
        self._changes: list[Change] = []
        # A key -> the (index into `_changes`, position) of each kept node that has the key, or is under it.
        self._members_at: dict[str, list[tuple[int, int]]] = defaultdict(list)
        self._members_under: dict[str, list[tuple[int, int]]] = defaultdict(list)

    def add_if_distinct(self, change: Change) -> bool:
        """Add `change` and return True, unless a kept change subsumes it."""
        matches: dict[int, set[tuple[int, int]]] = defaultdict(
            set
        )  # kept change -> pairs of related positions
        for position, keys in enumerate(change.nodes):
            for members in [self._members_under[keys[0]], *(self._members_at[key] for key in keys)]:
                for index, kept_position in members:
                    matches[index].add((kept_position, position))
        if any(_subsumes_change(self._changes[index], change, pairs) for index, pairs in matches.items()):
            return False
        for position, (key, *ancestor_keys) in enumerate(change.nodes):
            self._members_at[key].append((len(self._changes), position))
            for ancestor_key in ancestor_keys:
                self._members_under[ancestor_key].append((len(self._changes), position))
        self._changes.append(change)
        return True


def _subsumes_change(kept: Change, change: Change, related_positions: set[tuple[int, int]]) -> bool:
    """Return whether the nodes of `kept` are related to as many of `change`, and the changes are alike."""
    if len(related_positions) < len(kept.nodes):
        return False
    choices = [
        [own for other, own in related_positions if other == position] for position in range(len(kept.nodes))
    ]
    if not any(len(set(positions)) == len(positions) for positions in product(*choices)):
        return False
    is_same_direction = kept.is_increase == change.is_increase or len(change.nodes) > len(kept.nodes)
    return is_same_direction and (kept.effect >= _LARGE_EFFECT or change.effect < _LARGE_EFFECT * kept.effect)


def fold_changes(batches: Iterable[pa.RecordBatch], nodes: Sequence[pa.Table]) -> Iterator[pa.RecordBatch]:
    """Keep the rows that no earlier row with the same `pair_index` and `cause` subsumes.

    A row's `operand` is the index into `nodes` of the `items` table that defines its labels.
    """
    key_lists = [_build_key_lists(table) for table in nodes]
    change_sets: dict[tuple[int, str], ChangeSet] = defaultdict(ChangeSet)
    names = ("pair_index", "cause", "operand", "antecedent", "consequent", "z_score", "effect")
    for batch in batches:
        rows = zip(*(batch[name].to_pylist() for name in names), strict=True)
        is_kept = [
            change_sets[pair_index, cause].add_if_distinct(
                Change([key_lists[operand][label] for label in antecedent + consequent], z_score > 0, effect)
            )
            for pair_index, cause, operand, antecedent, consequent, z_score, effect in rows
        ]
        yield batch.filter(pa.array(is_kept, pa.bool_()))


def _build_key_lists(nodes: pa.Table) -> Mapping[str, _KeyList]:
    labels, keys, ancestors = (nodes[name].to_pylist() for name in ("item", "key", "ancestors"))
    key_by_label = dict(zip(labels, keys, strict=True))
    return {
        label: [key_by_label[name] for name in [label, *ancestor_labels]]
        for label, ancestor_labels in zip(labels, ancestors, strict=True)
    }
