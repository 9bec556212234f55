"""Worker code that reduces the attribute columns of transaction rows to their baskets."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from hierarules_spark.arrays.jit import compile_kernel
from hierarules_spark.arrays.ragged import RaggedArray
from hierarules_spark.baskets.chunks import ANONYMOUS, VALUE_SCALE
from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.spark.error_messages import MESSAGE_END, MESSAGE_START

_INT64 = np.iinfo(np.int64)
_MAX_KEY_LENGTH = 120


class BasketAttributes(NamedTuple):
    """The attributes of a batch of baskets."""

    customer: np.ndarray  # [basket, 0 or 1]
    adjustments: np.ndarray  # [basket, `adjust_for` column]
    spanning_counts: np.ndarray  # per attribute: the baskets in which it has several values


def encode_attributes(
    rows: pa.Table, offsets: np.ndarray, key_columns: Sequence[str], descriptions: Mapping[str, str]
) -> BasketAttributes:
    """Reduce the columns `descriptions` of `rows`, as `Attributes` defines them, to the baskets `offsets`.

    A basket takes its non-blank value, or else `ANONYMOUS`. Raises HierarulesError if it has two strata.
    """
    names = list(descriptions)
    is_customer, is_adjustment = (
        np.array([name.startswith(prefix) for name in names], bool) for prefix in ("customer", "adjustment")
    )
    values = np.empty((len(offsets) - 1, len(names)), np.int64)
    spanning_counts = np.zeros(len(names), np.int64)
    for index, name in enumerate(names):
        column = rows[name].cast(pa.int64())
        minima = np.minimum.reduceat(column.fill_null(_INT64.max).to_numpy(), offsets[:-1])
        maxima = np.maximum.reduceat(column.fill_null(_INT64.min).to_numpy(), offsets[:-1])
        values[:, index] = np.where(minima > maxima, ANONYMOUS, minima)
        spanning_rows = offsets[:-1][minima < maxima]
        spanning_counts[index] = len(spanning_rows)
        if len(spanning_rows) and (is_customer[index] or is_adjustment[index]):
            key = ", ".join(str(rows[part][spanning_rows[0]].as_py()) for part in key_columns)
            raise HierarulesError(
                f"{MESSAGE_START}The basket {key[:_MAX_KEY_LENGTH]!r} has several values of "
                f"{descriptions[name]}. If they are separate purchases, add that column to `basket`; "
                f"otherwise correct the rows, or name another column.{MESSAGE_END}"
            )
    return BasketAttributes(values[:, is_customer], values[:, is_adjustment], spanning_counts)


def scale_values(values: pa.ChunkedArray) -> np.ndarray:
    """Return `values` times `VALUE_SCALE`, which is exact if the product is an integer. Null becomes 0."""
    unscaled = values.fill_null(0.0).to_numpy()
    scaled = unscaled * VALUE_SCALE
    rounded = np.rint(scaled)
    return np.where(rounded / VALUE_SCALE == unscaled, rounded, scaled)


@compile_kernel
def sum_node_values(
    items: RaggedArray,
    row_values: np.ndarray,
    ancestor_set_ids: np.ndarray,
    ancestor_sets: RaggedArray,
    retained_baskets: np.ndarray,
    nodes: RaggedArray,
    node_count: int,
) -> np.ndarray:
    """Return, for each element of `nodes.values`, the sum of `row_values` under that node in its basket.

    Row `i` of `nodes` is the basket `retained_baskets[i]` of `items`.
    """
    node_values, sums = np.empty(len(nodes.values)), np.zeros(node_count)
    for retained_index, basket in enumerate(retained_baskets):
        for row in range(items.offsets[basket], items.offsets[basket + 1]):
            sums[items.values[row]] += row_values[row]
            set_id = ancestor_set_ids[row]
            for index in range(ancestor_sets.offsets[set_id], ancestor_sets.offsets[set_id + 1]):
                sums[ancestor_sets.values[index]] += row_values[row]
        for index in range(nodes.offsets[retained_index], nodes.offsets[retained_index + 1]):
            node_values[index] = sums[nodes.values[index]]
            sums[nodes.values[index]] = 0
    return node_values
