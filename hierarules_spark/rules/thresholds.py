"""Inclusive, exact thresholds, as SQL over the columns that mining and the stored tables share.

The SQL is in the subset of Spark's dialect that translates to DuckDB's.
"""

from fractions import Fraction

from hierarules_spark.config.filters import RuleFilter

THRESHOLD_NAMES = ("min_confidence", "min_lift", "min_support_lift")  # in the order of application


def format_threshold_conditions(rule_filter: RuleFilter) -> dict[str, str]:
    """Return the condition of each enabled threshold, over the counts, `baskets` and `support_lift`."""
    conditions = {}
    if rule_filter.min_confidence:
        conditions["min_confidence"] = format_ratio_condition(
            ["count"], ["antecedent_count"], rule_filter.min_confidence
        )
    if rule_filter.min_lift:
        conditions["min_lift"] = format_ratio_condition(
            ["count", "baskets"], ["antecedent_count", "consequent_count"], rule_filter.min_lift
        )
    if rule_filter.min_support_lift is not None:
        # A support lift that equals a decimal is stored as the nearest double; see `add_support_lift`.
        minimum = float(rule_filter.min_support_lift)
        conditions["min_support_lift"] = f"coalesce(support_lift >= {minimum:.17e}, TRUE)"
    return {name: conditions[name] for name in THRESHOLD_NAMES if name in conditions}


def format_threshold_filter(rule_filter: RuleFilter) -> str:
    """Return the conjunction of all enabled thresholds."""
    return " AND ".join(format_threshold_conditions(rule_filter).values()) or "TRUE"


def format_ratio_condition(numerators: list[str], denominators: list[str], minimum: Fraction) -> str:
    """Return whether the product of the columns `numerators` over that of `denominators` is >= `minimum`.

    Doubles decide all but near ties. Those are compared as decimals, because the products exceed 64 bits.
    """

    def format_product(factors: list[str], sql_type: str) -> str:
        return " * ".join(f"CAST({factor} AS {sql_type})" for factor in factors)

    numerator, denominator = format_product(numerators, "DOUBLE"), format_product(denominators, "DOUBLE")
    margin = f"{numerator} / ({denominator} * {float(minimum):.17e}) - 1"
    left = format_product([*numerators, str(minimum.denominator)], "DECIMAL(38, 0)")
    right = format_product([*denominators, str(minimum.numerator)], "DECIMAL(38, 0)")
    return f"IF(abs({margin}) > 1e-12, {margin} > 0, {left} >= {right})"
