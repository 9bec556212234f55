"""The registry of measures.

An entry of `RULE_MEASURES` defines a column of the `rules` table, its number format, and the sort key and
`min_`/`max_` filters of the same name. Formulas read these columns:

- `count`, `antecedent_count`, `consequent_count` and `baskets`;
- with `requires_taxonomy`, those that `lookups.add_support_lift` adds;
- with `requires_review`, `size_expected_count` and `p_value`.

Stored values must be reproducible bit for bit, so do not reorder the operations of a formula.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from hierarules_spark.common.formatting import format_number, format_percent


@dataclass(frozen=True)
class Measure:
    """The formula and properties of one numeric column."""

    sql: str  # in the subset of Spark's dialect that translates to DuckDB's
    format_value: Callable[[float], str] = format_number
    is_itemset_measure: bool = False  # also a column of the `itemsets` table
    requires_taxonomy: bool = False  # null if no item has a parent
    requires_review: bool = False  # null if `review` is false
    is_lower_better: bool = False


# Doubles, because products of counts can overflow 64-bit integers.
_COUNT, _ANTECEDENT, _CONSEQUENT, _BASKETS = (
    f"CAST({name} AS DOUBLE)" for name in ("count", "antecedent_count", "consequent_count", "baskets")
)
# Null if every basket contains the consequent, and otherwise infinite at confidence 1.
_CONVICTION = f"""CASE
    WHEN consequent_count < baskets AND count < antecedent_count
        THEN ({_BASKETS} - {_CONSEQUENT}) * {_ANTECEDENT} / ({_BASKETS} * ({_ANTECEDENT} - {_COUNT}))
    WHEN consequent_count < baskets THEN CAST('Infinity' AS DOUBLE)
END"""


def _format_significant_digits(value: float) -> str:
    return f"{value:.2g}"


# In the column order of the stored tables.
RULE_MEASURES: Mapping[str, Measure] = {
    "count": Measure("count", is_itemset_measure=True),
    "antecedent_count": Measure("antecedent_count"),
    "consequent_count": Measure("consequent_count"),
    "support": Measure("count / baskets", format_percent, is_itemset_measure=True),
    "confidence": Measure("count / antecedent_count", format_percent),
    "expected_confidence": Measure("consequent_count / baskets", format_percent),
    "lift": Measure(f"{_COUNT} * {_BASKETS} / ({_ANTECEDENT} * {_CONSEQUENT})"),
    "leverage": Measure(
        f"({_COUNT} * {_BASKETS} - {_ANTECEDENT} * {_CONSEQUENT}) / ({_BASKETS} * {_BASKETS})",
        _format_significant_digits,
    ),
    "conviction": Measure(_CONVICTION),
    "expected_support": Measure(
        "expected_count / baskets",
        format_percent,
        is_itemset_measure=True,
        requires_taxonomy=True,
    ),
    "support_lift": Measure("support_lift", is_itemset_measure=True, requires_taxonomy=True),
    "adjusted_support_lift": Measure(
        "count / taxonomy_expected_count - 1",
        is_itemset_measure=True,
        requires_taxonomy=True,
        requires_review=True,
    ),
    "adjusted_lift": Measure("count / size_expected_count", requires_review=True),
    "p_value": Measure("p_value", _format_significant_digits, requires_review=True, is_lower_better=True),
}
ITEMSET_MEASURES = {name: measure for name, measure in RULE_MEASURES.items() if measure.is_itemset_measure}
REVIEW_MEASURES = {name: measure for name, measure in RULE_MEASURES.items() if measure.requires_review}
# The measures that depend only on the four counts.
COUNT_BASED_MEASURES = {
    name: measure
    for name, measure in RULE_MEASURES.items()
    if not (measure.requires_taxonomy or measure.requires_review)
}
