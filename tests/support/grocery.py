"""SAS's grocery example: its input files and expected rules."""

import csv
import json

import pytest

from tests.support.paths import CASES_DIRECTORY

EXAMPLES = {case["id"]: case for case in json.loads((CASES_DIRECTORY / "examples.json").read_text())}
SAS = EXAMPLES["sas-grocery"]
RULE = "Breakfast & Dinner ==> Cheddar Cheese"

PRODUCT_COLUMNS = ["product", "category", "department"]
PRODUCTS = [(item, parent, dict(SAS["edge_tables"][1])[parent]) for item, parent in SAS["edge_tables"][0]]


def create_transaction_rows(copy_count=1, *extra_values):
    """Return the rows (basket, item, *extra_values) of `copy_count` copies of the three baskets."""
    return [
        ("-".join(map(str, [*extra_values, index])), item, *extra_values)
        for index, basket in enumerate(SAS["baskets"] * copy_count)
        for item in basket
    ]


# The columns that the examples in conf/ use. The week of Monday 2026-12-07 has 5 copies, and the next has 6.
TRANSACTION_COLUMNS = ["receipt", "product", "sold_at"]
TRANSACTIONS = [
    *create_transaction_rows(5, "2026-12-13 23:59:59"),
    *create_transaction_rows(6, "2026-12-14 00:00:00"),
]


def write_csv(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return str(path)


def write_inputs(directory, copy_count=1):
    """Write the example's CSV files to `directory`, and return the flags of `mine` that read them."""
    rows = create_transaction_rows(copy_count)
    flags = ["--transactions", write_csv(directory / "transactions.csv", ["basket", "item"], rows)]
    for level, edges in enumerate(SAS["edge_tables"]):
        flags += ["--taxonomy", write_csv(directory / f"edges{level}.csv", ["child", "parent"], edges)]
    return [*flags, "--basket", "basket", "--item", "item", "--min-count", "1"]


def assert_rules(rules, copy_count=1):
    """Assert the number of distinct `rules` (mappings), and the count and support lift of `RULE`."""
    assert len(rules) == len({rule["rule"] for rule in rules}) == SAS["expect"]["rule_count"]
    (rule,) = [rule for rule in rules if rule["rule"] == RULE]
    assert (rule["count"], rule["support_lift"]) == (copy_count, pytest.approx(3.5))
