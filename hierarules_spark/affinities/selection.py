"""The kernel that keeps one pair per association, among those that show it at several levels."""

from typing import NamedTuple

import numpy as np

from hierarules_spark.arrays.jit import compile_kernel
from hierarules_spark.arrays.ragged import RaggedArray


class TestedPairs(NamedTuple):
    """Pairs that pass the test, by unit and then in the order in which they are visited."""

    ranks_a: np.ndarray
    ranks_b: np.ndarray
    counts: np.ndarray
    expected_counts: np.ndarray
    limits: np.ndarray  # the prediction from which the count no longer clearly differs
    directions: np.ndarray  # 1 for a complement, -1 for a substitute


class Selection(NamedTuple):
    """Arrays with an element per pair."""

    predicted_counts: np.ndarray
    refined_pairs: np.ndarray  # the kept broader pair with the most extreme lift, or -1
    covering_pairs: np.ndarray  # the kept pair that contributes most to the prediction; itself if it is kept


def select_pairs(pairs: TestedPairs, unit_offsets: np.ndarray, ancestors: RaggedArray) -> Selection:
    """Select among `pairs`. Only pairs in one unit, which is a run of `unit_offsets`, affect each other."""
    size = len(pairs.counts)
    selection = Selection(pairs.expected_counts.copy(), np.full(size, -1), np.arange(size))
    _select_in_units(pairs, unit_offsets, RaggedArray.from_arrays(*ancestors), selection)
    return selection


@compile_kernel
def _select_in_units(
    pairs: TestedPairs, unit_offsets: np.ndarray, ancestors: RaggedArray, selection: Selection
) -> None:
    for unit in range(len(unit_offsets) - 1):
        if unit_offsets[unit + 1] - unit_offsets[unit] > 1:
            _select_in_unit(pairs, unit_offsets[unit], unit_offsets[unit + 1], ancestors, selection)


@compile_kernel
def _select_in_unit(
    pairs: TestedPairs, start: int, end: int, ancestors: RaggedArray, selection: Selection
) -> None:
    """Visit the pairs from `start` to `end`, and fill their elements of `selection`.

    The token 2 * r represents the rank r, and 2 * r + 1 its descendants. A kept pair is stored under each
    pair of tokens that match its nodes, so that look-ups find exactly the pairs related to the visited one.
    """
    pair_by_key = {}
    for pair in range(start, end):
        rank_a, rank_b = pairs.ranks_a[pair], pairs.ranks_b[pair]
        pair_by_key[rank_a << 32 | rank_b] = pair_by_key[rank_b << 32 | rank_a] = pair
    # Linked lists of (kept pair, its two ranks in the order of the key, next entry). Entry 0 ends a list.
    heads, entries = {-1: 0}, [(0, 0, 0, 0)]
    narrower_pairs = [(0, 0)]  # (pair, the kept pair that it represents)
    last_visits = np.full(end - start, -1)

    for pair in range(start, end):
        rank_a, rank_b, direction = pairs.ranks_a[pair], pairs.ranks_b[pair], pairs.directions[pair]
        token_count_a, token_count_b = _count_tokens(ancestors, rank_a), _count_tokens(ancestors, rank_b)
        lift, refined_pair = 1.0, -1
        narrower_pairs.clear()
        for index_a in range(-1, token_count_a):
            token_a = 2 * rank_a + 1 if index_a < 0 else 2 * _get_self_or_ancestor(ancestors, rank_a, index_a)
            for index_b in range(-1, token_count_b):
                token_b = (
                    2 * rank_b + 1 if index_b < 0 else 2 * _get_self_or_ancestor(ancestors, rank_b, index_b)
                )
                if token_a << 32 | token_b not in heads:
                    continue
                entry = heads[token_a << 32 | token_b]
                while entry:
                    kept_pair, kept_a, kept_b, entry = entries[entry]
                    if index_a >= 0 and index_b >= 0:
                        kept_lift = pairs.counts[kept_pair] / pairs.expected_counts[kept_pair]
                        if direction * kept_lift > direction * lift or (
                            kept_lift == lift and kept_pair < refined_pair
                        ):
                            lift, refined_pair = kept_lift, kept_pair
                        continue
                    key = (kept_a if index_a < 0 else rank_a) << 32 | (kept_b if index_b < 0 else rank_b)
                    if key in pair_by_key and last_visits[pair_by_key[key] - start] != pair:
                        last_visits[pair_by_key[key] - start] = pair
                        narrower_pairs.append((pair_by_key[key], kept_pair))

        prediction = pairs.expected_counts[pair] * lift
        max_contribution, covering_pair = abs(prediction - pairs.expected_counts[pair]), refined_pair
        for narrower_pair, kept_pair in narrower_pairs:
            excess = pairs.counts[narrower_pair] - pairs.expected_counts[narrower_pair] * lift
            contribution = max(direction * excess, 0.0)
            prediction += direction * contribution
            if contribution > max_contribution:
                max_contribution, covering_pair = contribution, kept_pair
        selection.predicted_counts[pair], selection.refined_pairs[pair] = max(prediction, 0.0), refined_pair
        if direction * prediction >= direction * pairs.limits[pair]:
            selection.covering_pairs[pair] = covering_pair
            continue

        for index_a in range(token_count_a):
            token_a = 2 * _get_self_or_ancestor(ancestors, rank_a, index_a) + (index_a > 0)
            for index_b in range(token_count_b):
                token_b = 2 * _get_self_or_ancestor(ancestors, rank_b, index_b) + (index_b > 0)
                for key, first, second in (
                    (token_a << 32 | token_b, rank_a, rank_b),
                    (token_b << 32 | token_a, rank_b, rank_a),
                ):
                    entries.append((pair, first, second, heads.setdefault(key, 0)))
                    heads[key] = len(entries) - 1


@compile_kernel
def _count_tokens(ancestors: RaggedArray, rank: int) -> int:
    return ancestors.offsets[rank + 1] - ancestors.offsets[rank] + 1


@compile_kernel
def _get_self_or_ancestor(ancestors: RaggedArray, rank: int, index: int) -> int:
    """Return `rank` if `index` is 0, and otherwise one of its ancestors."""
    return int(ancestors.values[ancestors.offsets[rank] + index - 1]) if index else rank
