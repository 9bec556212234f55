"""Large taxonomies over Spark Connect."""

import pytest
from pyspark.sql import functions as F

import hierarules_spark as hr
from hierarules_spark.spark.connect import is_connect

pytestmark = pytest.mark.slow

ITEM_COUNT = 500_000  # a quarter of the documented limit
MAX_REQUEST_MB = 32  # a quarter of Spark's limit
PAIR_COUNT = 1_000


@pytest.fixture
def request_sizes(spark, monkeypatch):
    """The size in MB of each plan that the client executes."""
    if not is_connect(spark):
        pytest.skip("needs HIERARULES_TEST_MODE=connect")
    sizes, execute = [], spark.client._execute_and_fetch_as_iterator

    def record_and_execute(request, *arguments, **keywords):
        sizes.append(request.ByteSize() >> 20)
        return execute(request, *arguments, **keywords)

    monkeypatch.setattr(spark.client, "_execute_and_fetch_as_iterator", record_and_execute)
    return sizes


def test_half_a_million_frequent_nodes_need_no_scratch_table(spark, request_sizes, tmp_path):
    item = F.format_string("Product %s", F.substring(F.md5(F.col("id").cast("string")), 1, 16)).alias("item")
    products = spark.range(ITEM_COUNT).select(item, F.expr("concat('Category ', id % 5000) AS category"))
    # Each item is in two baskets: with its neighbor if it belongs to one of the pairs, and otherwise alone.
    basket = F.expr(f"IF(id < {2 * PAIR_COUNT}, id - id % 2, id) * 2 + copy").alias("basket")
    copies = spark.range(ITEM_COUNT).withColumn("copy", F.explode(F.array(F.lit(0), F.lit(1))))
    transactions = copies.select(basket, item)
    taxonomy = hr.Taxonomy.from_levels(products, item="item", levels="category")

    with hr.mine(transactions, basket="basket", item="item", taxonomy=taxonomy, min_count=2) as result:
        assert result.record.frequent_nodes == {"": ITEM_COUNT + 5000}
        assert spark.sql("SHOW TABLES LIKE 'hierarules_scratch_*'").isEmpty()
        # An item of a pair implies the other item, and that item's category.
        assert result.rules.localCheckpoint().count() == 4 * PAIR_COUNT
        assert result.query(min_confidence=1).count() == 4 * PAIR_COUNT
        assert "Product" in result.summary()
        first_item = products.limit(1).select(F.lit(1).alias("basket"), "item")
        assert result.recommend(first_item, top=1).count() == 1
        result.write(tmp_path)
    assert hr.load(spark, tmp_path).items.count() == ITEM_COUNT + 5000
    assert 0 < max(request_sizes) < MAX_REQUEST_MB
