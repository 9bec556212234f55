"""A search within a budget is complete above the count to which it raises its threshold."""

import random

import numpy as np
import pytest

from hierarules_spark.config.settings import Settings
from hierarules_spark.fpgrowth import search
from hierarules_spark.itemsets.budget import limit_search
from hierarules_spark.taxonomy.masks import ConstraintMasks
from tests.fpgrowth.inputs import Dataset
from tests.fpgrowth.test_kernel import create_searches, enumerate_itemsets, generate_baskets


def search_within_budgets(dataset, max_size, budgets):
    """Return the sorted (nodes, count) that groups with `budgets` emit, and the highest raised threshold."""
    ranking = dataset.build_ranking(min_count=1)
    masks = ConstraintMasks(*[np.ones(len(ranking), bool)] * 3)
    settings = Settings(item="item", max_items=max_size)
    searches = create_searches(dataset, ranking, max_size, len(budgets))
    itemsets = [
        (tuple(sorted(ranking.node[ranks].tolist())), count)
        for group_search, budget in zip(searches, budgets, strict=True)
        for batch, counts in limit_search(group_search, budget, masks, settings)
        for ranks, (count,) in zip(np.split(batch.values, batch.offsets[1:-1]), counts.tolist(), strict=True)
    ]
    return sorted(itemsets), max(group_search.raised_min_count for group_search in searches)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("budgets", [[300], [40, 900, 150, 5000, 70, 300, 90, 2000]])
def test_itemsets_above_raised_count_are_complete(monkeypatch, seed, budgets):
    monkeypatch.setattr(search, "BATCH_ITEMSET_COUNT", 3)
    dataset, max_size = Dataset(generate_baskets(random.Random(seed), 14, 200, 12)), [3, None][seed % 2]

    itemsets, min_count = search_within_budgets(dataset, max_size, budgets)

    expected = [(nodes, count) for _, nodes, (count,) in enumerate_itemsets(dataset, min_count, max_size)]
    assert min_count > 1
    assert [(nodes, count) for nodes, count in itemsets if count >= min_count] == expected


def test_single_group_raises_threshold_no_further_than_necessary():
    dataset = Dataset(generate_baskets(random.Random(1), 14, 200, 12))

    def compute_cost(min_count):
        return sum(2 ** len(nodes) - 1 for _, nodes, _ in enumerate_itemsets(dataset, min_count, None))

    _, min_count = search_within_budgets(dataset, None, [500])
    assert compute_cost(min_count) <= 500 < compute_cost(min_count - 1)


def test_oversized_baskets_do_not_stall_search():
    dataset = Dataset([list(range(90))] * 2 + [[0, 1]] * 3)
    assert search_within_budgets(dataset, None, [1000]) == ([((0,), 5), ((0, 1), 5), ((1,), 5)], 3)
