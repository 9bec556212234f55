"""The worker code against the oracle, without Spark."""

import numpy as np
import pandas as pd
import pytest

from hierarules_spark.affinities import index, search, table
from hierarules_spark.affinities.stage import create_search_task
from hierarules_spark.affinities.tasks import MeasureTask
from hierarules_spark.common.errors import INPUT_CHANGED_MESSAGE
from hierarules_spark.config.settings import Settings
from tests.affinities.inputs import assert_equals_oracles, create_oracles, generate_input
from tests.affinities.local import encode_locally, find_local_affinities, run_task

ALL_COLUMNS = {"customer": "customer", "adjust_for": "adjustment_0", "value": "value"}
CASES = [
    ("none", ("",), {}),
    ("tree", ("",), {"value": "value", "tolerance": 0}),
    ("tree", ("",), {"customer": "customer", "min_customers": 60}),
    ("graph", ("",), ALL_COLUMNS),
    ("graph", ("0", "1", "1", "1", "2"), ALL_COLUMNS | {"affinity_min_count": 40}),
]


def create_lines(baskets, settings):
    rows = [
        (index, item, basket.customer, basket.adjustments[0], value, int(basket.segment or 0))
        for index, basket in enumerate(baskets)
        for item, value in basket.lines
    ]
    lines = pd.DataFrame(rows, columns=["basket", "item", *ALL_COLUMNS.values(), "segment_id"])
    lines = lines.astype({"customer": "Int64", "adjustment_0": "Int64", "value": float})
    attributes = [column for name, column in ALL_COLUMNS.items() if name in settings]
    return lines[["basket", "item", *attributes, *["segment_id"] * bool(baskets[0].segment)]]


def find_rows(baskets, edges, settings, task_slot_count=3):
    rows = find_local_affinities(
        create_lines(baskets, settings), edges, task_slot_count, **settings
    ).to_pylist()
    return sorted(rows, key=lambda row: (row["segment"], row["affinity_id"]))


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 12))])
@pytest.mark.parametrize(("form", "segments", "settings"), CASES)
def test_every_column_equals_oracle(seed, form, segments, settings):
    baskets, edges = generate_input(seed, form, segments=segments, basket_count=2500)
    rows = find_rows(baskets, edges, settings)
    assert rows
    assert_equals_oracles(rows, create_oracles(baskets, edges, **settings))


def test_result_is_independent_of_order_batches_and_task_count(monkeypatch):
    baskets, edges = generate_input(0, "graph", segments=("0", "0", "1"), basket_count=5000)
    expected = find_rows(baskets, edges, ALL_COLUMNS, task_slot_count=1)
    assert {row["kind"] for row in expected} == {"complement", "substitute"}
    monkeypatch.setattr(search, "BATCH_PAIR_COUNT", 3)
    monkeypatch.setattr(index, "TARGET_INDEX_SIZE", 1)
    monkeypatch.setattr(table, "_BATCH_PAIR_COUNT", 3)
    assert find_rows(baskets[::-1], edges, ALL_COLUMNS, task_slot_count=7) == expected


def test_roots_above_every_node_are_ignored():
    baskets, edges = generate_input(1, "tree")
    baskets[0].lines.append(("missing from the taxonomy", None))
    roots = {"p16", "p17", *(parent for _, parent in edges)} - {child for child, _ in edges}
    edges += [(root, "store") for root in roots] + [("store", "all")]
    oracles = create_oracles(baskets, edges, ignored_roots={"item:store", "item:all"})
    assert_equals_oracles(find_rows(baskets, edges, {}), oracles)


def test_only_category_is_eligible_beside_many_parentless_items():
    baskets, _ = generate_input(1, "none")
    edges = [("p0", "only"), ("p1", "only"), ("p2", "only")]
    assert_equals_oracles(find_rows(baskets, edges, {}), create_oracles(baskets, edges))


def test_constraints_select_rows_and_change_no_value():
    baskets, edges = generate_input(0, "tree")
    rows = find_rows(baskets, edges, {})
    first, second = rows[0]["item_a"], rows[0]["item_b"]
    assert find_rows(baskets, edges, {"antecedent": second, "consequent": first, "exact": True}) == rows[:1]
    involving_rows = [row for row in rows if first in (row["item_a"], row["item_b"])]
    assert find_rows(baskets, edges, {"involving": first, "exact": True}) == involving_rows
    other_rows = [row for row in rows if row not in involving_rows]
    assert find_rows(baskets, edges, {"exclude": first, "exact": True}) == other_rows


def test_listed_pairs_equal_oracle():
    baskets, edges = generate_input(2, "graph", segments=("0", "1", "1"), basket_count=600)
    encoded = encode_locally(create_lines(baskets, ALL_COLUMNS), edges, task_slot_count=3)
    plan = create_search_task(encoded, Settings(basket="basket", item="item")).plan
    keys = [*encoded.nodes.graph.key.to_pylist(), "item:unknown"]
    node_ids = np.random.default_rng(0).integers(-1, len(encoded.nodes), (2, 150))
    rows = run_task(MeasureTask(plan, plan.observed.get_ranks(node_ids)), encoded).to_pylist()
    assert len({(row["segment_id"], row["pair"]) for row in rows}) == len(rows) == 300
    oracles = create_oracles(baskets, edges, **ALL_COLUMNS)
    for row in rows:
        oracle, pair = oracles[str(row.pop("segment_id"))], [keys[node] for node in node_ids[:, row["pair"]]]
        measures = oracle.measure_pair(*pair)
        expected = [
            row["pair"],
            len(oracle.baskets),
            measures["count"],
            *(oracle.node_counts[node] for node in pair),
        ]
        expected += [measures[name] for name in ("customer_count", "complement", "substitute")]
        expected += [measures["values"][node] for node in pair]
        assert list(row.values()) == pytest.approx([float(value) for value in expected])


def test_changed_baskets_are_detected():
    baskets, edges = generate_input(0, "tree", basket_count=100)
    encoded = encode_locally(create_lines(baskets, {}), edges, task_slot_count=2)
    task = create_search_task(encoded, Settings(basket="basket", item="item"))
    encoded.chunks = encode_locally(create_lines(baskets[1:], {}), edges, task_slot_count=2).chunks
    with pytest.raises(RuntimeError, match=INPUT_CHANGED_MESSAGE):
        run_task(task, encoded)
