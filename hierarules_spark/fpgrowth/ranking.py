"""Ranks: consecutive ids for the frequent (segment, node) pairs.

A rank belongs to exactly one segment, so one search and one set of joins process all segments.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hierarules_spark.arrays.ragged import RaggedArray

MAX_RANKS = 2_000_000  # every task uses a few hundred bytes per rank
_MAX_16_BIT_RANKS = 65_535


@dataclass(frozen=True)
class Ranking:
    """Arrays indexed by rank. Ranks are ordered by segment, descending count, and then ancestors first.

    Bit `i` of the constraint bits refers to `ConstraintMasks.get_required_masks()[i]`.
    """

    segment: np.ndarray
    node: np.ndarray
    by_band: np.ndarray  # [rank, band] counts; a single band without review
    min_count: np.ndarray
    parent: np.ndarray  # a rank, or -1
    ancestors: RaggedArray  # ranks
    is_searched: np.ndarray  # whether the constraints allow the rank, or one of its descendants, in a rule
    constraint_bits: np.ndarray  # the required masks that contain the rank or one of its descendants
    direct_constraint_bits: np.ndarray  # the required masks that contain the rank itself
    all_constraint_bits: int
    baskets_by_band: np.ndarray  # [segment, band]
    band_numbers: np.ndarray  # [band]: the lowest `get_size_band` value in the band

    def __len__(self) -> int:
        return len(self.node)

    @cached_property
    def count(self) -> np.ndarray:
        return self.by_band.sum(axis=1)

    @cached_property
    def segment_offsets(self) -> np.ndarray:
        """The first rank of each segment, followed by the number of ranks."""
        return np.searchsorted(self.segment, np.arange(len(self.baskets_by_band) + 1))

    @property
    def row_dtype(self) -> np.dtype:
        """The element type of rows. The narrower one halves the shuffle and the shards."""
        return np.dtype(np.uint16 if len(self) <= _MAX_16_BIT_RANKS else np.uint32)

    @property
    def band_count(self) -> int:
        return self.by_band.shape[1]

    @property
    def counter_count(self) -> int:
        """The counters per itemset: one per band, and a second per band for ineligible baskets, if possible.

        A basket is eligible if the `direct_constraint_bits` of its ranks cover `all_constraint_bits`. Only
        such a basket can contain a rule that satisfies the constraints.
        """
        return self.band_count * (2 if self.all_constraint_bits else 1)
