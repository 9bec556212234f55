"""The options of `recommend`, which are validated without Spark."""

import tomllib

import pytest

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.config.settings import Settings
from hierarules_spark.scoring.options import RecommendOptions, parse_evaluate_options
from tests.support.paths import PROJECT_ROOT


@pytest.mark.parametrize(
    ("keywords", "expected_message"),
    [
        ({"top": 0}, "`top` cannot be 0"),
        ({"levle": "type"}, "Did you mean 'level'"),
        ({"taxonomy": "products.csv"}, "`taxonomy` is a str, not a Taxonomy"),
        ({"score": "lift"}, "confidence, weighted_lift"),
        ({"since": "2024-02-01"}, "require `date_column`"),
        ({"date_column": "day", "since": "2024-02-01", "until": "2024-02-01"}, "must be before `until`"),
    ],
)
def test_invalid_options_are_rejected(keywords, expected_message):
    with pytest.raises(HierarulesError, match=expected_message):
        RecommendOptions.parse(keywords)


@pytest.mark.parametrize(
    "name", ["sort", "ascending", "limit", "consequent_levels", "min_consequent", "max_consequent"]
)
def test_query_options_determined_by_level_and_top_are_rejected(name):
    with pytest.raises(HierarulesError, match=f"no option '{name}'"):
        RecommendOptions.parse({name: 1})


def test_example_config_lowers_min_confidence():
    config = tomllib.loads((PROJECT_ROOT / "conf" / "recommend.toml").read_text())
    assert Settings.parse(config | {"item": "sku"}).min_confidence < Settings.min_confidence


@pytest.mark.parametrize(
    ("table", "keywords", "expected_message"),
    [
        ("itemsets", {}, "`table` cannot be 'itemsets'"),
        ("rules", {"kind": "complement"}, "no option 'kind'"),
        ("affinities", {"verdict": "weak"}, "no option 'verdict'"),
        ("rules", {"by": ["store", "week"]}, "`by` cannot be"),
    ],
)
def test_evaluate_accepts_only_the_filters_of_its_table(table, keywords, expected_message):
    with pytest.raises(HierarulesError, match=expected_message):
        parse_evaluate_options(table, keywords)
