import json
import re
from datetime import date
from fractions import Fraction

import pytest

from hierarules_spark import HierarulesError
from hierarules_spark.config.settings import Settings
from tests.support.paths import PROJECT_ROOT


def parse_settings(**options):
    return Settings.parse({"basket": "b", "item": "i"} | options)


@pytest.mark.parametrize(
    ("options", "basket_count", "expected"),
    [
        ({}, 100, 5),
        ({}, 9835, 99),
        ({"min_support": 0.28}, 25, 7),
        ({"min_support": "28%"}, 25, 7),
        ({"min_support": 1.0}, 25, 25),
        ({"min_support": 1e-7}, 10**10 + 1, 1001),
        ({"min_support": 0.01}, 100, 1),
        ({"min_support": 0.01, "segment": "s"}, 100, 5),
        ({"min_count": 2}, 10**6, 2),
        ({"min_count": 2, "min_support": 0.5}, 10, 5),
    ],
)
def test_min_count_combines_support_and_count(options, basket_count, expected):
    assert parse_settings(**options).get_min_count(basket_count) == expected


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"min_support": 5}, "`min_support` cannot be 5: .*0.05 or '5%'.*min_count"),
        ({"min_support": 1}, "ambiguous"),
        ({"min_support": "1"}, "ambiguous"),
        ({"min_support": 0}, "above 0"),
        ({"min_support": "0,01"}, "'0,01'.*point"),
        ({"min_support": float("nan")}, "nan"),
        ({"min_confidence": 70}, "0.7 or '70%'"),
        ({"min_lift": -1}, ">= 0"),
        ({"min_count": 2.5}, "integer"),
        ({"max_items": 0}, "integer"),
        ({"max_items": True}, "integer"),
        ({"review": "no"}, "true or false"),
        ({"min_suport": 0.1}, "Did you mean 'min_support'"),
        ({"min_antecedent": 3}, "Raise `max_items`"),
        ({"min_basket_size": 5, "max_basket_size": 2}, r"`min_basket_size=5`"),
        ({"since": "2027-01-01"}, "date_column"),
        ({"date_column": "d", "since": "01/02/2027"}, "ISO"),
        ({"date_column": "d", "since": "2027-02-01", "until": "2027-01-01"}, "before `until`"),
    ],
)
def test_invalid_setting_error_names_value_and_remedy(options, expected_message):
    with pytest.raises(HierarulesError, match=expected_message):
        parse_settings(**options)


def test_settings_round_trip_through_json():
    settings = parse_settings(
        min_confidence=Fraction(1, 3),
        min_support=1.0,
        max_items=None,
        consequent=[7, "a, b"],
        date_column="d",
        since=date(2027, 1, 4),
    )
    assert settings.consequent == ("7", "a, b")
    assert Settings.from_json(settings.to_json()) == settings


def test_from_json_ignores_unknown_settings():
    settings = parse_settings(min_count=7)
    document = json.dumps(json.loads(settings.to_json()) | {"added_by_a_later_release": 1})
    assert Settings.from_json(document) == settings


def test_every_setting_is_documented():
    page = (PROJECT_ROOT / "docs" / "settings.md").read_text()
    assert set(Settings.get_options()) <= set(re.findall(r"`(\w+)`", page))


def test_stored_settings_mask_string_literals_of_where():
    settings = parse_settings(where="card <> 'hunter2' AND quantity > 0")
    assert json.loads(settings.to_json())["where"] == "card <> '***' AND quantity > 0"
    assert "hunter2" not in Settings.from_json(json.dumps({"item": "i", "where": settings.where})).where
