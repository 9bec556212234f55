"""The cases in tests/cases: published examples, and edge cases that other implementations get wrong."""

import json
import math
from fractions import Fraction

import pytest

import hierarules_spark as hr
from tests.support.datasets import create_edge_taxonomy, create_transactions
from tests.support.paths import CASES_DIRECTORY

CASES = [
    case
    for name in ("examples.json", "pitfalls.json")
    for case in json.loads((CASES_DIRECTORY / name).read_text())
]
ROUND_TRIP_CASE_IDS = ("punctuation-round-trip", "nothing-frequent")


def parse_expected_value(value):
    """Convert a value of a case: null, a list of labels, "inf", or a number or fraction such as "7/2"."""
    if value is None or isinstance(value, list):
        return value
    return math.inf if value == "inf" else pytest.approx(float(Fraction(value)))


def assert_row_matches(row, expected):
    actual = {name: row[name] for name in expected}
    assert actual == {name: parse_expected_value(value) for name, value in expected.items()}


@pytest.mark.parametrize("case", CASES, ids=[case["id"] for case in CASES])
def test_mine_returns_expected_rows(spark, tmp_path, case):
    transactions = create_transactions(spark, case["baskets"])
    taxonomy = create_edge_taxonomy(spark, case["edge_tables"])
    with hr.mine(transactions, basket="basket", item="item", taxonomy=taxonomy, **case["settings"]) as result:
        if case["id"] in ROUND_TRIP_CASE_IDS:
            result.write(tmp_path / "out")
            result = hr.load(spark, tmp_path / "out")
        itemsets = {tuple(row["items"]): row for row in result.itemsets.collect()}
        rules = {(tuple(row.antecedent), tuple(row.consequent)): row for row in result.rules.collect()}

    counts = {"baskets": result.record.baskets, "itemset_count": len(itemsets), "rule_count": len(rules)}
    assert counts == case["expect"]
    assert {"rule", "support_lift", "verdict"} <= set(result.rules.columns)
    for expected in case.get("itemsets", []):
        assert_row_matches(itemsets[tuple(expected["items"])], expected)
    for expected in case.get("rules", []) + case.get("some_rules", []):
        assert_row_matches(rules[tuple(expected["antecedent"]), tuple(expected["consequent"])], expected)
