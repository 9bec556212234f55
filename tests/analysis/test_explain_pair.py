"""The explanation of a pair, from stored tables on both engines."""

from dataclasses import replace

import pyarrow as pa
import pytest

from hierarules_spark.affinities.schema import AFFINITY_SCHEMA
from hierarules_spark.analysis.explain_pair import build_pair_sections, explain_pair
from hierarules_spark.analysis.run import Run
from hierarules_spark.config.settings import Settings
from hierarules_spark.spark.frames import from_arrow
from hierarules_spark.storage.local_engine import LocalEngine
from hierarules_spark.storage.spark_engine import SparkEngine
from tests.support.engines import engine  # noqa: F401
from tests.support.small_run import create_run

# Label -> (count, ancestors)
NODES = {
    "Pasta": (400, []),
    "Penne": (100, ["Pasta"]),
    "Fusilli": (200, ["Pasta"]),
    "Orzo": (3, ["Pasta"]),
    "Sauce": (500, []),
    "Nonna's pesto": (200, ["Sauce", "Vegan"]),
    "Vegan": (200, []),
}


def create_row(affinity_id, item_a, item_b, count, expected_count, **values):
    count_a, count_b = NODES[item_a][0], NODES[item_b][0]
    return {
        **{
            "segment": "north",
            "affinity_id": affinity_id,
            "kind": "complement",
            "item_a": item_a,
            "item_b": item_b,
        },
        **{"count": count, "count_a": count_a, "count_b": count_b, "customer_count": 7, "evidence": 50.0},
        **{"confidence": count / count_a, "reverse_confidence": count / count_b, "p_value": 1e-9},
        **{
            "expected_count": expected_count,
            "predicted_count": expected_count,
            "value_a": 30.0,
            "value_b": 10.0,
        },
        **{
            "stratified_lift": count / expected_count,
            "folded_pairs": [],
            "refines": None,
            "excess_value": None,
        },
    } | values


FOLDED_PAIR = {
    "item_a": "Fusilli",
    "item_b": "Sauce",
    "count": 105,
    "expected_count": 50.0,
    "predicted_count": 100.0,
}
ROWS = [
    create_row("1", "Pasta", "Sauce", 200, 100.0, excess_value=20.0, folded_pairs=[FOLDED_PAIR]),
    create_row("2", "Penne", "Nonna's pesto", 80, 10.0, refines="1", predicted_count=20.0),
    create_row("3", "Penne", "Fusilli", 0, 25.0, kind="substitute"),
]


def create_pair_run(engine, **settings):  # noqa: F811
    """Return a run in whose segment "south" no node is frequent."""
    items = [
        {"segment": segment, "count": count, "ancestors": ancestors, "level": "item"}
        | dict.fromkeys(["item", "key", "code", "name", "path"], label)
        for label, (count, ancestors) in NODES.items()
        for segment in ("", "north")
    ]
    tables = {"items": pa.Table.from_pylist(items), "affinities": pa.Table.from_pylist(ROWS, AFFINITY_SCHEMA)}
    if isinstance(engine, SparkEngine):
        tables = {name: from_arrow(engine.spark, table) for name, table in tables.items()}
    record = replace(
        create_run().record,
        settings=Settings(
            item="sku", segment="region", customer="buyer", value="price", **settings
        ).to_json(),
        segment_baskets={"north": 2000, "south": 50},
        affinity_nodes={"north": 5, "south": 0},
    )
    return Run(engine, tables | {"itemsets": None, "rules": None}, record)


def flatten_sections(sections):
    return [f"{name}: {text}" if name else text for section in sections for name, text in section.steps]


@pytest.mark.parametrize(
    ("labels", "expected_reason", "expected_steps"),
    [
        (
            ("Sauce", "Pasta"),
            "2 times as often as basket size and customers' own habits would predict: in 200 baskets",
            [
                "both: 200, from 7 customers",
                "p-value: 1e-09, below 0.005 (5% over all pairs of 5 nodes)",
                "excess value: (200 - 100) / 200 x (30 + 10) = 20",
                "Fusilli + Sauce",
            ],
        ),
        (("Penne", "Nonna's pesto"), "8 times", ["refines: Pasta + Sauce, whose stratified lift is 2"]),
        (("Fusilli", "Penne"), "much less often", ["stratified lift: 0 / 25 = 0, which is below 0.5"]),
        (("Sauce", "Fusilli"), "stronger at another level, mainly in Pasta + Sauce.", ["both: 105"]),
        (("Pasta", "Penne"), "because Penne counts toward both sides", []),
        (("Sauce", "Vegan"), "because Nonna's pesto counts toward both sides", []),
        (("Orzo", "Sauce"), "Orzo is in 3 baskets, fewer than affinity_min_count (20)", []),
        (
            ("Fusilli", "Nonna's pesto"),
            "because it does not pass the test of a complement or of a substitute.",
            ["The two are in different categories, so they cannot be substitutes."],
        ),
    ],
)
def test_first_step_gives_the_reason(engine, labels, expected_reason, expected_steps):  # noqa: F811
    reason, *steps = flatten_sections(explain_pair(create_pair_run(engine), *labels, "north"))
    assert expected_reason in reason
    assert set(expected_steps) <= set(steps)


@pytest.mark.parametrize(
    ("settings", "segment", "expected_reason"),
    [
        ({"exclude": "Vegan"}, "north", "constraints exclude the pair"),
        ({"exclude": "Orzo"}, "north", "or it is folded into a stronger pair"),
        ({}, "south", "or a node is in fewer than 20 baskets of this segment"),
    ],
)
def test_reason_claims_only_what_the_run_shows(settings, segment, expected_reason):
    sections = explain_pair(create_pair_run(LocalEngine(), **settings), "Fusilli", "Vegan", segment)
    assert expected_reason in flatten_sections(sections)[0]


def test_row_is_explained_without_related_rows():
    row = {name: value for name, value in ROWS[1].items() if name != "folded_pairs"}
    sections = build_pair_sections(create_pair_run(LocalEngine()), row, None)
    assert "refines: the broader pair 1, which a constraint or filter hides" in flatten_sections(sections)
    assert sections[-1].title == "Terms"
