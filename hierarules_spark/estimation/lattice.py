"""Traversing a weighted sample of the frequent itemsets, in order of size.

At most `MAX_EXTENDED_ITEMSETS` itemsets of each size are sampled, and all their frequent extensions are
counted. An itemset is extended only by ranks lower than its prefix rank (its first member), in any order,
so an itemset of size k + 1 is reached from k itemsets and receives 1/k of the weight of each. This has far
lower variance than sampling paths of one search tree, and is exact while no itemset is omitted.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from hierarules_spark.arrays.hashing import mix_hash
from hierarules_spark.arrays.ragged import RaggedArray
from hierarules_spark.estimation.bitsets import BitsetCounter
from hierarules_spark.estimation.weighted_sampling import sample_weighted
from hierarules_spark.fpgrowth.ranking import Ranking
from hierarules_spark.taxonomy.masks import ConstraintMasks

MAX_EXTENDED_ITEMSETS = 1000
_MAX_COUNTERS_PER_BATCH = 1 << 21
_MAX_EXTENSIONS_PER_BATCH = 30_000


class ItemsetSample(NamedTuple):
    """A weighted sample of the frequent itemsets of one size."""

    members: np.ndarray  # [itemset, member]: ranks, the highest first
    weights: np.ndarray  # the number of itemsets that each represents
    sample_counts: np.ndarray  # the count of each in the basket sample

    def take(self, rows: np.ndarray, probabilities: np.ndarray | float = 1) -> "ItemsetSample":
        """Return `rows`, with their weights divided by their inclusion `probabilities`."""
        return ItemsetSample(self.members[rows], self.weights[rows] / probabilities, self.sample_counts[rows])

    def to_ragged(self) -> RaggedArray:
        itemset_count, size = self.members.shape
        return RaggedArray.from_arrays(np.arange(itemset_count + 1) * size, self.members.ravel())


class Lattice:
    """The itemsets that the search would visit. `masks` is indexed by rank."""

    def __init__(self, counter: BitsetCounter, ranking: Ranking, masks: ConstraintMasks) -> None:
        self._counter, self._ranking, self._masks = counter, ranking, masks
        offsets, ranks = ranking.ancestors
        ancestors = sparse.csr_matrix((np.ones(len(ranks), bool), ranks, offsets), shape=(len(ranking),) * 2)
        # [a, b]: whether rank b is rank a, an ancestor of it or a descendant of it
        self._conflicts = (ancestors + ancestors.T + sparse.identity(len(ranking), bool)).tocsr()

    def sample_itemsets(
        self,
        singletons: ItemsetSample,
        min_counts: np.ndarray,
        max_size: int | None,
        rng: np.random.Generator,
    ) -> Iterator[ItemsetSample]:
        """Yield `singletons`, then a sample of each larger size up to `max_size`.

        `min_counts` is the threshold of each rank in the basket sample, and infinite for an excluded rank.
        """
        itemsets, ranking = singletons, self._ranking
        while len(itemsets.weights):
            yield itemsets
            size = itemsets.members.shape[1]
            if size == max_size:
                return
            priorities = self._compute_priorities(itemsets)
            itemsets = itemsets.take(*sample_weighted(priorities, MAX_EXTENDED_ITEMSETS, rng))
            itemsets = self._extend_itemsets(itemsets, min_counts, rng)
            if size + 1 == max_size:  # at this size, the search emits only itemsets with every constraint bit
                constraint_bits = np.bitwise_or.reduce(ranking.constraint_bits[itemsets.members], axis=1)
                itemsets = itemsets.take(constraint_bits == ranking.all_constraint_bits)

    def _compute_priorities(self, itemsets: ItemsetSample) -> np.ndarray:
        """Return sampling weights that increase with the count, as the number of extensions does.

        Reported and unreported itemsets get equal totals, however few of either there are.
        """
        priorities = itemsets.weights * np.sqrt(itemsets.sample_counts + 1)
        strata = self._masks.is_reported(itemsets.to_ragged()).astype(np.int64)
        return priorities / np.bincount(strata, priorities)[strata]

    def _extend_itemsets(
        self, itemsets: ItemsetSample, min_counts: np.ndarray, rng: np.random.Generator
    ) -> ItemsetSample:
        """Return a sample of the distinct frequent extensions of `itemsets` by one rank."""
        batch_size = max(_MAX_COUNTERS_PER_BATCH // int(np.diff(self._ranking.segment_offsets).max()), 1)
        rows = np.arange(len(itemsets.weights))
        batches = (
            self._extend_batch(itemsets.take(batch_rows), min_counts, rng)
            for batch_rows in np.split(rows, range(batch_size, len(rows), batch_size))
        )
        return _merge_duplicates(ItemsetSample(*map(np.concatenate, zip(*batches, strict=True))))

    def _extend_batch(
        self, itemsets: ItemsetSample, min_counts: np.ndarray, rng: np.random.Generator
    ) -> ItemsetSample:
        ranking, (itemset_count, size) = self._ranking, itemsets.members.shape
        prefix_ranks = itemsets.members[:, 0]
        first_ranks = ranking.segment_offsets[ranking.segment[prefix_ranks]]
        counts = self._counter.count_extensions(itemsets.members, first_ranks)

        offsets, members = itemsets.to_ragged()
        membership = sparse.csr_matrix(
            (np.ones(len(members), bool), members, offsets), shape=(itemset_count, len(ranking))
        )
        rows, ranks = (membership @ self._conflicts).nonzero()
        is_counted = ranks < prefix_ranks[rows]
        counts[rows[is_counted], (ranks - first_ranks[rows])[is_counted]] = 0

        rows, columns = np.nonzero(counts >= min_counts[prefix_ranks, None])
        ranks = first_ranks[rows] + columns
        # A rank that is infrequent in all baskets is excluded, even if it is frequent in the sample.
        is_frequent = np.isfinite(min_counts[ranks])
        rows, ranks = rows[is_frequent], ranks[is_frequent]
        indices, probabilities = sample_weighted(itemsets.weights[rows], _MAX_EXTENSIONS_PER_BATCH, rng)
        rows, ranks = rows[indices], ranks[indices]
        return ItemsetSample(
            members=np.column_stack([itemsets.members[rows], ranks]),
            weights=itemsets.weights[rows] / probabilities / size,
            sample_counts=counts[rows, ranks - first_ranks[rows]],
        )


def _merge_duplicates(itemsets: ItemsetSample) -> ItemsetSample:
    """Return each distinct itemset once, with the sum of the weights of its duplicates."""
    keys = mix_hash(itemsets.members.astype(np.uint64) + np.uint64(1)).sum(axis=1)
    _, first_rows, inverse = np.unique(keys, return_index=True, return_inverse=True)
    merged = ItemsetSample(
        itemsets.members[first_rows],
        np.bincount(inverse, itemsets.weights),
        itemsets.sample_counts[first_rows],
    )
    # The input order keeps similar itemsets adjacent, which stratifies the next systematic sample.
    return merged.take(np.argsort(first_rows))
