"""Review finds the associations injected into baskets of very uneven size, and no others."""

import numpy as np
import pyarrow as pa
import pytest

import hierarules_spark as hr
from hierarules_spark.spark.frames import from_arrow

PRODUCT_COUNT = 2000
PRODUCTS_PER_CATEGORY = 20
CATEGORIES_PER_DEPARTMENT = 10


def generate_transactions(spark, basket_count, *, seed, has_associations):
    """Return the transactions and the associated label pairs: 10 of categories and 10 of products."""
    rng = np.random.default_rng(seed)
    weights = rng.lognormal(0, 1, PRODUCT_COUNT)
    sizes = np.ceil(rng.lognormal(1.5, 1, basket_count)).clip(1, 150).astype(int)
    baskets = np.repeat(np.arange(basket_count), sizes)
    products = rng.choice(PRODUCT_COUNT, len(baskets), p=weights / weights.sum())

    label_pairs, blocks = [], [(baskets, products)]
    category_pairs = rng.permutation(PRODUCT_COUNT // PRODUCTS_PER_CATEGORY)[:40].reshape(20, 2)
    for index, pair in enumerate(category_pairs if has_associations else []):
        first, second = (
            np.arange(PRODUCTS_PER_CATEGORY) + category * PRODUCTS_PER_CATEGORY for category in pair
        )
        if index < 10:
            label_pairs.append({f"c{category}" for category in pair})
        else:
            first, second = (members[[weights[members].argmax()]] for members in (first, second))
            label_pairs.append({str(first[0]), str(second[0])})
        target_baskets = np.unique(baskets[np.isin(products, first)])
        target_baskets = target_baskets[rng.random(len(target_baskets)) < 0.6]
        added_products = rng.choice(second, len(target_baskets), p=weights[second] / weights[second].sum())
        blocks.append((target_baskets, added_products))

    table = pa.table(list(np.concatenate(blocks, axis=1)), ["basket", "item"])
    return from_arrow(spark, table), label_pairs


def mine_with_taxonomy(transactions):
    categories = [product // PRODUCTS_PER_CATEGORY for product in range(PRODUCT_COUNT)]
    columns = {
        "item": np.arange(PRODUCT_COUNT),
        "category": [f"c{category}" for category in categories],
        "department": [f"d{category // CATEGORIES_PER_DEPARTMENT}" for category in categories],
    }
    products = from_arrow(transactions.sparkSession, pa.table(columns))
    taxonomy = hr.Taxonomy.from_levels(products, item="item", levels=["category", "department"])
    return hr.mine(transactions, basket="basket", item="item", taxonomy=taxonomy, min_support=0.002)


@pytest.mark.slow
def test_injected_associations_are_the_interesting_rules(spark):
    transactions, pairs = generate_transactions(spark, 50_000, seed=1, has_associations=True)
    with mine_with_taxonomy(transactions) as result:
        rows = result.query(verdict="interesting").collect()
    itemsets = [{*row.antecedent, *row.consequent} for row in rows]
    ancestors = {node["item"]: node["ancestors"] for node in result.nodes.to_pylist()}

    def contains_relative(itemset, label):
        """Return whether `itemset` contains `label`, an ancestor of it or a descendant of it."""
        return any(item == label or item in ancestors[label] or label in ancestors[item] for item in itemset)

    found_pairs = [pair for pair in pairs if any(pair <= itemset for itemset in itemsets)]
    true_positives = [
        itemset
        for itemset in itemsets
        if any(all(contains_relative(itemset, label) for label in pair) for pair in pairs)
    ]
    assert len(found_pairs) >= 18
    assert len(true_positives) >= 0.9 * len(itemsets)


@pytest.mark.slow
@pytest.mark.parametrize("basket_count", [50_000, 1_000_000])
def test_independent_items_give_no_interesting_rule(spark, basket_count):
    transactions, _ = generate_transactions(spark, basket_count, seed=2, has_associations=False)
    with mine_with_taxonomy(transactions) as result:
        assert result.record.rule_rows > 50_000
        assert result.record.verdicts["interesting"] == 0
