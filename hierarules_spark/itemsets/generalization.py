"""Generalizing itemsets and rules by replacing members with their parents. Runs in the workers."""

from typing import NamedTuple

import numpy as np

from hierarules_spark.arrays.jit import compile_kernel
from hierarules_spark.arrays.ragged import RaggedArray, compute_offsets
from hierarules_spark.fpgrowth.ranking import Ranking

ALL_MEMBERS = -1  # the mask in which every bit is set


class GeneralizedItemsets(NamedTuple):
    ranks: RaggedArray
    consequent_mask: np.ndarray  # 0 where the antecedent and consequent overlap, so that there is no rule


def generalize_itemsets(
    itemsets: RaggedArray,
    rows: np.ndarray,
    ranking: Ranking,
    *,
    parent_mask: np.ndarray | int = 0,
    drop_mask: np.ndarray | int = 0,
    consequent_mask: np.ndarray | int = 0,
) -> GeneralizedItemsets:
    """Return `itemsets[rows]`, with `parent_mask` members replaced by parents and `drop_mask` ones removed.

    A member that then duplicates another, or is an ancestor of another, is also removed. Each mask is a
    scalar or has one element per element of `rows`; its bit i refers to member i.
    """
    row_count = len(rows)
    sizes = itemsets.get_sizes()[rows]
    ranks = RaggedArray(compute_offsets(sizes), np.empty(sizes.sum(), np.int32))
    consequent_masks = np.full(row_count, consequent_mask, np.int64)
    _generalize_itemsets(
        itemsets,
        np.array(rows, np.int64),
        np.full(row_count, parent_mask, np.int64),
        np.full(row_count, drop_mask, np.int64),
        np.array(ranking.parent, np.int64),
        RaggedArray.from_arrays(*ranking.ancestors),
        np.empty(sizes.max(initial=0), np.int64),
        ranks,
        consequent_masks,
    )
    return GeneralizedItemsets(
        RaggedArray(ranks.offsets, ranks.values[: ranks.offsets[-1]]), consequent_masks
    )


@compile_kernel
def _generalize_itemsets(
    itemsets: RaggedArray,
    rows: np.ndarray,
    parent_masks: np.ndarray,
    drop_masks: np.ndarray,
    parent: np.ndarray,
    ancestors: RaggedArray,
    members: np.ndarray,
    output: RaggedArray,
    consequent_masks: np.ndarray,
) -> None:
    """Fill `output` and update `consequent_masks` in place. `members` is a buffer for one itemset."""
    end_offset = 0
    for output_row in range(len(rows)):
        parent_mask, drop_mask = parent_masks[output_row], drop_masks[output_row]
        consequent_mask = consequent_masks[output_row]
        start_offset = itemsets.offsets[rows[output_row]]
        size = itemsets.offsets[rows[output_row] + 1] - start_offset
        for index in range(size):
            rank = itemsets.values[start_offset + index]
            members[index] = parent[rank] if parent_mask >> index & 1 and parent[rank] >= 0 else rank
        output_mask, has_overlap = 0, False
        for index in range(size):
            is_redundant = False
            for other_index in range(size):
                if (drop_mask >> index | drop_mask >> other_index) & 1:
                    continue
                other_rank = members[other_index]
                is_implied = other_rank == members[index] and other_index < index
                for offset in range(ancestors.offsets[other_rank], ancestors.offsets[other_rank + 1]):
                    is_implied |= ancestors.values[offset] == members[index]
                is_redundant |= is_implied
                is_opposite_side = (consequent_mask >> index ^ consequent_mask >> other_index) & 1 == 1
                has_overlap |= is_implied and is_opposite_side
            if not is_redundant and not drop_mask >> index & 1:
                output_mask |= (consequent_mask >> index & 1) << (end_offset - output.offsets[output_row])
                output.values[end_offset] = members[index]
                end_offset += 1
        output.offsets[output_row + 1] = end_offset
        consequent_masks[output_row] = 0 if has_overlap else output_mask
