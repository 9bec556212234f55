"""`top_k` returns the oracle's K most frequent rules, and those that tie with the last."""

import pytest

import hierarules_spark as hr
from hierarules_spark.rules import top_k
from tests.api.test_oracle import mine_dataset, satisfies_constraints
from tests.support.datasets import (
    assert_covering_rules,
    assert_measures,
    collect_result,
    create_frame,
    create_transactions,
    generate_dataset,
)
from tests.support.oracle import Oracle

CONSTRAINTS = {"consequent_levels": ["item"], "involving": ["item:p3"], "max_consequent": 1}


@pytest.fixture
def small_probes(monkeypatch):
    """Make the first probe too small, so that the search needs several."""
    monkeypatch.setattr(top_k, "_MIN_BUDGET", 1)
    monkeypatch.setattr(top_k, "_INITIAL_BUDGET_PER_RULE", 2)
    monkeypatch.setattr(top_k, "_INITIAL_NODE_COUNT", 12)


def find_expected_rules(baskets, parents, constraints, **settings):
    oracle = Oracle(baskets, parents, **settings)
    rules = oracle.find_rules()
    return {rule: rules[rule] for rule in rules if satisfies_constraints(*rule, constraints, oracle)}


def assert_top_k(result, baskets_by_segment, parents, k, constraints, **thresholds):
    counts = sorted(
        measures["count"]
        for baskets in baskets_by_segment.values()
        for measures in find_expected_rules(baskets, parents, constraints, min_count=3, **thresholds).values()
    )
    assert (result.settings.top_k, result.settings.min_count) == (k, counts[-k])
    for segment, baskets in baskets_by_segment.items():
        expected = find_expected_rules(baskets, parents, constraints, min_count=counts[-k], **thresholds)
        _, rules = collect_result(result, segment)
        assert_measures(rules, expected)
        assert_covering_rules(rules, expected)


@pytest.mark.usefixtures("small_probes")
@pytest.mark.parametrize(
    ("k", "constraints", "thresholds"),
    [
        (12, CONSTRAINTS, {"min_confidence": "0.1"}),
        pytest.param(1, {}, {}, marks=pytest.mark.slow),
        pytest.param(150, {}, {"max_items": None, "min_support_lift": "0.1"}, marks=pytest.mark.slow),
    ],
)
def test_top_k_equals_oracle(spark, k, constraints, thresholds):
    dataset = generate_dataset(k, "levels")
    with mine_dataset(spark, dataset, top_k=k, **constraints, **thresholds) as result:
        assert_top_k(result, {"": dataset.baskets}, dataset.parents, k, constraints, **thresholds)


@pytest.mark.slow
def test_segments_share_one_min_count(spark):
    dataset = generate_dataset(5, "per level", basket_count=300)
    baskets_by_store = {"north": dataset.baskets[:180], "south": dataset.baskets[180:]}
    rows = [
        (store, str(key), item)
        for store, baskets in baskets_by_store.items()
        for key, basket in enumerate(baskets)
        for item in basket
    ]
    transactions = create_frame(spark, rows, ["store", "basket", "item"])
    with mine_dataset(spark, dataset, transactions, segment="store", top_k=200) as result:
        assert result.settings.min_count < result.settings.affinity_min_count
        assert_top_k(result, baskets_by_store, dataset.parents, 200, {})


@pytest.mark.slow
def test_fewer_rules_than_top_k_gives_all(spark):
    transactions = create_transactions(spark, [["a", "b"], ["a", "b"], ["c"]])
    with hr.mine(transactions, basket="basket", item="item", top_k=10, review=False) as result:
        assert (result.record.rule_rows, result.settings.min_count) == (2, 1)


@pytest.mark.slow
def test_top_k_beyond_max_results_is_rejected(spark):
    transactions = create_transactions(spark, [list(map(str, range(100)))] * 2 + [["1", "2"]] * 3)
    with pytest.raises(hr.HierarulesError, match=r"`top_k=3` needs more .* only 2 rules are in 3 baskets"):
        hr.mine(transactions, basket="basket", item="item", top_k=3, max_items=None, max_results=1000)
