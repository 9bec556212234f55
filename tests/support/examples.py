"""Mined example runs, shared by the tests of `explain` and of the report."""

import json
import random

import hierarules_spark as hr
from tests.support.paths import CASES_DIRECTORY

EXAMPLES = {case["id"]: case for case in json.loads((CASES_DIRECTORY / "examples.json").read_text())}
SAS_EXAMPLE = EXAMPLES["sas-grocery"]
SHOP_CATEGORIES = {
    "Chips": ["salted", "paprika"],
    "Dips": ["salsa", "hummus"],
    "Hair": ["shampoo", "conditioner", "comb"],
    "Fruit": ["apple", "pear"],
}
_EDGE_SCHEMA = "child string, parent string"


def mine_sas_example(spark, **options):
    """Mine SAS's three baskets as store "north". With `segment`, add the first two as store "south"."""
    rows = [("north", items) for items in SAS_EXAMPLE["baskets"]]
    if "segment" in options:
        rows += [("south", items) for items in SAS_EXAMPLE["baskets"][:2]]
    transactions = spark.createDataFrame(rows, "store string, items array<string>")
    taxonomy = hr.Taxonomy.from_edges(
        *(spark.createDataFrame(edges, _EDGE_SCHEMA) for edges in SAS_EXAMPLE["edge_tables"])
    )
    return hr.mine(transactions, item="items", taxonomy=taxonomy, **SAS_EXAMPLE["settings"] | options)


def generate_shop_baskets(basket_count=3000):
    """Yield baskets with two associations: any Chips with any Dips, and shampoo with conditioner."""
    rng = random.Random(1)
    for _ in range(basket_count):
        basket = {f"other {number}" for number in rng.sample(range(400), 4)}
        if rng.random() < 0.15:
            basket |= {rng.choice(SHOP_CATEGORIES["Chips"]), rng.choice(SHOP_CATEGORIES["Dips"])}
        if rng.random() < 0.1:
            basket |= {"shampoo", "conditioner"}
        yield sorted(basket | {item for item in ("apple", "pear", "comb") if rng.random() < 0.4})


def mine_shop_example(spark, **options):
    """Mine `generate_shop_baskets()`, which gives rules of every verdict."""
    rows = [(basket,) for basket in generate_shop_baskets()]
    transactions = spark.createDataFrame(rows, "items array<string>")
    edges = [(item, category) for category, items in SHOP_CATEGORIES.items() for item in items]
    taxonomy = hr.Taxonomy.from_edges(spark.createDataFrame(edges, _EDGE_SCHEMA))
    return hr.mine(transactions, item="items", taxonomy=taxonomy, min_count=40, min_confidence=0.3, **options)


def checkpoint_tables(result):
    """Checkpoint `result.rules` and `result.itemsets`, so that queries do not recompute them."""
    result.rules, result.itemsets = result.rules.localCheckpoint(), result.itemsets.localCheckpoint()
    return result


def normalize_whitespace(text):
    return " ".join(text.split())
