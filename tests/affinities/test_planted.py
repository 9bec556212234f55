"""The recall and false-positive rate, at default settings, on generated customers."""

import numpy as np
import pandas as pd
import pytest

from tests.affinities.local import find_local_affinities
from tests.affinities.synthetic import FAN_OUT, ITEM_COUNT, generate_dataset

SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 10))]


def find_pairs(dataset, has_customer=True):
    """Return the complements and the substitutes."""
    rows = find_local_affinities(dataset.build_lines(has_customer), dataset.edges).to_pylist()
    return [
        {frozenset({row["item_a"], row["item_b"]}) for row in rows if row["kind"] == kind}
        for kind in ("complement", "substitute")
    ]


def plant_affinities(dataset, has_favourites=True):
    """Plant pairs among nodes of which none is the ancestor of another."""
    rng, category_size = dataset.rng, FAN_OUT**2
    categories = rng.permutation(ITEM_COUNT // category_size) * category_size
    for first, second in categories[:4].reshape(-1, 2):
        dataset.plant_complement(first, second, level=2)
    for category in categories[4:8]:
        dataset.plant_substitute(category, category + FAN_OUT, level=1)
    types = rng.permutation(np.add.outer(categories[8:], np.arange(FAN_OUT) * FAN_OUT).ravel())
    for first, second in types[:20].reshape(-1, 2):
        dataset.plant_complement(first, second, level=1)
    for first in types[20:26]:
        dataset.plant_substitute(first, first + 1, level=0)
    items = types[26:] + rng.integers(FAN_OUT, size=len(types) - 26)
    counts = np.bincount(dataset.lines["item"], minlength=ITEM_COUNT)
    rare_items = sorted(items[counts[items] >= 60], key=counts.__getitem__)[:10]  # in about 0.2% of baskets
    items = np.setdiff1d(items[counts[items] >= 60], rare_items)
    pairs = rng.permutation(items)[:50].reshape(-1, 2)
    for first, second in [*pairs[:15], *np.reshape(rare_items, (-1, 2))]:
        dataset.plant_complement(first, second, level=0)
    for first, second in pairs[15:] if has_favourites else ():
        dataset.inject_confounded_pair(first, second)


@pytest.mark.parametrize("seed", SEEDS)
def test_planted_pairs_are_found_at_their_own_level(seed):
    dataset = generate_dataset(seed)
    plant_affinities(dataset)
    complements, substitutes = find_pairs(dataset)
    found_complements, found_substitutes = (
        complements & dataset.complements,
        substitutes & dataset.substitutes,
    )
    assert len(found_complements) >= 0.9 * len(dataset.complements)
    assert len(found_substitutes) >= 0.9 * len(dataset.substitutes)
    assert len(found_complements | found_substitutes) >= 0.9 * len(complements | substitutes)
    assert not complements & dataset.confounded_pairs
    assert dataset.confounded_pairs <= find_pairs(dataset, has_customer=False)[0]


@pytest.mark.parametrize("seed", SEEDS)
def test_customers_with_five_baskets_lose_no_complement(seed):
    dataset = generate_dataset(seed, baskets_per_customer=5)
    plant_affinities(dataset, has_favourites=False)
    complements = find_pairs(dataset)[0]
    assert complements >= find_pairs(dataset, has_customer=False)[0] & dataset.complements
    assert len(complements & dataset.complements) >= 0.9 * len(dataset.complements)


@pytest.mark.parametrize("has_customer", [True, pytest.param(False, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    ("mean_size", "basket_count", "variant"),
    [
        (2, 40_000, None),
        (20, 6_000, None),
        (2, 40_000, "add_frequent_item"),
        (8, 10_000, "add_second_parents"),
        *(
            pytest.param(mean_size, basket_count, variant, marks=pytest.mark.slow)
            for mean_size, basket_count in [(2, 200_000), (20, 20_000)]
            for variant in (None, "add_frequent_item", "add_second_parents")
        ),
    ],
)
def test_table_is_empty_if_nothing_is_planted(mean_size, basket_count, variant, has_customer):
    empty_count = 0
    for seed in range(10):
        dataset = generate_dataset(seed, basket_count, mean_size=mean_size, has_category_bias=has_customer)
        if variant:
            getattr(dataset, variant)()
        empty_count += not any(find_pairs(dataset, has_customer))
    assert empty_count >= 9


def test_large_basket_and_stratum_are_not_quadratic():
    """Counting every pair of the basket, or of a stratum, would take 20 billion steps."""
    item_count = 200_000
    baskets = np.repeat(np.arange(2 * item_count), 2)
    items = np.random.default_rng(0).permutation(np.tile(np.arange(item_count), 4))
    items[:60] = [0, 1] * 30
    lines = pd.DataFrame({"basket": [*baskets, *[-1] * item_count], "item": [*items, *range(item_count)]})
    (row,) = find_local_affinities(lines.astype({"item": str}), affinity_min_count=2).to_pylist()
    assert ({row["item_a"], row["item_b"]}, row["count"]) == ({"0", "1"}, 31)
