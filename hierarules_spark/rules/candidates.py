"""Splitting itemsets into candidate rules.

A rule is an itemset's `ranks` and a `consequent_mask`, in which bit i is set if member i is in the
consequent.
"""

from itertools import combinations

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from hierarules_spark.config.settings import Settings
from hierarules_spark.itemsets.supports import Supports
from hierarules_spark.rules.lookups import add_side_counts, add_support_lift
from hierarules_spark.spark.frames import add_codegen_barrier, from_arrow

_SATISFIES_CONSTRAINTS = (
    "consequent_mask & ~consequent_allowed_mask = 0 "
    "AND consequent_mask | antecedent_allowed_mask = shiftleft(1L, size) - 1"
)


def build_candidates(itemsets: DataFrame, supports: Supports, settings: Settings) -> DataFrame:
    """Return each split of `itemsets` that the size limits and constraints allow, with its sides' counts."""
    masks = from_arrow(itemsets.sparkSession, _build_mask_table(supports.max_size, settings))
    splits = add_codegen_barrier(itemsets).join(F.broadcast(masks), "size", "inner")
    return add_side_counts(
        splits.where(_SATISFIES_CONSTRAINTS) if supports.has_constraints else splits, supports
    )


def build_threshold_inputs(supports: Supports, settings: Settings) -> DataFrame:
    """Return all candidates, without the join for `support_lift` unless a threshold needs it."""
    itemsets = supports.reported
    if settings.min_support_lift is not None:
        itemsets = add_support_lift(itemsets, supports)
    return build_candidates(itemsets, supports, settings)


def _build_mask_table(max_size: int, settings: Settings) -> pa.Table:
    """Return each `consequent_mask` that the size limits allow, for each itemset `size` up to `max_size`."""
    rows = [
        {"size": size, "consequent_mask": sum(bits)}
        for size in range(2, max_size + 1)
        for consequent_size in settings.get_consequent_sizes(size)
        for bits in combinations([1 << position for position in range(size)], consequent_size)
    ]
    return pa.Table.from_pylist(rows, pa.schema({"size": pa.int32(), "consequent_mask": pa.int64()}))
