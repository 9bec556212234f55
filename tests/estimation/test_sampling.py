from types import SimpleNamespace

import numpy as np
import pytest

from hierarules_spark.estimation.basket_sample import MAX_SAMPLED_PAIRS, plan_sample
from hierarules_spark.estimation.weighted_sampling import sample_weighted


def test_sample_weighted_gives_unbiased_totals():
    rng = np.random.default_rng(0)
    weights, values = rng.pareto(1, 300) + 0.5, rng.random(300)
    samples = [sample_weighted(weights, 40, rng) for _ in range(1000)]
    assert all(len(indices) == 40 and weights.argmax() in indices for indices, _ in samples)
    totals = [(values[indices] / probabilities).sum() for indices, probabilities in samples]
    assert np.mean(totals) == pytest.approx(values.sum(), rel=0.02)


def test_plan_sample_selects_entire_segments_at_low_min_count():
    segment_count = 1000
    ranking = SimpleNamespace(
        segment=np.arange(segment_count),
        count=np.full(segment_count, MAX_SAMPLED_PAIRS // 100),
        is_searched=np.ones(segment_count, bool),
        min_count=np.full(segment_count, 5),
        baskets_by_band=np.ones((segment_count, 1)),
    )
    sampling_rates, segment_weights = plan_sample(ranking, np.random.default_rng(0))
    assert set(sampling_rates) == {0, 1}
    assert MAX_SAMPLED_PAIRS * 0.9 < sampling_rates @ ranking.count <= MAX_SAMPLED_PAIRS
    assert segment_weights.sum() == pytest.approx(segment_count)
