"""Building a taxonomy, labelling its nodes and matching observed items to it."""

import pyarrow as pa
import pytest

import hierarules_spark as hr
from hierarules_spark.taxonomy import matching, tables
from hierarules_spark.taxonomy.lookup import find_node
from tests.support.datasets import create_edge_taxonomy, create_frame
from tests.taxonomy.graphs import build_nodes


def create_level_taxonomy(spark, rows):
    table = create_frame(spark, rows, ["code", "Kind ", "department", "title"])
    return hr.Taxonomy.from_levels(table, item="code", levels="kind, department", name="title")


ROWS = [
    ("71053", "CHEESE", "GROCERY", "WHITE LANTERN"),
    ("71054", "CHEESE", "DELI", "WHITE LANTERN"),
    ("sausage", "sausage", "DELI", None),
    ("9", None, "DELI", "CHEESE (DELI)"),
    ("a/b:c", "x/Kind:y", None, None),
    (None, "ORPHAN", "DELI", None),
]


def test_only_duplicate_names_are_qualified(spark):
    nodes = build_nodes(create_level_taxonomy(spark, ROWS), "71053", "new")
    assert dict(zip(nodes.graph.key.to_pylist(), nodes.label.to_pylist(), strict=True)) == {
        "department:GROCERY": "GROCERY",
        "department:DELI": "DELI",
        "department:GROCERY/Kind:CHEESE": "CHEESE (GROCERY)",
        "department:DELI/Kind:CHEESE": "CHEESE (DELI) (department:DELI/Kind:CHEESE)",
        "department:DELI/Kind:sausage": "sausage (Kind)",
        r"Kind:x\/Kind\:y": "x/Kind:y",
        "item:71053": "WHITE LANTERN (71053)",
        "item:71054": "WHITE LANTERN (71054)",
        "item:sausage": "sausage (code)",
        "item:9": "CHEESE (DELI)",
        r"item:a\/b\:c": "a/b:c",
        "item:new": "new",
    }


def test_find_node_accepts_label_key_code_or_name(spark):
    items = build_nodes(create_level_taxonomy(spark, ROWS), "71053").table
    for name in ("WHITE LANTERN (71053)", "item:71053", "71053"):
        assert find_node(items, name, setting="consequent") == "WHITE LANTERN (71053)"
    expected_message = r"`consequent` 'sausage' matches 2 nodes: 'sausage \(Kind\)', 'sausage \(code\)'"
    with pytest.raises(hr.HierarulesError, match=expected_message):
        find_node(items, "sausage", setting="consequent")
    with pytest.raises(hr.HierarulesError, match="Did you mean 'GROCERY'"):
        find_node(items, "Grocry", setting="consequent")
    assert find_node(items, "grocery", setting="consequent", ignore_case=True) == "GROCERY"


@pytest.mark.parametrize(
    ("edge_tables", "observed_code", "expected_message"),
    [
        ([[("x", "a"), ("a", "b"), ("b", "c"), ("c", "a")]], "x", "cycle: 'a', 'b', 'c'"),
        ([[(str(index), str((index + 1) % 90)) for index in range(90)]], "1", "cycle"),
        ([[(str(index), str(index + 1)) for index in range(40)]], "1", "more than 32 levels"),
        ([[("ham", "ham"), ("ham", "meat")]], "x", "'ham' is its own parent and has another"),
        (
            [[("ham", "ham"), ("spam", "ham")]],
            "ham",
            "'ham' occurs in the transactions, but is its own parent",
        ),
        (
            [[("ham", "meat")], [("meat", "food"), ("egg", "food")]],
            "egg",
            "'egg' occurs in the transactions, but is a child only in a later",
        ),
    ],
)
def test_invalid_edges_raise_with_cause(spark, edge_tables, observed_code, expected_message):
    with pytest.raises(hr.HierarulesError, match=expected_message):
        build_nodes(create_edge_taxonomy(spark, edge_tables), observed_code)


def test_row_limit_applies_to_distinct_rows(spark, monkeypatch):
    monkeypatch.setattr(tables, "MAX_ROWS", 3)
    assert len(build_nodes(create_edge_taxonomy(spark, [[("a", "b")] * 9]), "a")) == 2
    with pytest.raises(hr.HierarulesError, match="more than 3 distinct rows"):
        create_edge_taxonomy(spark, [[(str(index), "b") for index in range(9)]])


def test_similar_codes_and_case_duplicates_are_described(spark):
    taxonomy = create_edge_taxonomy(spark, [[("007", "Spy"), ("8", "spy"), ("Tea", "drink")]])
    notes = " ".join(
        matching.describe_similar_codes(pa.array(["7", "8.0", "TEA", "other"]), taxonomy.get_graph(False))
    )
    for expected in ("letter case (set `ignore_case`): 'TEA' and 'Tea'", "'8.0' and '8'", "'7' and '007'"):
        assert expected in notes
    assert "'Spy' and 'spy'" in matching.describe_case_duplicates(taxonomy.get_graph(False))[0]
    labels = build_nodes(taxonomy, "TEA", ignore_case=True).label.to_pylist()
    assert sorted(labels) == ["007", "8", "Spy", "Tea", "drink"]
