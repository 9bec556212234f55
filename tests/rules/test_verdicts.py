"""The verdict formulas at their boundaries."""

import pytest
from pyspark.sql import functions as F

from hierarules_spark.rules.verdicts import compute_excess_bound, is_weak


@pytest.mark.parametrize(
    ("count", "p_value", "expected"), [(125, 0, True), (126, 0, False), (126, 0.01, False), (126, 0.02, True)]
)
def test_weak_test_boundaries(count, p_value, expected):
    assert is_weak(count, 100, p_value, max_p_value=0.01, tolerance=0.25) is expected


@pytest.mark.parametrize(("expected_count", "expected_bound"), [(16.0, 28), (400.0, 500)])
def test_excess_bound_is_equal_in_python_and_spark(spark, expected_count, expected_bound):
    column = compute_excess_bound(F.lit(expected_count), 0.25, sqrt=F.sqrt, maximum=F.greatest)
    assert spark.range(1).select(column).first()[0] == expected_bound
    assert compute_excess_bound(expected_count, 0.25) == expected_bound
