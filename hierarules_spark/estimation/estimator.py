"""Estimating the result size at one support threshold from the basket sample. Runs in one worker."""

import numpy as np
from scipy import sparse

from hierarules_spark.arrays.ragged import RaggedArray, compute_offsets
from hierarules_spark.config.settings import Settings
from hierarules_spark.estimation.basket_sample import TARGET_MIN_COUNT
from hierarules_spark.estimation.bitsets import BitsetCounter
from hierarules_spark.estimation.forecast import Forecast
from hierarules_spark.estimation.lattice import ItemsetSample, Lattice
from hierarules_spark.estimation.weighted_sampling import sample_systematic, sample_weighted
from hierarules_spark.fpgrowth.ranking import Ranking
from hierarules_spark.itemsets.generalization import ALL_MEMBERS, generalize_itemsets
from hierarules_spark.itemsets.split_counts import compute_signatures, count_splits_by_consequent_size
from hierarules_spark.taxonomy.masks import ConstraintMasks

RULE_SAMPLE_SIZE = 8000  # candidate rules that are tested against the thresholds
MAX_ESTIMATED_ITEMSETS = 1e15  # the traversal stops once the estimate exceeds this
_ROUNDING_FACTOR = 1 - 1e-12  # keeps the thresholds inclusive despite floating-point error


class Estimator:
    """Estimates from one basket `sample`. `masks` is indexed by rank, and `segment_weights` by segment."""

    def __init__(
        self, sample: sparse.csr_matrix, ranking: Ranking, masks: ConstraintMasks, segment_weights: np.ndarray
    ) -> None:
        self._ranking, self._masks, self._segment_weights = ranking, masks, segment_weights
        self._counter = BitsetCounter(sample)
        self._lattice = Lattice(self._counter, ranking, masks)
        column_count = sample.shape[1]
        counts = self._counter.count_baskets(
            RaggedArray(np.arange(column_count + 1), np.arange(column_count))
        )
        self._sample_counts = counts[: len(ranking)]  # per rank
        self.sampled_basket_counts = counts[len(ranking) : -1]  # per segment

    def estimate_result_size(self, settings: Settings, seed: int = 0) -> Forecast:
        rng = np.random.default_rng(seed)
        singletons, min_counts, is_undersampled = self._select_singletons(settings)
        searched_count = reported_count = 0.0
        candidate_samples = []  # per size: itemsets, weighted by the candidate rules that they represent
        max_size = settings.get_max_itemset_size()
        for itemsets in self._lattice.sample_itemsets(singletons, min_counts, max_size, rng):
            searched_count += itemsets.weights.sum()
            reported = itemsets.take(self._masks.is_reported(itemsets.to_ragged()))
            reported_count += reported.weights.sum()
            candidate_samples.append(self._sample_by_split_count(reported, settings, rng))
            if searched_count > MAX_ESTIMATED_ITEMSETS:
                break
        candidate_count = sum(sample.weights.sum() for sample in candidate_samples)
        return Forecast(
            min_support=None if settings.min_support is None else float(settings.min_support),
            min_count=settings.min_count,
            itemsets=round(reported_count),
            searched_itemsets=round(searched_count),
            candidate_rules=round(candidate_count),
            rules=round(self._estimate_rule_count(candidate_samples, candidate_count, settings, rng)),
            fits=round(max(searched_count, candidate_count)) <= settings.max_results,
            is_lower_bound=bool(searched_count > MAX_ESTIMATED_ITEMSETS),
            is_undersampled=is_undersampled,
        )

    def _select_singletons(self, settings: Settings) -> tuple[ItemsetSample, np.ndarray, bool]:
        """Return the frequent singletons, each rank's threshold in the sample, and `is_undersampled`."""
        ranking = self._ranking
        basket_counts = ranking.baskets_by_band.sum(axis=1)
        min_counts = np.array([settings.get_min_count(int(count)) for count in basket_counts])[
            ranking.segment
        ]
        sampling_rates = (self.sampled_basket_counts / np.maximum(basket_counts, 1))[ranking.segment]
        weights = self._segment_weights[ranking.segment]
        is_frequent = ranking.is_searched & (ranking.count >= min_counts) & (weights > 0)
        singletons = ItemsetSample(np.arange(len(ranking))[:, None], weights, self._sample_counts)
        # Subtracting 0.5 is a continuity correction.
        sample_min_counts = np.where(is_frequent, np.maximum((min_counts - 0.5) * sampling_rates, 1), np.inf)
        is_undersampled = (sampling_rates < 1) & (min_counts * sampling_rates < TARGET_MIN_COUNT / 2)
        return singletons.take(is_frequent), sample_min_counts, bool((is_frequent & is_undersampled).any())

    def _count_splits(self, itemsets: ItemsetSample, settings: Settings) -> np.ndarray:
        """Return an array whose element [i, n] counts the splits of itemset i with consequent size n."""
        return count_splits_by_consequent_size(
            compute_signatures(itemsets.to_ragged(), self._masks), settings
        )

    def _sample_by_split_count(
        self, itemsets: ItemsetSample, settings: Settings, rng: np.random.Generator
    ) -> ItemsetSample:
        """Return at most `RULE_SAMPLE_SIZE` of `itemsets`, with weights that count candidate rules."""
        weights = itemsets.weights * self._count_splits(itemsets, settings).sum(axis=1)
        itemsets = itemsets._replace(weights=weights).take(weights > 0)
        return itemsets.take(*sample_weighted(itemsets.weights, RULE_SAMPLE_SIZE, rng))

    def _estimate_rule_count(
        self,
        candidate_samples: list[ItemsetSample],
        candidate_count: float,
        settings: Settings,
        rng: np.random.Generator,
    ) -> float:
        """Return `candidate_count` times the fraction of sampled candidates that satisfy the thresholds."""
        samples = [
            sample.take(sample_systematic(sample.weights * RULE_SAMPLE_SIZE / candidate_count, rng))
            for sample in candidate_samples
        ]
        passed_count = sum(
            self._evaluate_thresholds(sample, self._sample_consequents(sample, settings, rng), settings).sum()
            for sample in samples
            if len(sample.weights)
        )
        return candidate_count * passed_count / max(sum(len(sample.weights) for sample in samples), 1)

    def _sample_consequents(
        self, itemsets: ItemsetSample, settings: Settings, rng: np.random.Generator
    ) -> np.ndarray:
        """Sample one split per itemset uniformly; element [i, j] is whether member j is in the consequent."""
        members, masks = itemsets.members, self._masks
        cumulative_counts = self._count_splits(itemsets, settings).cumsum(axis=1)
        split_indices = rng.random((len(members), 1)) * cumulative_counts[:, -1:]
        consequent_sizes = (cumulative_counts <= split_indices).sum(axis=1, keepdims=True)
        # A random order in which consequent-only members are first and antecedent-only members last.
        sort_keys = rng.random(members.shape) + masks.antecedent[members] - masks.consequent[members]
        return sort_keys.argsort(axis=1).argsort(axis=1) < consequent_sizes

    def _evaluate_thresholds(
        self, itemsets: ItemsetSample, is_consequent: np.ndarray, settings: Settings
    ) -> np.ndarray:
        """Return, per itemset, whether the rule that `is_consequent` defines satisfies the thresholds."""
        members = itemsets.members
        antecedent_counts, consequent_counts = (
            self._counter.count_baskets(RaggedArray(compute_offsets(mask.sum(axis=1)), members[mask]))
            for mask in (~is_consequent, is_consequent)
        )
        basket_counts = self.sampled_basket_counts[self._ranking.segment[members[:, 0]]]
        confidence = itemsets.sample_counts / antecedent_counts
        lift = confidence * basket_counts / consequent_counts
        is_passing = confidence >= float(settings.min_confidence) * _ROUNDING_FACTOR
        is_passing &= lift >= float(settings.min_lift) * _ROUNDING_FACTOR
        if settings.min_support_lift is not None:
            is_passing &= self._evaluate_support_lift(itemsets, float(settings.min_support_lift))
        return is_passing

    def _evaluate_support_lift(self, itemsets: ItemsetSample, min_support_lift: float) -> np.ndarray:
        """Return, per itemset, whether its support lift is undefined or at least `min_support_lift`."""
        ranking, members = self._ranking, itemsets.members
        rows, parents = np.arange(len(members)), ranking.parent[members]
        parent_itemsets = generalize_itemsets(
            itemsets.to_ragged(), rows, ranking, parent_mask=ALL_MEMBERS
        ).ranks
        ratios = np.where(parents >= 0, ranking.count[members] / ranking.count[parents], 1).prod(axis=1)
        expected_counts = self._counter.count_baskets(parent_itemsets) * ratios
        min_counts = expected_counts * (1 + min_support_lift) * _ROUNDING_FACTOR
        return (parents < 0).all(axis=1) | (itemsets.sample_counts >= min_counts)
