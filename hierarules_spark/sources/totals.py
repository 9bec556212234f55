"""The rows of totals that reports and pivot tables have among their data."""

from collections.abc import Sequence

from pyspark.sql import Column
from pyspark.sql import functions as F

# Valid in Java and in Python. `All` is the margin of a pandas pivot; dashes underline a SQL client's header.
TOTAL_PATTERN = (
    r"(?i)^\s*(?:(?:\S*\d\S* |grand |sub-?)?totals?(?: general| général| result)?|totale|totaal"
    r"|(?-i:All|Sum)|summe|gesamt(?:ergebnis|summe)?|合计|总计|合計|総計|-{3,})\s*:?\s*$"
)


def mask_total_rows(items: Column, keys: Sequence[Column]) -> Column:
    """Return `items`, or null in a row whose only non-blank value in `keys` is the label of a total.

    Mining skips a row without an item, and counts it as skipped.
    """
    if not keys:
        return items
    label = keys[0] if len(keys) == 1 else F.concat_ws("", *keys)
    # Most keys end in a digit, so they skip the regular expression.
    is_total = ~F.substring(label, -1, 1).between("0", "9") & label.rlike(TOTAL_PATTERN)
    return F.when(is_total, None).otherwise(items)
