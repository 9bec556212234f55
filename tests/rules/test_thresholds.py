"""Thresholds on synthetic counts whose products exceed the precision of doubles and 64-bit integers."""

import random
from fractions import Fraction

import pyarrow as pa
import pytest

from hierarules_spark.config.filters import RuleFilter
from hierarules_spark.rules.thresholds import format_threshold_filter
from hierarules_spark.spark.frames import from_arrow

BASKET_COUNT = 10**10
COUNT_COLUMNS = ["count", "antecedent_count", "consequent_count"]


def filter_rows(spark, rows, **thresholds):
    """Return the `rows` of `COUNT_COLUMNS` that satisfy `thresholds`."""
    columns = [*map(list, zip(*rows, strict=True)), [BASKET_COUNT] * len(rows)]
    frame = from_arrow(spark, pa.table(columns, [*COUNT_COLUMNS, "baskets"]))
    condition = format_threshold_filter(RuleFilter.parse(thresholds))
    return set(map(tuple, frame.where(condition).select(COUNT_COLUMNS).collect()))


@pytest.mark.parametrize("min_confidence", [1 / 3, "1/3", "0.33333333333333334", 0.7, 1, 1e-9])
def test_min_confidence_is_exact(spark, min_confidence):
    minimum = Fraction(str(min_confidence))
    rows = [
        (int(antecedent_count * minimum) + offset, antecedent_count, BASKET_COUNT)
        for antecedent_count in (3, 2769, 10**9, 3 * 10**9, BASKET_COUNT - 1, BASKET_COUNT)
        for offset in (-1, 0, 1)
    ]
    expected = {row for row in rows if Fraction(row[0], row[1]) >= minimum}
    assert filter_rows(spark, rows, min_confidence=min_confidence) == expected


@pytest.mark.parametrize("min_lift", [1, 1.1, 4 / 3])
def test_min_lift_is_exact(spark, min_lift):
    minimum, rng = Fraction(str(min_lift)), random.Random(1)
    # (N - 1)^2 and N(N - 2) differ by one part in 10^20.
    side_counts = [(BASKET_COUNT - 1, BASKET_COUNT - 1), (BASKET_COUNT // 2, BASKET_COUNT // 5)]
    side_counts += [(rng.randint(1, BASKET_COUNT), rng.randint(1, BASKET_COUNT)) for _ in range(50)]
    rows = [
        (int(minimum * antecedent * consequent / BASKET_COUNT) + offset, antecedent, consequent)
        for antecedent, consequent in side_counts
        for offset in (-1, 0, 1)
    ]
    expected = {row for row in rows if Fraction(row[0] * BASKET_COUNT, row[1] * row[2]) >= minimum}
    assert filter_rows(spark, rows, min_lift=min_lift) == expected
