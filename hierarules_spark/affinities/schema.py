"""The columns of the `affinities` table and the registry of its measures, with the constants of its test.

Commands that run without Spark import this module, so it depends only on PyArrow.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import pyarrow as pa

from hierarules_spark.common.formatting import format_number, format_percent

COMPLEMENT, SUBSTITUTE = KINDS = ("complement", "substitute")
MIN_CUSTOMER_BASKETS = 20  # customers with fewer baskets in a segment are pooled
MIN_STRATUM_BASKETS = 5  # with `adjust_for`, most baskets must be in strata of at least this size
_SIGNIFICANCE_LEVEL = 0.05


@dataclass(frozen=True)
class AffinityMeasure:
    """The properties of one numeric column, which is also a sort key and has `min_` and `max_` filters."""

    format_value: Callable[[float], str] = format_number
    is_lower_better: bool = False
    required_setting: str | None = None  # the column is null in a run without this setting


AFFINITY_MEASURES: Mapping[str, AffinityMeasure] = {
    "count": AffinityMeasure(),
    "count_a": AffinityMeasure(),
    "count_b": AffinityMeasure(),
    "customer_count": AffinityMeasure(required_setting="customer"),
    "confidence": AffinityMeasure(format_percent),
    "reverse_confidence": AffinityMeasure(format_percent),
    "lift": AffinityMeasure(),
    "support_lift": AffinityMeasure(),
    "expected_count": AffinityMeasure(),
    "stratified_lift": AffinityMeasure(),
    "p_value": AffinityMeasure("{:.2g}".format, is_lower_better=True),
    "evidence": AffinityMeasure(),
    "value_a": AffinityMeasure(required_setting="value"),
    "value_b": AffinityMeasure(required_setting="value"),
    "excess_value": AffinityMeasure(required_setting="value"),
}

# A pair that passes the test, but does not clearly differ from what the rows of the table predict.
FOLDED_PAIR_TYPE = pa.struct(
    {
        "item_a": pa.string(),
        "item_b": pa.string(),
        "count": pa.int64(),
        "expected_count": pa.float64(),
        "predicted_count": pa.float64(),
    }
)

AFFINITY_SCHEMA = pa.schema(
    {
        **dict.fromkeys(["segment", "affinity_id", "kind"], pa.string()),
        **dict.fromkeys(["item_a", "item_b", "level_a", "level_b"], pa.string()),
        **dict.fromkeys(["count", "count_a", "count_b", "customer_count"], pa.int64()),
        **dict.fromkeys(["confidence", "reverse_confidence", "lift", "support_lift"], pa.float64()),
        **dict.fromkeys(["expected_count", "stratified_lift", "p_value", "evidence"], pa.float64()),
        "same_category": pa.bool_(),
        "refines": pa.string(),
        **dict.fromkeys(["value_a", "value_b", "excess_value"], pa.float64()),
        "predicted_count": pa.float64(),  # by the stronger rows; `expected_count` if none is related
        "folded_pairs": pa.list_(FOLDED_PAIR_TYPE),  # those whose prediction is mainly due to this row
    }
)


def compute_alpha(node_count: int) -> float:
    """Return the p-value that a pair must be below, if `node_count` nodes are eligible."""
    return _SIGNIFICANCE_LEVEL / max(math.comb(node_count, 2), 1)
