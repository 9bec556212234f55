"""Affinities through `mine` and `estimate`, on Spark."""

import pyarrow as pa
import pytest

import hierarules_spark as hr
from hierarules_spark.affinities.schema import AFFINITY_SCHEMA
from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.estimation.forecast import Estimate, Forecast
from hierarules_spark.spark.frames import from_arrow
from tests.affinities.inputs import assert_equals_oracles, create_oracles, generate_input
from tests.support.datasets import create_edge_taxonomy

BASKETS, EDGES = generate_input(0, "graph", segments=("north", "north", "south"), basket_count=4000)
ATTRIBUTES = {"customer": "buyer", "adjust_for": "store", "value": "price"}
RULE_SETTINGS = {"min_support": 0.3, "max_items": 2}


@pytest.fixture(scope="module")
def inputs(spark):
    rows = [
        {
            "basket": index,
            "item": item,
            "buyer": None if basket.customer is None else f"customer {basket.customer}",
            "store": basket.adjustments[0],
            "price": None if value is None else str(value),
            "region": basket.segment,
            "minute": index // 2,
        }
        for index, basket in enumerate(BASKETS)
        for item, value in basket.lines
    ]
    lines = from_arrow(spark, pa.Table.from_pylist(rows))
    return {
        "lines": lines,
        "taxonomy": create_edge_taxonomy(spark, [EDGES]),
        "basket": "basket",
        "item": "item",
    }


@pytest.fixture(scope="module")
def result(inputs):
    with hr.mine(**inputs, **ATTRIBUTES, **RULE_SETTINGS, segment="region") as result:
        yield result


@pytest.fixture(scope="module")
def rows(result):
    return [row.asDict(recursive=True) for row in result.affinities.collect()]


def test_table_and_record_equal_oracle(result, rows):
    oracles = create_oracles(BASKETS, EDGES, **ATTRIBUTES)
    assert result.affinities.columns == AFFINITY_SCHEMA.names
    assert_equals_oracles(rows, oracles)
    record, kinds = result.record, [row["kind"] for row in rows]
    assert record.affinity_kinds == {kind: kinds.count(kind) for kind in ("complement", "substitute")}
    assert record.affinity_rows == len(rows) > 0
    assert record.affinity_nodes == {segment: len(oracle.nodes) for segment, oracle in oracles.items()}
    assert record.pooled_baskets == sum(oracle.pooled_count for oracle in oracles.values())
    assert record.customers == len(
        {(basket.segment, basket.customer) for basket in BASKETS if basket.customer}
    )
    levels = dict(zip(result.nodes["item"].to_pylist(), result.nodes["level"].to_pylist(), strict=True))
    assert all(row[f"level_{side}"] == levels[row[f"item_{side}"]] for row in rows for side in "ab")


@pytest.mark.slow
def test_estimate_counts_the_pairs_that_max_results_limits(inputs, rows):
    pair_count = sum(1 + len(row["folded_pairs"]) for row in rows)
    keywords = inputs | ATTRIBUTES | {"segment": "region", "min_support": 0.99, "max_items": 2}
    estimate = hr.estimate(**keywords, max_results=pair_count)
    assert (estimate.affinity_pairs, estimate.chosen.fits) == (pair_count, True)
    with pytest.raises(HierarulesError, match=f"More than {pair_count - 1} pairs .* `affinity_min_count`"):
        hr.mine(**keywords, max_results=pair_count - 1)


def test_estimate_reports_too_many_pairs():
    forecast = Forecast(0.5, None, 1, 1, 0, 0, fits=False, is_lower_bound=False, is_undersampled=False)
    estimate = Estimate(forecast, (forecast,), 100, 100, max_results=5, affinity_pairs=6)
    assert "would fail: more pairs than" in repr(estimate)


def test_estimate_rejects_top_k(inputs):
    with pytest.raises(HierarulesError, match="`top_k=3` already sets the size"):
        hr.estimate(**inputs, top_k=3)


def test_small_strata_name_the_column_to_remove(inputs):
    with pytest.raises(HierarulesError, match=r"^100% of the baskets .* Remove 'minute' from `adjust_for`"):
        hr.mine(**inputs, **RULE_SETTINGS, adjust_for=["store", "minute"])


@pytest.mark.parametrize("settings", [{"review": False}, {"affinity_min_count": 10**6}])
def test_table_can_be_empty(inputs, settings):
    with hr.mine(**inputs, **ATTRIBUTES, **RULE_SETTINGS, **settings) as result:
        assert (result.affinities.columns, result.affinities.count()) == (AFFINITY_SCHEMA.names, 0)
        assert result.record.affinity_rows == 0
