"""Resolved node constraints, as boolean arrays that are small enough to send to the workers."""

from dataclasses import dataclass

import numpy as np

from hierarules_spark.arrays.ragged import RaggedArray


@dataclass(frozen=True)
class ConstraintMasks:
    """Three boolean arrays, indexed by node id (or by rank, after `take`).

    A rule satisfies the constraints if each of its nodes is set in the mask of its side, and at least
    one is set in `involved`.
    """

    antecedent: np.ndarray
    consequent: np.ndarray
    involved: np.ndarray

    @property
    def either_side(self) -> np.ndarray:
        return self.antecedent | self.consequent

    @property
    def is_restrictive(self) -> bool:
        return not (self.antecedent & self.consequent & self.involved).all()

    def get_required_masks(self) -> list[np.ndarray]:
        """Return the masks that every valid rule intersects, except those that equal `either_side`."""
        either_side = self.either_side
        masks = (self.antecedent, self.consequent, self.involved & either_side)
        return [mask for mask in masks if (mask != either_side).any()]

    def is_reported(self, itemsets: RaggedArray) -> np.ndarray:
        """Return, per itemset, whether it belongs in the `itemsets` table.

        It does if every member is allowed on some side, and each of the three masks contains a member.
        """
        members = itemsets.values
        is_reported = itemsets.reduce_rows(np.logical_and, self.either_side[members])
        for mask in (self.antecedent, self.consequent, self.involved):
            is_reported &= itemsets.reduce_rows(np.logical_or, mask[members])
        return is_reported

    def take(self, node_ids: np.ndarray) -> "ConstraintMasks":
        """Return the masks indexed by position in `node_ids`."""
        return ConstraintMasks(self.antecedent[node_ids], self.consequent[node_ids], self.involved[node_ids])
