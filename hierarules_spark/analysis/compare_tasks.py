"""Worker code that tests each finding of one run against its counts in the other."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import special

from hierarules_spark.affinities.schema import KINDS, SUBSTITUTE
from hierarules_spark.analysis.compare_statistics import (
    AFFINITIES,
    ASSOCIATION,
    COUNT_COLUMNS,
    ITEMS,
    RULES,
    SALES,
    TABLES,
    PairedCounts,
    compute_association_change,
    compute_measure_z_scores,
    compute_support_ratio,
)
from hierarules_spark.config.settings import Settings

# `effect` is the factor by which the support or the odds ratio rose or fell: at least 1.
TEST_COLUMNS = "cause string, measure string, z_score double, effect double"


@dataclass(frozen=True)
class ChangeTest:
    critical_z: dict[str, float]  # by table
    other_settings: Settings
    is_absence_informative: bool  # whether a pair that the other run lacks failed the same test there

    def select_changes(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """Keep the rows that differ significantly, and append `TEST_COLUMNS`."""
        for batch in batches:
            with np.errstate(divide="ignore", invalid="ignore"):
                is_change, columns = self._test_batch(batch)
            columns = dict(zip(batch.schema.names, batch.columns, strict=True)) | columns
            yield pa.RecordBatch.from_pydict(columns).filter(is_change)

    def _test_batch(self, batch: pa.RecordBatch) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        is_table = {table: _is_equal(batch["table"], table) for table in TABLES}
        critical_z = np.select(list(is_table.values()), [self.critical_z[table] for table in TABLES])
        direction = np.where(_is_equal(batch["kind"], SUBSTITUTE), -1, 1)
        counts = PairedCounts(
            *(
                np.stack([_get_floats(batch, name), _get_floats(batch, f"other_{name}")])
                for name in COUNT_COLUMNS
            )
        )
        is_bounded = np.isnan(counts.count[1])
        bounds = _get_floats(batch, "other_max_count")
        bounds = np.where(is_table[AFFINITIES], self._bound_absent_pairs(batch, counts, bounds), bounds)
        counts.count[1, is_bounded] = bounds[is_bounded]

        def is_significant(z_scores: np.ndarray) -> np.ndarray:
            """A finding that the other run lacks can only be more pronounced here."""
            return np.where(np.array(batch["is_shared"]), np.abs(z_scores), direction * z_scores) > critical_z

        association_z, odds_ratios = compute_association_change(counts)
        z_scores = compute_measure_z_scores(counts)
        conditions = [
            is_significant(association_z),
            is_table[RULES] & is_significant(z_scores["lift"]),
            is_table[RULES] & is_significant(z_scores["confidence"]),
            (is_table[ITEMS] | (is_table[RULES] & is_bounded)) & is_significant(z_scores["support"]),
        ]
        ratios = np.where(conditions[0], odds_ratios, compute_support_ratio(counts))
        return np.any(conditions, axis=0), {
            "cause": np.where(conditions[0], ASSOCIATION, SALES),
            "measure": np.select(conditions[:3], ["lift", "lift", "confidence"], "support"),
            "z_score": np.select(
                conditions[:3], [association_z, z_scores["lift"], z_scores["confidence"]], z_scores["support"]
            ),
            "effect": np.maximum(ratios, 1 / ratios),
        }

    def _bound_absent_pairs(
        self, batch: pa.RecordBatch, counts: PairedCounts, max_counts: np.ndarray
    ) -> np.ndarray:
        """Return the count most like this run's at which each affinity fails the other's test, or NaN.

        `max_counts` are the highest counts at which the pairs are infrequent there.
        """
        settings = self.other_settings
        bounds = np.full(len(batch), np.nan)
        if not self.is_absence_informative:
            return bounds
        means = counts.expected_count[0] * np.divide(*counts.independent_count[::-1])
        alphas = _get_floats(batch, "other_alpha")
        is_tested = (
            np.minimum(counts.antecedent_count[1], counts.consequent_count[1]) >= settings.affinity_min_count
        )
        is_complement, is_substitute = (is_tested & _is_equal(batch["kind"], kind) for kind in KINDS)
        failing_counts = special.pdtrik(alphas[is_substitute], means[is_substitute])
        bounds[is_substitute] = np.minimum(np.minimum(max_counts, means / 2)[is_substitute], failing_counts)
        bounds[is_complement] = max_counts[is_complement]
        if settings.customer:  # the pair may have failed `min_customers` instead
            customers = np.stack(
                [_get_floats(batch, "customer_count"), np.full(len(batch), settings.min_customers - 1)]
            )
            is_complement &= (
                compute_association_change(replace(counts, count=customers))[0] > self.critical_z[AFFINITIES]
            )
        alphas, means = alphas[is_complement], means[is_complement]
        failing_counts = np.maximum(float(1 + settings.tolerance) * means, special.gdtrib(1, alphas, means))
        bounds[is_complement] = np.fmin(bounds[is_complement], failing_counts)
        return bounds


def _get_floats(batch: pa.RecordBatch, name: str) -> np.ndarray:
    """Return the column `name`, with NaN for null."""
    return batch[name].cast(pa.float64()).to_numpy(zero_copy_only=False)


def _is_equal(strings: pa.Array, value: str) -> np.ndarray:
    return np.array(pc.equal(strings, value).fill_null(False))
