"""The text of `explain`, for rules that a run contains and for rules that it lacks."""

import math
import re

import pytest

import hierarules_spark as hr
from hierarules_spark.analysis.explain import build_explanations
from tests.support.cli import run_command, run_failing_command
from tests.support.examples import (
    SHOP_CATEGORIES,
    checkpoint_tables,
    generate_shop_baskets,
    mine_sas_example,
    mine_shop_example,
    normalize_whitespace,
)

CALCULATION_PATTERN = re.compile(r"(?:above )?((?:[-+\d,./ x()]|max|sqrt)+) = (-?[\d,.]+)(%?)")


@pytest.fixture(scope="module")
def sas_result(spark):
    with mine_sas_example(spark, review=False) as result:
        yield checkpoint_tables(result)


@pytest.fixture(scope="module")
def shop_result(spark):
    with mine_shop_example(spark, min_lift=0) as result:
        yield checkpoint_tables(result)


@pytest.fixture(scope="module")
def constrained_result(spark):
    constraints = {"consequent": "Dips", "exclude": "comb", "max_consequent": 1, "antecedent_levels": "item"}
    with mine_shop_example(spark, **constraints) as result:
        yield checkpoint_tables(result)


def assert_contains(text, *expected_phrases):
    for phrase in expected_phrases:
        assert phrase in normalize_whitespace(text)


def test_calculation_matches_sas_example(sas_result):
    text = sas_result.explain(antecedent=["Dinner", "Breakfast"], consequent="Cheddar Cheese")
    assert text.startswith("Breakfast & Dinner ==> Cheddar Cheese\n")
    assert repr(text) == text
    assert_contains(
        text,
        "Cheddar Cheese is in 100% of the 1 basket with Breakfast & Dinner, and in 33.33% of all baskets.",
        "confidence 1/1 = 100%",
        "lift (1/1) / (1/3) = 3",
        "leverage 1/3 - 1/3 x 1/3 = 22.22%",
        "= infinite",
        "parents 3 with Cheese & Frozen Foods",
        "expected baskets 3 x 1/3 x 2/3 x 1/3 = 0.222222",
        "expected support 0.222222 / 3 = 7.41%",
        "support lift 1 / 0.222222 - 1 = 3.5",
        "Terms antecedent the items before the arrow",
        "mined without review",
    )


@pytest.mark.parametrize(
    ("antecedent", "consequent", "expected_phrase"),
    [
        ("Dairy Products", "Frozen Foods", "there is no support lift"),
        ("Cake", "Ice Cream", "undefined, as every basket contains the consequent"),
        ("Cake", "Dinner", "Its lift is 0.75, which is 0.25 short of min_lift 1."),
        ("Milk", "Pancakes", "Its confidence is 33.33%, which is 16.67% short of min_confidence 50%."),
        ("Milk", "Skim Milk", "Skim Milk lies under Milk"),
        ("Cake", "Cake", "Cake is on both sides"),
        (["Cake", "Milk"], ["Cheese", "Dinner"], "it has 4, and max_items is 3"),
        ("Skim Milk", "Pancakes", "together in fewer baskets than the 1 that min_count asks for"),
    ],
)
def test_edge_cases_and_absent_rules(sas_result, antecedent, consequent, expected_phrase):
    assert_contains(sas_result.explain(antecedent, consequent), expected_phrase)


def test_parents_omit_ancestor_of_another_parent(sas_result):
    assert_contains(sas_result.explain("Milk", "Swiss Cheese"), "parents 3 with Cheese")


@pytest.mark.parametrize(
    ("antecedent", "consequent", "expected_phrases"),
    [
        ("shampoo", "conditioner", ["Verdict: interesting"]),
        ("apple", "pear", ["Verdict: weak", "Basket size accounts for it"]),
        ("salted", "salsa", ["Verdict: explained", "that Chips ==> Dips predicts"]),
        (["shampoo", "comb"], "conditioner", ["Verdict: redundant", "covered by shampoo ==> conditioner"]),
        ("shampoo", ["conditioner", "comb"], ["Verdict: redundant", "of the baskets with its consequent"]),
        ("other 7", "apple", ["other 7 alone is in", "fewer than the 40 that min_count asks for"]),
    ],
)
def test_verdicts_have_reasons(shop_result, antecedent, consequent, expected_phrases):
    assert_contains(shop_result.explain(antecedent, consequent), *expected_phrases)


def test_every_calculation_is_reproducible(shop_result):
    rules = shop_result.fetch_records("SELECT * FROM rules")
    steps = {
        text
        for explanation in build_explanations(shop_result, rules)
        for section in explanation.build_sections()
        for _, text in section.steps
    }
    calculations = [match.groups() for text in steps if (match := CALCULATION_PATTERN.match(text))]
    assert len(calculations) > len(rules)
    for formula, digits, percent_sign in calculations:
        expression = re.sub(r"(?<=\d),(?=\d)", "", formula).replace(" x ", " * ")
        value = eval(expression, {"sqrt": math.sqrt}) * (100 if percent_sign else 1)
        last_digit = 10 ** -len(digits.partition(".")[2])
        assert value == pytest.approx(float(digits.replace(",", "")), abs=min(last_digit, 0.01), rel=1e-5), (
            formula
        )


def test_version_1_verdicts_are_described_as_such(shop_result, monkeypatch):
    (interesting,) = shop_result.fetch_records("SELECT * FROM rules WHERE rule = 'shampoo ==> conditioner'")
    hidden = interesting | {"verdict": "redundant", "covered_by": "0123456789ABCDEF"}

    def describe_rules():
        explanations = build_explanations(shop_result, [interesting, hidden])
        return [explanation.build_sections()[0].steps[0][1] for explanation in explanations]

    assert "thresholds" not in describe_rules()[0]
    monkeypatch.setattr(shop_result.record, "verdict_version", 1)
    interesting_reason, hidden_reason = describe_rules()
    assert "nor a more general rule that passes the thresholds" in interesting_reason
    assert "rule 0123456789ABCDEF predicts" in hidden_reason


def test_parents_count_matches_baskets(shop_result):
    expected_count = sum(
        all(set(basket).intersection(SHOP_CATEGORIES[category]) for category in ("Fruit", "Hair"))
        for basket in generate_shop_baskets()
    )
    text = shop_result.explain("shampoo", "apple")
    assert_contains(text, f"parents {expected_count:,} with Fruit & Hair")


@pytest.mark.parametrize(
    ("antecedent", "consequent", "expected_phrase"),
    [
        ("salted", "salsa", "covered by Chips ==> Dips, which this run's thresholds or constraints omit"),
        ("shampoo", "conditioner", "constraint consequent ('Dips') rules out conditioner"),
        ("comb", "salsa", "constraint exclude ('comb') rules out comb"),
        ("salted", ["salsa", "hummus"], "Its consequent has 2 items, and max_consequent is 1"),
        ("apple", "salsa", "short of min_confidence 30%"),
        (["apple", "pear"], "Dips", "constraints hide the count of apple & pear"),
    ],
)
def test_constraints_are_named(constrained_result, antecedent, consequent, expected_phrase):
    assert_contains(constrained_result.explain(antecedent, consequent), expected_phrase)


@pytest.mark.slow
def test_command_explains_rule_in_segment(spark, tmp_path):
    with mine_sas_example(spark, segment="store") as result:
        result.write(tmp_path / "output")
    arguments = ["explain", tmp_path / "output", "--antecedent", "Breakfast", "Dinner", "--consequent"]
    assert_contains(
        run_command(*arguments, "Cheddar Cheese", "--segment", "south"),
        "all 2 in segment south",
        "2 x 1/2 x 2/2 x 1/2 = 0.5",
        "Chance could account for it",
    )
    assert_contains(
        run_command(*arguments, "Skim Milk", "--segment", "south"),
        "Skim Milk alone is in fewer baskets than the 1",
    )
    assert_contains(run_failing_command(*arguments, "Cake"), "'north', 'south'", "--segment")


@pytest.mark.parametrize(
    ("antecedent", "expected_message"),
    [("Cak", "Did you mean 'Cake'"), ([], "`antecedent` is empty"), (None, "`antecedent` cannot be None")],
)
def test_invalid_antecedent_is_rejected(sas_result, antecedent, expected_message):
    with pytest.raises(hr.HierarulesError, match=expected_message):
        sas_result.explain(antecedent, "Milk")
