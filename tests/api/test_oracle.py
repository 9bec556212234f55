"""On random datasets, `mine` and `query` return what the oracle returns."""

import random
from dataclasses import dataclass

import pytest

import hierarules_spark as hr
from hierarules_spark.baskets import reading
from tests.support.datasets import (
    TAXONOMY_FORMS,
    Dataset,
    assert_covering_rules,
    assert_equals_oracle,
    assert_measures,
    collect_result,
    create_frame,
    create_transactions,
    generate_dataset,
    get_keys_by_label,
    index_by_keys,
)
from tests.support.oracle import Oracle

SETTINGS = [
    {"min_count": 4, "min_confidence": "0.3"},
    {"min_support": "0.014", "min_confidence": "0.4", "min_lift": 0, "max_items": None, "tolerance": "0.1"},
    {"min_count": 3, "min_confidence": "0.2", "min_lift": "1.2", "min_support_lift": "-0.1", "max_items": 4},
]
TASK_SLOT_COUNTS = [2, 1, 5, 3, 9]


def list_seeds(seed_count, *, fast_count):
    """Return `seed_count` seeds, of which all but the first `fast_count` are marked slow."""
    slow_seeds = (pytest.param(seed, marks=pytest.mark.slow) for seed in range(fast_count, seed_count))
    return [*range(fast_count), *slow_seeds]


def mine_dataset(spark, dataset, transactions=None, **settings):
    if transactions is None:
        transactions = create_transactions(spark, dataset.baskets)
    taxonomy = dataset.create_taxonomy(spark)
    return hr.mine(transactions, basket="basket", item="item", taxonomy=taxonomy, **settings)


@pytest.mark.parametrize("seed", list_seeds(24, fast_count=2))
def test_mine_equals_oracle(spark, monkeypatch, seed):
    dataset, settings = generate_dataset(seed, TAXONOMY_FORMS[seed % 4]), SETTINGS[seed % 3]
    monkeypatch.setattr(reading, "choose_parallelism", lambda *_: TASK_SLOT_COUNTS[seed % 5])
    transactions = create_transactions(spark, dataset.baskets).repartition(1 + seed % 3)
    with mine_dataset(spark, dataset, transactions, **settings) as result:
        itemsets, rules = collect_result(result)
    oracle = Oracle(dataset.baskets, dataset.parents, **settings)
    assert_equals_oracle(itemsets, rules, oracle)

    record = result.record
    assert record.baskets == oracle.basket_count
    assert (record.itemset_rows, record.rule_rows) == (len(itemsets), len(rules))
    assert record.verdicts == {
        verdict: sum(rule["verdict"] == verdict for rule in rules.values()) for verdict in record.verdicts
    }

    keys_by_label = get_keys_by_label(result)
    observed_keys = {f"item:{item}" for basket in dataset.baskets for item in basket}
    assert sorted(keys_by_label.values()) == sorted({*dataset.parents, *observed_keys})
    for node in result.nodes.to_pylist():
        assert node["count"] == oracle.count_baskets({node["key"]})
        assert keys_by_label.get(node["parent"]) == oracle.get_parent(node["key"])
        assert {keys_by_label[label] for label in node["ancestors"]} == oracle.get_ancestors(node["key"])


@pytest.mark.slow
def test_merge_joins_equal_oracle(spark, monkeypatch):
    monkeypatch.setattr("hierarules_spark.spark.frames._MAX_BROADCAST_BYTES", 0)
    dataset, settings = generate_dataset(0, "levels"), SETTINGS[0]
    with mine_dataset(spark, dataset, **settings) as result:
        assert_equals_oracle(*collect_result(result), Oracle(dataset.baskets, dataset.parents, **settings))


@pytest.mark.slow
def test_random_datasets_cover_every_verdict():
    verdicts = set()
    for seed in range(3):
        dataset = generate_dataset(seed, TAXONOMY_FORMS[seed])
        oracle = Oracle(dataset.baskets, dataset.parents, **SETTINGS[seed])
        verdicts |= {rule["verdict"] for rule in oracle.find_rules().values()}
    assert verdicts == {"weak", "explained", "redundant", "interesting"}


def test_segments_equal_separate_runs(spark):
    dataset = generate_dataset(30, "levels", basket_count=900)
    baskets_by_store = {
        "north": dataset.baskets[:500],
        " ": dataset.baskets[500:800],
        "(blank)": dataset.baskets[800:897],
        "tiny": dataset.baskets[897:],
    }
    rows = [
        (store, str(key), item)  # the same basket keys occur in every store
        for store, baskets in baskets_by_store.items()
        for key, basket in enumerate(baskets)
        for item in basket
    ]
    transactions = create_frame(spark, rows, ["store", "basket", "item"])
    settings = {"min_support": "0.02", "min_confidence": "0.3"}
    with mine_dataset(spark, dataset, transactions, segment="store", **settings) as result:
        itemsets, rules, items = result.itemsets.collect(), result.rules.collect(), result.items.collect()
        queried_rules = result.query(segment="north", min_support="0.05").collect()

    keys_by_label = {row.item: row.key for row in items}
    for store, baskets in baskets_by_store.items():
        segment = "((blank))" if store == " " else store
        oracle = Oracle(baskets, dataset.parents, min_count=5, **settings)
        segment_itemsets = index_by_keys(itemsets, keys_by_label, segment)
        assert_equals_oracle(segment_itemsets, index_by_keys(rules, keys_by_label, segment), oracle)
        assert result.record.segment_baskets[segment] == oracle.basket_count
        segment_items = [row for row in items if row.segment == segment]
        assert {row.key: (row["count"], keys_by_label.get(row.parent)) for row in segment_items} == {
            node: (oracle.count_baskets({node}), oracle.get_parent(node)) for node in oracle.frequent_nodes
        }
    overall_oracle = Oracle(dataset.baskets, dataset.parents)
    assert all(row["count"] == overall_oracle.count_baskets({row.key}) for row in items if row.segment == "")
    assert {row.rule for row in queried_rules} == {
        row.rule for row in rules if row.segment == "north" and row["count"] >= 25
    }


@dataclass
class UnconstrainedRun:
    dataset: Dataset
    settings: dict
    oracle: Oracle
    result: hr.Result


@pytest.fixture(
    scope="module", params=[0, pytest.param(2, marks=pytest.mark.slow)], ids=["three items", "four items"]
)
def unconstrained_run(spark, request):
    dataset, settings = generate_dataset(40 + request.param, "levels"), SETTINGS[request.param]
    oracle = Oracle(dataset.baskets, dataset.parents, **settings)
    with mine_dataset(spark, dataset, **settings) as result:
        yield UnconstrainedRun(dataset, settings, oracle, result)


@pytest.mark.parametrize(
    "thresholds",
    [
        {"min_confidence": "0.7", "min_lift": 2, "min_support_lift": "0.2", "min_antecedent": 2},
        {"min_confidence": 0, "min_lift": 0},
    ],
)
@pytest.mark.parametrize("unconstrained_run", [0], indirect=True)
def test_verdicts_are_independent_of_thresholds(spark, unconstrained_run, thresholds):
    def collect_verdicts(result):
        rows = result.rules.collect()
        return {row.rule: (row.verdict, row.covered_by, row.covered_by_rule) for row in rows}

    with mine_dataset(spark, unconstrained_run.dataset, **unconstrained_run.settings | thresholds) as result:
        verdicts = collect_verdicts(result)
    expected = collect_verdicts(unconstrained_run.result)
    common_rules = verdicts.keys() & expected.keys()
    assert all(verdicts[rule] == expected[rule] for rule in common_rules)
    covering_rules = {verdicts[rule][2] for rule in common_rules} - {None}
    assert covering_rules
    if thresholds["min_confidence"]:
        assert not covering_rules <= verdicts.keys()


def get_level(node):
    return node.split("/")[-1].split(":")[0]


def satisfies_constraints(antecedent, consequent, constraints, oracle):
    def matches_node(node, targets):
        ancestors = () if constraints.get("exact") else oracle.get_ancestors(node)
        return not {node, *ancestors}.isdisjoint(targets)

    nodes = antecedent | consequent
    predicates = {
        "antecedent": lambda targets: all(matches_node(node, targets) for node in antecedent),
        "consequent": lambda targets: all(matches_node(node, targets) for node in consequent),
        "involving": lambda targets: any(matches_node(node, targets) for node in nodes),
        "exclude": lambda targets: not any(matches_node(node, targets) for node in nodes),
        "only_levels": lambda levels: all(get_level(node) in levels for node in nodes),
        "antecedent_levels": lambda levels: all(get_level(node) in levels for node in antecedent),
        "consequent_levels": lambda levels: all(get_level(node) in levels for node in consequent),
        "min_antecedent": lambda size: len(antecedent) >= size,
        "max_antecedent": lambda size: len(antecedent) <= size,
        "max_consequent": lambda size: len(consequent) <= size,
    }
    return all(predicates[name](value) for name, value in constraints.items() if name != "exact")


def generate_constraints(seed, oracle):
    """Return constraints that a rule other than a weak one satisfies, so that its review is tested too."""
    rng = random.Random(seed)
    rules = [rule for rule, measures in oracle.find_rules().items() if measures["verdict"] != "weak"]
    rules.sort(key=lambda rule: [sorted(side) for side in rule])
    while True:
        antecedent, consequent = rng.choice(rules)
        levels = sorted(map(get_level, antecedent | consequent))
        constraints = [
            {
                "consequent": [oracle.get_parent(node) or node for node in consequent],
                "exclude": [rng.choice(oracle.frequent_nodes)],
            },
            {
                "involving": [min(antecedent)],
                "antecedent_levels": sorted(map(get_level, antecedent)),
                "min_antecedent": len(antecedent),
            },
            {"antecedent": sorted(antecedent), "consequent": sorted(consequent), "exact": True},
            {"only_levels": levels, "max_antecedent": 1, "max_consequent": 1},
            {"consequent_levels": ["item"], "involving": [rng.choice(oracle.frequent_nodes)]},
        ][seed % 5]
        if satisfies_constraints(antecedent, consequent, constraints, oracle):
            return constraints


@pytest.mark.parametrize("seed", list_seeds(10, fast_count=1))
def test_constrained_run_equals_filtered_run(spark, unconstrained_run, seed):
    oracle, settings = unconstrained_run.oracle, unconstrained_run.settings
    # The offset makes the fast seeds of the two runs cover all five groups of constraints.
    constraints = generate_constraints(seed + settings.get("max_items", 1) - 1, oracle)
    expected = {
        rule: measures
        for rule, measures in oracle.find_rules().items()
        if satisfies_constraints(*rule, constraints, oracle)
    }
    with mine_dataset(spark, unconstrained_run.dataset, **settings, **constraints) as result:
        itemsets, rules = collect_result(result)
    assert_measures(rules, expected)
    assert_covering_rules(rules, expected)
    assert (result.record.rule_rows, result.record.itemset_rows) == (len(rules), len(itemsets))
    assert {antecedent | consequent for antecedent, consequent in rules} <= itemsets.keys()

    queried_rows = unconstrained_run.result.query(**constraints).collect()
    queried_rules = index_by_keys(queried_rows, get_keys_by_label(result))
    assert {rule: (row["rule_id"], row["covered_by"]) for rule, row in queried_rules.items()} == {
        rule: (row["rule_id"], row["covered_by"]) for rule, row in rules.items()
    }
