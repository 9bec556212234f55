"""Seeded transactions with a planted association of each kind that the report shows."""

import random
from datetime import date, timedelta

import pyarrow as pa

import hierarules_spark as hr
from hierarules_spark.analysis.run import Run
from hierarules_spark.spark.frames import from_arrow, to_arrow
from hierarules_spark.storage.local_engine import LocalEngine

BASKET_COUNT = 6000
CUSTOMER_COUNT = 30
MARKUP = '</script><img src=x onerror=alert(1)>{{7*7}} & "b"'
FORMULA = "=SUM(1,2);+3"
MISSING_CODE = "5978648"
REPORT_TABLE_NAMES = ("items", "rules", "affinities")

# department -> category -> products
_TAXONOMY = {
    "GROCERY": {
        "PASTA": ["SPAGHETTI", "PENNE", "FUSILLI", "LASAGNE"],
        "PASTA SAUCE": ["MAINSTREAM", "PESTO", "ARRABBIATA", "BÉCHAMEL"],
        "WRAPS": ["TORTILLAS", "PITTA"],
        "DIPS": ["SALSA", "HUMMUS"],
        "CONDIMENTS": ["MUSTARD", "KETCHUP"],
        "BREAD": ["RYE", "BAGUETTE"],
    },
    "FRESH": {
        "MILK": ["WHOLE MILK", "SKIMMED MILK"],
        "DELI": ["HAM", "SALAMI"],
        "BEEF": ["HAMBURGER MINCE", "STEAK"],
    },
    "HOME": {
        "HAIR CARE": ["SHAMPOO", "CONDITIONER", "COMB"],
        "WASHING": ["DETERGENT", "PEGS"],
        "ADDITIVES": ["SOFTENER", "BLEACH"],
        "GIFTS": [MARKUP, "RIBBON"],
        "CARDS": [FORMULA, "STAMP"],
        "GADGETS": ["007", "TORCH"],
    },
}
# The probability of each set of products that is bought together.
_BUNDLES = {
    ("TORTILLAS", "SALSA", "HAMBURGER MINCE"): 0.05,
    ("LASAGNE", "BÉCHAMEL"): 0.03,
    ("SHAMPOO", "CONDITIONER"): 0.06,
    ("DETERGENT", "SOFTENER"): 0.06,
    (MARKUP, FORMULA): 0.04,
    ("007", MISSING_CODE): 0.04,
}
_PRODUCTS = [
    {"product": product, "category": category, "department": department}
    for department, categories in _TAXONOMY.items()
    for category, products in categories.items()
    for product in products
]
_FILLER_PRODUCTS = [
    {"product": f"FILLER {number}", "category": f"SHELF {number // 2}", "department": f"AISLE {number // 4}"}
    for number in range(1200)
]


def _generate_basket(rng, store):
    products = {row["product"] for row in _PRODUCTS if row["category"] != "MILK" and rng.random() < 0.012}
    products |= {row["product"] for row in rng.sample(_FILLER_PRODUCTS, 8)}
    products |= {
        product
        for bundle, probability in _BUNDLES.items()
        if rng.random() < probability
        for product in bundle
    }
    products |= {product for product in ("HAM", "RYE") if rng.random() < 0.25}
    if {"HAM", "RYE"} <= products and rng.random() < 0.8:
        products.add("MUSTARD")
    if rng.random() < 0.15:
        products |= {rng.choice(_TAXONOMY["GROCERY"][category]) for category in ("PASTA", "PASTA SAUCE")}
    if rng.random() < 0.4:
        products.add(rng.choice(_TAXONOMY["FRESH"]["MILK"]))
    if store == "south" and rng.random() < 0.08:
        products |= {"STEAK", "KETCHUP"}
    return sorted(products)


def generate_transactions():
    rng = random.Random(16)
    return [
        {
            "basket": basket,
            "product": product,
            "store": store,
            "customer": f"customer {basket // 2 % CUSTOMER_COUNT}",
            "day": date(2026, 3, 1) + timedelta(basket % 31),
            "revenue": 9.0 if product == "DETERGENT" else 1.5,
        }
        for basket in range(BASKET_COUNT)
        for store in [("north", "south")[basket % 2]]
        for product in _generate_basket(rng, store)
    ]


def mine_supermarket(spark, **options):
    """Mine the transactions, and return the run on the local engine, so that its reports need no Spark."""
    transactions = from_arrow(spark, pa.Table.from_pylist(generate_transactions()))
    products = from_arrow(spark, pa.Table.from_pylist(_PRODUCTS + _FILLER_PRODUCTS))
    taxonomy = hr.Taxonomy.from_levels(products, item="product", levels=["category", "department"])
    settings = {"min_count": 100, "min_confidence": 0.4} | options
    with hr.mine(transactions, basket="basket", item="product", taxonomy=taxonomy, **settings) as result:
        tables = {name: to_arrow(getattr(result, name)) for name in REPORT_TABLE_NAMES}
    return Run(LocalEngine(), tables | {"itemsets": None}, result.record, name="march")
