"""Sorting, size limits and the completeness check of `query`."""

from dataclasses import replace

import pytest

import hierarules_spark as hr
from hierarules_spark.analysis.query import Query, build_rule_sql
from hierarules_spark.analysis.run import Run
from hierarules_spark.storage.local_engine import LocalEngine
from tests.support.examples import checkpoint_tables, mine_sas_example, mine_shop_example


@pytest.fixture(scope="module")
def reviewed_run(spark):
    with mine_shop_example(spark) as result:
        yield checkpoint_tables(result)


@pytest.fixture(scope="module")
def constrained_run(spark):
    options = {"consequent": "Cheese", "min_count": 2, "min_antecedent": 2, "review": False}
    with mine_sas_example(spark, **options) as result:
        yield result


@pytest.mark.parametrize(
    ("options", "is_descending"),
    [({"sort": "lift"}, True), ({"sort": "lift", "ascending": True}, False), ({"sort": "p_value"}, False)],
)
def test_sort_direction_follows_the_measure(reviewed_run, options, is_descending):
    values = [row[options["sort"]] for row in reviewed_run.query(**options).collect()]
    assert len(set(values)) > 1
    assert values == sorted(values, reverse=is_descending)


@pytest.mark.parametrize(
    ("options", "expected_sizes"),
    [
        ({"max_items": 2}, {(1, 1)}),
        ({"min_antecedent": 2}, {(2, 1)}),
        ({"max_antecedent": 1}, {(1, 1), (1, 2)}),
        ({"min_consequent": 2}, {(1, 2)}),
        ({"max_consequent": 1}, {(1, 1), (2, 1)}),
    ],
)
def test_size_limits(reviewed_run, options, expected_sizes):
    rules = reviewed_run.query(**options).collect()
    assert {(len(rule.antecedent), len(rule.consequent)) for rule in rules} == expected_sizes


def test_bounds_are_inclusive_and_reject_nulls(reviewed_run):
    rules = reviewed_run.rules.collect()
    max_count = max(rule["count"] for rule in rules)
    assert reviewed_run.query(max_count=max_count).count() == len(rules)
    expected_count = sum(rule.support_lift is not None for rule in rules)
    assert reviewed_run.query(max_support_lift=1000).count() == expected_count < len(rules)


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"sort": "size"}, "`sort` cannot be 'size': expected one of count, .*interest"),
        ({"verdict": "weak,good"}, "`verdict` cannot be 'weak,good': expected one of interesting"),
    ],
)
def test_rejects_unknown_choices(options, expected_message):
    with pytest.raises(hr.HierarulesError, match=expected_message):
        Query.parse(options)


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"verdict": "weak"}, "without review"),
        ({"sort": "interest"}, "without review"),
        ({"sort": "adjusted_lift"}, "without review"),
        ({"max_p_value": 0}, "without review"),
        ({"consequent": "Cake"}, "constraints .* exclude everything"),
        ({"consequent": "Dairy Products"}, r"`consequent` \('Dairy Products'\).*\('Cheese'\).*incomplete"),
        ({"min_support": 0.1}, r"`min_support=0.1`.*`min_count=2`.*incomplete"),
        ({"min_antecedent": 1}, "`min_antecedent=1`.*`min_antecedent=2`.*incomplete"),
        ({"max_items": "none"}, "`max_items=None`.*`max_items=3`.*incomplete"),
    ],
)
def test_rejects_queries_that_exceed_the_run(constrained_run, options, expected_message):
    with pytest.raises(hr.HierarulesError, match=expected_message):
        constrained_run.query(**options)


@pytest.mark.parametrize(
    "options",
    [{}, {"min_confidence": None}, {"min_count": 2}, {"min_support": 0.5}, {"consequent": "Cheese"}],
)
def test_accepts_unset_and_equivalent_limits(constrained_run, options):
    assert constrained_run.query(**options).count() == constrained_run.record.rule_rows > 0


def test_top_k_run_suggests_a_larger_top_k(constrained_run):
    record = replace(constrained_run.record, settings=constrained_run.settings.with_values(top_k=3).to_json())
    run = Run(LocalEngine(), dict.fromkeys(["items", "itemsets", "rules"]), record)
    with pytest.raises(hr.HierarulesError, match="mine again with a larger `top_k`"):
        build_rule_sql(run, Query.parse({"min_count": 1}))
