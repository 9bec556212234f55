"""A fixture that runs a test on both engines. Import `engine` into the test module."""

import pytest

from hierarules_spark.storage.local_engine import LocalEngine
from hierarules_spark.storage.spark_engine import SparkEngine

ENGINE_NAMES = ("duckdb", "spark")


@pytest.fixture(scope="module", params=ENGINE_NAMES)
def engine(request):
    return LocalEngine() if request.param == "duckdb" else SparkEngine(request.getfixturevalue("spark"))
