"""Worker code that turns the counts of each group of baskets into the rows of `evaluate`.

A *finding* is a selected rule or affinity. A *group* is the set of baskets with one value of `by`.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from hierarules_spark.affinities.significance import compute_p_values
from hierarules_spark.rules.significance import SIGNIFICANCE_LEVEL

TOTAL_SCHEMA = pa.schema({"finding": pa.int32(), "count": pa.float64(), "expected_count": pa.float64()})
_COUNT_NAMES = ("basket_count", "count", "antecedent_count", "consequent_count")
_ROW_TYPES = {
    **dict.fromkeys(["group", "finding"], pa.int32()),
    **dict.fromkeys([*_COUNT_NAMES, "customer_count"], pa.int64()),
    **dict.fromkeys(["expected_count", "p_value", "z_score"], pa.float64()),
    "is_confirmed": pa.bool_(),
    **dict.fromkeys(["antecedent_value", "consequent_value"], pa.float64()),
}

# Arrays by column name, with an element per finding: `_COUNT_NAMES`, `expected_count` and any optional ones.
GroupCounts = dict[str, np.ndarray]


class Totals(NamedTuple):
    """Each finding's sums over all groups."""

    counts: np.ndarray
    expected_counts: np.ndarray


@dataclass(frozen=True)
class GroupReader:
    """The `mapInArrow` functions over rows that are sorted by `group`."""

    decode_counts: Callable[[pa.Table], GroupCounts]  # from the rows of one group
    is_positive: np.ndarray  # per finding: false for a substitute
    optional_names: tuple[str, ...]  # those of `z_score`, `customer_count` and the values that are requested

    @property
    def schema(self) -> pa.Schema:
        names = ["group", "finding", *_COUNT_NAMES, "expected_count", "p_value", "is_confirmed"]
        return pa.schema({name: _ROW_TYPES[name] for name in [*names, *self.optional_names]})

    def sum_groups(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """Yield the rows of `TOTAL_SCHEMA` for the groups in `batches`."""
        sums = np.zeros((2, len(self.is_positive)))
        for _, counts in self._read_groups(batches):
            sums += counts["count"], counts["expected_count"]
        yield pa.record_batch([np.arange(sums.shape[1], dtype=np.int32), *sums], schema=TOTAL_SCHEMA)

    def build_rows(self, batches: Iterable[pa.RecordBatch], totals: Totals) -> Iterator[pa.RecordBatch]:
        """Yield a row of `schema` for each group in `batches` and each finding."""
        schema, findings = self.schema, np.arange(len(self.is_positive))
        for group, columns in self._read_groups(batches):
            counts, expected_counts = columns["count"], columns["expected_count"]
            p_values = np.ones(len(findings))
            is_tested = (counts > 0) | ~self.is_positive
            p_values[is_tested] = compute_p_values(
                counts[is_tested], expected_counts[is_tested], self.is_positive[is_tested]
            )
            columns |= {
                "group": np.full(len(findings), group),
                "finding": findings,
                "p_value": p_values,
                "is_confirmed": apply_holm_correction(p_values),
                "z_score": compute_z_scores(counts, expected_counts, totals),
            }
            arrays = [
                pa.array(
                    columns[field.name].astype(field.type.to_pandas_dtype(), copy=False), from_pandas=True
                )
                for field in schema
            ]
            yield pa.record_batch(arrays, schema=schema)

    def _read_groups(self, batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[int, GroupCounts]]:
        for group, parts in split_groups(batches):
            yield group, self.decode_counts(pa.Table.from_batches(parts))


def split_groups(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[int, Iterator[pa.RecordBatch]]]:
    """Yield each value of the sorted column `group`, with the slices of `batches` that have it."""
    slices = (
        batch.slice(offset, length)
        for batch in batches
        for offset, length in zip(
            *np.unique(batch["group"].to_numpy(), return_index=True, return_counts=True)[1:], strict=True
        )
    )
    return groupby(slices, lambda rows: rows["group"][0].as_py())


def apply_holm_correction(p_values: np.ndarray) -> np.ndarray:
    """Return the mask of the hypotheses that Holm's step-down procedure rejects at `SIGNIFICANCE_LEVEL`."""
    candidates = np.sort(p_values[p_values <= SIGNIFICANCE_LEVEL])
    passes = candidates <= SIGNIFICANCE_LEVEL / (len(p_values) - np.arange(len(candidates)))
    return p_values <= candidates[np.logical_and.accumulate(passes)].max(initial=-1)


def compute_z_scores(counts: np.ndarray, expected_counts: np.ndarray, totals: Totals) -> np.ndarray:
    """Return the binomial z-score of one group's fraction of each total count, or NaN without variance."""
    with np.errstate(divide="ignore", invalid="ignore"):
        fractions = expected_counts / totals.expected_counts
        variances = totals.counts * fractions * (1 - fractions)
        return np.where(variances > 0, (counts - totals.counts * fractions) / np.sqrt(variances), np.nan)
