"""Likelihood-ratio tests of whether a finding differs between two sets of baskets.

Every array has the shape [set, finding], with this run's set first. An unknown count is NaN.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from hierarules_spark.rules.significance import SIGNIFICANCE_LEVEL

AFFINITIES, RULES, ITEMS = TABLES = ("affinities", "rules", "items")
ASSOCIATION, SALES = "association", "sales"  # the causes of a change
TESTED_MEASURES = ("support", "confidence", "lift")
COUNT_COLUMNS = ("baskets", "count", "antecedent_count", "consequent_count", "expected_count")
_CELL_CORRECTION = 0.5  # Haldane's, so that an empty cell gives finite odds


@dataclass(frozen=True)
class PairedCounts:
    """An array for each of `COUNT_COLUMNS`."""

    baskets: np.ndarray
    count: np.ndarray
    antecedent_count: np.ndarray
    consequent_count: np.ndarray
    expected_count: np.ndarray  # within strata, or NaN

    @property
    def independent_count(self) -> np.ndarray:
        """The expected count without strata."""
        return self.antecedent_count * self.consequent_count / self.baskets


def compute_critical_z(candidate_count: int) -> float:
    """Return the two-sided critical z-score, Bonferroni-corrected for `candidate_count` findings."""
    test_count = len(TESTED_MEASURES) * max(candidate_count, 1)
    return float(-special.ndtri(SIGNIFICANCE_LEVEL / 2 / test_count))


def compute_measure_z_scores(counts: PairedCounts) -> dict[str, np.ndarray]:
    """Return each of `TESTED_MEASURES`' signed root of a binomial deviance, or for lift of a Poisson one."""
    exposures = counts.baskets, counts.antecedent_count, counts.independent_count
    z_scores = {}
    for name, exposure in zip(TESTED_MEASURES, exposures, strict=True):
        exposure = np.where(exposure > 0, exposure, np.nan)
        fitted = _split_total(counts.count, exposure)
        deviance = _compute_deviance(counts.count, fitted)
        if name != "lift":
            deviance += _compute_deviance(exposure - counts.count, exposure - fitted)
        z_scores[name] = np.sign(counts.count[0] - fitted[0]) * np.sqrt(np.abs(deviance))
    return z_scores


def compute_association_change(counts: PairedCounts) -> tuple[np.ndarray, np.ndarray]:
    """Return the z-score and the odds ratio of the part of a change in `count` that sales cannot explain.

    A change in the sales of the two sides may leave any one of these equal: lift, lift within strata,
    confidence, reverse confidence, or the excess per basket that lacks a side. The result is that of the
    model that fits best, and the z-score is 0 if `count` lies between the predictions of two models.
    """
    independent_count = counts.independent_count
    is_stratified = np.isfinite(counts.expected_count).all(axis=0)
    expected_count = np.where(is_stratified, counts.expected_count, independent_count)
    side_counts = counts.antecedent_count, counts.consequent_count
    fits = [_fit_model(counts, exposure) for exposure in (independent_count, expected_count, *side_counts)]
    fits += [_fit_model(counts, counts.baskets - side_count, expected_count) for side_count in side_counts]
    z_scores, odds_ratios = np.array(fits).swapaxes(0, 1)
    best_fits = np.abs(z_scores).argmin(axis=0), np.arange(z_scores.shape[1])
    is_outside = ((z_scores > 0).all(axis=0) | (z_scores < 0).all(axis=0)) & np.isfinite(z_scores[best_fits])
    return np.where(is_outside, z_scores[best_fits], 0), odds_ratios[best_fits]


def compute_support_ratio(counts: PairedCounts) -> np.ndarray:
    """Return the first set's support over the second's, which is infinite if the second count is 0."""
    return np.divide(*counts.count / counts.baskets)


def _fit_model(
    counts: PairedCounts, exposures: np.ndarray, offsets: np.ndarray | int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Test that (`count` - `offsets`) / `exposures` is equal in both sets; return z and the odds ratio."""
    observed = _build_cells(counts, counts.count)
    fitted = _build_cells(counts, offsets + _split_total(counts.count - offsets, exposures))
    deviance = _compute_deviance(observed, fitted, axis=(0, 1))
    fitted_cells = np.maximum(fitted, 0) + _CELL_CORRECTION
    # The deviance overstates a difference unless the variances of the counts are proportional to `exposures`.
    variances, weights = 1 / (1 / fitted_cells).sum(axis=0), exposures[::-1] / exposures.sum(axis=0)
    dispersion = (weights**2 * variances).sum(axis=0) * (1 / variances).sum(axis=0)
    both, neither, antecedent_only, consequent_only = (observed + _CELL_CORRECTION) / fitted_cells
    return (
        np.sign(observed[0, 0] - fitted[0, 0]) * np.sqrt(np.abs(deviance) / dispersion),
        np.divide(*(both * neither / (antecedent_only * consequent_only))),
    )


def _split_total(counts: np.ndarray, exposures: np.ndarray) -> np.ndarray:
    """Divide the sum of `counts` between the two sets in proportion to `exposures`."""
    return counts.sum(axis=0) * exposures / exposures.sum(axis=0)


def _build_cells(counts: PairedCounts, both: np.ndarray) -> np.ndarray:
    """Return the 2 by 2 tables [cell, set, finding]: both sides, neither, and each alone."""
    antecedent_only, consequent_only = counts.antecedent_count - both, counts.consequent_count - both
    neither = counts.baskets - both - antecedent_only - consequent_only
    return np.stack([both, neither, antecedent_only, consequent_only])


def _compute_deviance(
    observed: np.ndarray, fitted: np.ndarray, axis: int | tuple[int, ...] = 0
) -> np.ndarray:
    return 2 * special.rel_entr(observed, fitted).sum(axis=axis)
