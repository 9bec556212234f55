import pytest

import hierarules_spark as hr
from tests.scoring.oracle import PRODUCTS, SCHEMA, generate_lines


def create_taxonomy(spark, products):
    table = spark.createDataFrame(products, "sku string, type string, department string")
    return hr.Taxonomy.from_levels(table, item="sku", levels=["type", "department"])


@pytest.fixture(scope="package")
def mined_lines():
    return generate_lines(1, 4000)


@pytest.fixture(scope="package")
def reviewed_location(spark, mined_lines, tmp_path_factory):
    """A run with segments, customers, values and affinities."""
    location = tmp_path_factory.mktemp("scoring") / "run"
    columns = {"basket": "id", "item": "sku", "segment": "region", "customer": "buyer", "value": "price"}
    settings = {"min_support": 0.03, "min_confidence": 0.3, "drop": "bag", "max_basket_size": 10}
    transactions = spark.createDataFrame(mined_lines, SCHEMA)
    with hr.mine(transactions, taxonomy=create_taxonomy(spark, PRODUCTS), **columns, **settings) as result:
        result.write(location)
    return location


@pytest.fixture(scope="package")
def reviewed_run(spark, reviewed_location):
    with hr.load(spark, reviewed_location) as result:
        yield result
