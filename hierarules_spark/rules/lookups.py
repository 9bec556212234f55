"""Joins with the support table, which add the counts of an itemset's parents and of a rule's sides."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from hierarules_spark.itemsets.keys import build_consequent_key
from hierarules_spark.itemsets.supports import Supports

_MAX_EXACT_DOUBLE = float(2**53)


def add_support_lift(itemsets: DataFrame, supports: Supports) -> DataFrame:
    """Add `parents_count`, `expected_count`, `support_lift` and `taxonomy_expected_count`.

    `taxonomy_expected_count` is `expected_count` computed within each band and summed.
    """
    if not supports.has_parents:
        null_columns = dict.fromkeys(
            ["expected_count", "support_lift", "taxonomy_expected_count"], F.lit(None).cast("double")
        )
        return itemsets.withColumns({"parents_count": F.lit(None).cast("long")} | null_columns)

    parents = select_counts(supports.frame.where("is_general"), "parents", supports.bands)
    observed = F.col("count") * F.col("parent_product")
    expected = F.col("parents_count") * F.col("member_product")
    # One division of exact products gives the nearest double. Products above 2^53 are inexact, so the
    # result is then rounded to 12 decimals, which makes a value such as 0 or 3.5 equal its threshold.
    support_lift = (observed - expected) / expected
    rounded_support_lift = F.rint(support_lift * 1e12) / 1e12 + 0.0  # adding 0.0 normalizes -0.0
    is_exact = F.greatest(observed, expected) < _MAX_EXACT_DOUBLE
    return itemsets.join(supports.add_join_hint(parents), "parents_key", "left").withColumns(
        {
            "expected_count": expected / F.col("parent_product"),
            "support_lift": F.when(is_exact, support_lift).otherwise(rounded_support_lift),
            "taxonomy_expected_count": sum_over_bands("parents_count_{band} * ratio_{band}", supports.bands),
        }
    )


def add_side_counts(rules: DataFrame, supports: Supports) -> DataFrame:
    """Add the keys and counts of both sides to `rules`, which has `key`, `ranks` and `consequent_mask`."""
    rules = rules.withColumn("consequent_key", build_consequent_key(supports.max_size, supports.salt))
    rules = rules.withColumn("antecedent_key", F.expr("key ^ consequent_key"))
    return add_counts(add_counts(rules, "antecedent", supports), "consequent", supports)


def add_counts(rules: DataFrame, prefix: str, supports: Supports) -> DataFrame:
    """Add `<prefix>_count` and `<prefix>_count_<band>` for the side whose key is `<prefix>_key`."""
    subsets = supports.frame.where(F.col("size") < supports.max_size)
    counts = supports.add_join_hint(select_counts(subsets, prefix, supports.bands))
    # Every key matches, but Spark would push an inner join's predicates down, duplicating the key expression.
    return rules.join(counts, f"{prefix}_key", "left")


def sum_over_bands(term_template: str, bands: range) -> Column:
    """Return the sum of the SQL `term_template` for each `{band}` in `bands`, or null if it is empty."""
    return F.expr(" + ".join(term_template.format(band=band) for band in bands) or "CAST(NULL AS DOUBLE)")


def select_counts(itemsets: DataFrame, prefix: str, bands: range) -> DataFrame:
    """Return `key`, `count` and `count_<band>` of `itemsets`, with `prefix` before each name."""
    names = ["key", "count", *(f"count_{band}" for band in bands)]
    return itemsets.selectExpr(*(f"{name} AS {prefix}_{name}" for name in names))
