"""The test of association and the folding of changes, without Spark."""

import itertools
import random

import numpy as np
import pytest
from scipy import stats

from hierarules_spark.analysis.compare_folding import Change, ChangeSet
from hierarules_spark.analysis.compare_statistics import PairedCounts, compute_association_change


def compute_z_scores(*cell_arrays):
    """Each argument is [sample, cell], with the cells: both, antecedent only, consequent only, neither."""
    cells = np.array(cell_arrays, float)
    both, first, second = cells[..., 0], cells[..., 1], cells[..., 2]
    counts = PairedCounts(cells.sum(axis=-1), both, both + first, both + second, np.full(both.shape, np.nan))
    return compute_association_change(counts)[0]


def test_with_equal_margins_it_is_the_g_test_of_homogeneity():
    rng = np.random.default_rng(0)
    for first, second in rng.integers(1, 300, (20, 2)):
        cells = [[both, 300 - both, 500 - both, 4200 + both] for both in (first, second)]
        g_statistic = stats.chi2_contingency(cells, lambda_="log-likelihood").statistic
        (z_score,) = compute_z_scores(cells[:1], cells[1:])
        assert z_score == pytest.approx(np.sign(first - second) * np.sqrt(g_statistic), abs=1e-6)


SALES_CHANGES = {
    "none": lambda both, first, second: (both, first, second),
    "doubled in every context": lambda both, first, second: (2 * both, 2 * first, second - both),
    "its baskets doubled": lambda both, first, second: (
        np.array([2 * both, 2 * first, second]) / (1 + both + first)
    ),
    "added to random baskets": lambda both, first, second: (
        both + (rate := (both + first) / (1 - both - first)) * second,
        first + rate * (1 - both - first - second),
        (1 - rate) * second,
    ),
}


@pytest.mark.parametrize("name", SALES_CHANGES)
@pytest.mark.parametrize("basket_count", [5_000, 5_000_000])
def test_change_in_sales_is_no_change_in_association(name, basket_count):
    rng = np.random.default_rng(1)
    for probabilities in [(0.02, 0.03, 0.1), (0.04, 0.005, 0.05), (0.001, 0.1, 0.1), (0.01, 0.09, 0.09)]:
        samples = [
            rng.multinomial(basket_count, [*cells, 1 - sum(cells)], 2000)
            for cells in (SALES_CHANGES[name](*probabilities), probabilities)
        ]
        assert np.mean(np.abs(compute_z_scores(*samples)) > stats.norm.isf(0.005)) < 0.02, probabilities


def is_related(first, second):
    return first[0] in second or second[0] in first


@pytest.mark.parametrize("seed", range(5))
def test_change_set_matches_pairwise_comparison(seed):
    rng = random.Random(seed)
    paths = ["".join(letters) for depth in (1, 2, 3) for letters in itertools.product("abcd", repeat=depth)]
    nodes = [[path[:end] for end in range(len(path), 0, -1)] for path in paths]
    kept, change_set = [], ChangeSet()
    for size in [2] * 150 + [3] * 150:
        change = Change(rng.sample(nodes, size), rng.random() < 0.5, rng.choice([1.3, 1.9, 2.7, 9]))
        if any(is_related(*pair) for pair in itertools.combinations(change.nodes, 2)):
            continue
        is_repetition = any(
            all(map(is_related, other.nodes, members))
            and (other.is_increase == change.is_increase or size > len(other.nodes))
            and not (other.effect < 2 <= change.effect / other.effect)
            for other in kept
            for members in itertools.permutations(change.nodes, len(other.nodes))
        )
        assert change_set.add_if_distinct(change) != is_repetition
        kept += [change] * (not is_repetition)
    assert 20 < len(kept) < 250
