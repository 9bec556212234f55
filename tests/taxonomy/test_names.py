"""Comparing arrays of names, also with those of a run that stores several spellings of one."""

import pyarrow as pa

from hierarules_spark.taxonomy.lookup import find_node
from hierarules_spark.taxonomy.names import match_names, merge_spellings, normalize_names
from tests.common.test_names import CANONICAL_NAMES

STORED_NAMES = ["7", "7.0", "8.0", "cafe\u0301", "whole\xa0milk", "North", "north"]
# Typed name -> stored name
MATCHES = {"7": "7", "7.0": "7.0", "8": "8.0", "caf\xe9": "cafe\u0301", " Whole  Milk": "whole\xa0milk"}


def test_arrays_are_normalized_like_single_names():
    names = pa.chunked_array([list(CANONICAL_NAMES), [None, "e\u0301"]])
    expected = [name or None for name in CANONICAL_NAMES.values()]
    assert normalize_names(names).to_pylist() == [*expected, None, "\xe9"]


def test_match_names_prefers_identical_spelling():
    indices = match_names(pa.array([*MATCHES, "north", "9", None]), pa.array(STORED_NAMES), ignore_case=True)
    assert indices.tolist() == [*map(STORED_NAMES.index, [*MATCHES.values(), "north"]), -1, -1]
    assert match_names(pa.array(["NORTH"]), pa.array(STORED_NAMES), ignore_case=False).tolist() == [-1]


def test_find_node_prefers_identical_spelling():
    items = pa.table(dict.fromkeys(["item", "key", "code", "name"], STORED_NAMES))
    assert {name: find_node(items, name, setting="drop", ignore_case=True) for name in MATCHES} == MATCHES


def test_merge_spellings_keeps_first_in_sort_order():
    values = ["north", "", "Zu\u0308rich", "North", "Z\xfcrich"]
    names, indices = merge_spellings(values, ignore_case=True)
    assert (names, indices.tolist()) == (["", "North", "Z\xfcrich"], [1, 0, 2, 1, 2])
    assert merge_spellings(values, ignore_case=False)[0] == ["", "North", "Z\xfcrich", "north"]
