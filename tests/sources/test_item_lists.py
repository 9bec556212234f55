"""A basket in one string."""

import json

import numpy as np
import pytest

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.sources.item_lists import parse_item_list
from hierarules_spark.spark.errors import translate_errors

NAMES = ["milk, whole", "Ben's", '12" pizza', "it's 7\"", "a\\b", "thé\xa0vert", "NA", "[x]", "tea (80 g)"]
SERIALIZED_NAMES = [
    repr(NAMES),
    repr(tuple(NAMES)),
    repr(set(NAMES)),
    repr(frozenset(NAMES)),
    repr([*NAMES, None, float("nan")]),
    json.dumps([*NAMES, None]),
    str(np.array(NAMES)),
    repr(np.array(NAMES)),
    str(np.array([None, *NAMES, np.nan], object)),
    repr(list(np.array(NAMES))),
    f"c({', '.join(json.dumps(name, ensure_ascii=False) for name in NAMES)}, NA)",
]
EXPECTED_ITEMS = dict.fromkeys(SERIALIZED_NAMES, NAMES) | {
    "{tea,whole milk}": ["tea", "whole milk"],
    '{tea,"milk, whole",NULL}': ["tea", "milk, whole"],
    "[tea, jam (small)]": ["tea", "jam (small)"],
    "{'Nduja,None of these}": ["'Nduja", "None of these"],
    "[1, 22]": ["1", "22"],
    "[ 1 22]": ["1", "22"],
    "[ 1. 22. nan]": ["1", "22"],
    "[np.int64(1), np.int64(22)]": ["1", "22"],
    "c(1, 22)": ["1", "22"],
    "(1,)": ["1"],
    "('tea',)": ["tea"],
    **{empty: [] for empty in ["[]", "{}", "()", "set()", "character(0)", "frozenset()"]},
    "tea, jam,": ["tea", "jam"],
    "[new] tea, jam [large]": ["[new] tea", "jam [large]"],
    "(blank)": ["(blank)"],
    "NA": ["NA"],
}


def parse_strings(spark, strings, separator=None, null_values=()):
    frame = spark.createDataFrame([(string,) for string in strings], "value string")
    with translate_errors():
        rows = frame.select("value", parse_item_list(frame.value, separator, null_values)).collect()
    return {string: sorted(item.strip() for item in items) for string, items in rows}


def test_list_syntaxes_give_their_items(spark):
    expected = {string: sorted(items) for string, items in EXPECTED_ITEMS.items()}
    assert parse_strings(spark, EXPECTED_ITEMS) == expected


def test_separator_and_null_values_apply_inside_brackets(spark):
    parsed = parse_strings(spark, ["{a, b;c;-}", "a, b;c;-", "['a, b', 'c', '-']"], ";", ("-",))
    assert list(parsed.values()) == [["a, b", "c"]] * 3


@pytest.mark.parametrize(
    ("string", "expected_message"),
    [
        ("{'milk': 2, 'tea': 1}", "dictionary"),
        ('[{"name": "tea"}]', "nested"),
        ("['a' 'b' ... 'z']", "truncated"),
        ("{a;b}", "`item_separator`"),
        ("tea,NULL", "`null_value`"),
    ],
)
def test_ambiguous_string_raises(spark, string, expected_message):
    with pytest.raises(HierarulesError, match=expected_message):
        parse_strings(spark, [string])
