"""Temporary overrides of the caller's configuration."""

import pytest

from hierarules_spark.spark.configuration import override_default
from hierarules_spark.spark.connect import is_connect

KEY = "spark.sql.maxConcurrentOutputFileWriters"


def test_default_is_overridden_and_restored_after_an_error(spark):
    with pytest.raises(ZeroDivisionError), override_default(spark, KEY, "8"):
        assert spark.conf.get(KEY) == ("0" if is_connect(spark) else "8")
        raise ZeroDivisionError
    assert spark.conf.get(KEY, None) is None


def test_explicit_value_is_kept(spark):
    spark.conf.set(KEY, "0")
    try:
        with override_default(spark, KEY, "8"):
            assert spark.conf.get(KEY) == "0"
        assert spark.conf.get(KEY, None) == "0"
    finally:
        spark.conf.unset(KEY)
