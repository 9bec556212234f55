"""Parsing the `value` column."""

from decimal import Decimal

import pytest

from hierarules_spark.baskets.numbers import parse_number_column
from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.spark.errors import translate_errors


def parse_values(spark, values, decimal=None, data_type="string"):
    frame = spark.createDataFrame([(value,) for value in values], f"`net.value` {data_type}")
    with translate_errors():
        number = parse_number_column(frame, "net.value", setting="value", decimal=decimal)
        return [row[0] for row in frame.select(number).collect()]


@pytest.mark.parametrize(
    ("decimal", "expected"),
    [
        (
            None,
            {"0.1": "0.1", "\xa0-1.250 ": "-1.25", "1,250.5": "1250.5", "1e3": "1000", " ": None, None: None},
        ),
        (",", {"0,1": "0.1", "-1.250": "-1250", "1\u202f250,5": "1250.5", "1.234.567": "1234567", "": None}),
        (".", {"1.250": "1.25", "1,250": "1250", "9007199254740993": "9007199254740993"}),
    ],
)
def test_text_is_parsed_exactly(spark, decimal, expected):
    assert parse_values(spark, expected, decimal) == [value and Decimal(value) for value in expected.values()]


@pytest.mark.parametrize(
    ("value", "decimal"), [("1.250", None), ("2,55", None), ("2,55", "."), ("2.55", ","), ("n/a", ",")]
)
def test_other_text_is_an_error_that_names_decimal(spark, value, decimal):
    with pytest.raises(HierarulesError, match=f"`value` cannot read '{value}' in net.value.*`decimal"):
        parse_values(spark, ["12", value], decimal)


def test_numeric_types_pass_and_other_types_are_rejected(spark):
    assert parse_values(spark, [1.5, float("nan")], ",", "double") == [1.5, None]
    with pytest.raises(HierarulesError, match="is of type boolean"):
        parse_values(spark, [True], data_type="boolean")
