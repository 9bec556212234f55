"""Reading transactions with keyword options."""

from pyspark.sql import functions as F

from hierarules_spark.api.inputs import open_transactions
from hierarules_spark.sources.options import TransactionSourceOptions
from hierarules_spark.spark.errors import translate_errors

# A leading zero, a name that pandas reads as null, and characters outside ASCII and Latin-1.
EXPECTED_BASKETS = [["007", "NA"], ["thé €"]]


def open_path(spark, path, **options):
    return open_transactions(spark, str(path), TransactionSourceOptions.parse(options))


def read_baskets(spark, path, **options):
    """Return the non-empty baskets at `path` as sorted lists of stripped items."""
    frame, basket, item = open_path(spark, path, **options)
    with translate_errors():
        rows = frame.select(F.array(*basket), item).collect()
    items_by_key = {}
    for index, (key, value) in enumerate(rows):
        items = items_by_key.setdefault(tuple(str(part).strip() for part in key) or index, set())
        items |= {name.strip() for name in (value if isinstance(value, list) else [value or ""])} - {""}
    return sorted(sorted(items) for items in items_by_key.values() if items)
