"""The options that select rules and transactions, shared by mining, `query` and `recommend`."""

import math
from datetime import date, datetime
from fractions import Fraction
from typing import Any

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.config.options import Option, Options
from hierarules_spark.config.parsers import (
    Names,
    Number,
    allow_none,
    parse_boolean,
    parse_comma_separated,
    parse_count,
    parse_decimal_mark,
    parse_fraction,
    parse_limit,
    parse_names,
    parse_non_negative,
    parse_number,
    parse_string,
    parse_support,
    parse_timestamp,
)

NamesOption = Option[Names, tuple[str, ...]]
StringOption = Option[str, str | None]
BooleanOption = Option[bool, bool]
CountOption = Option[int, int]
LimitOption = Option[int | str, int | None]
NumberOption = Option[Number, Fraction]
ThresholdOption = Option[Number, Fraction | None]
TimestampOption = Option[date | str, datetime | None]


class NodeConstraints(Options):
    """Which nodes may appear on which side."""

    antecedent: NamesOption = Option((), parse_names, "every antecedent item is such a node or a descendant")
    consequent: NamesOption = Option((), parse_names, "every consequent item is such a node or a descendant")
    involving: NamesOption = Option((), parse_names, "some item is such a node or a descendant")
    exclude: NamesOption = Option((), parse_names, "no item is such a node or a descendant")
    exact: BooleanOption = Option(False, parse_boolean, "a category in a constraint matches only itself")
    only_levels: NamesOption = Option((), parse_comma_separated, "levels allowed on both sides")
    antecedent_levels: NamesOption = Option((), parse_comma_separated, "levels allowed in the antecedent")
    consequent_levels: NamesOption = Option((), parse_comma_separated, "levels allowed in the consequent")


class RuleFilter(NodeConstraints):
    """Node constraints, thresholds and size limits."""

    min_support: ThresholdOption = Option(None, parse_support, "fraction of baskets that contain the rule")
    min_count: LimitOption = Option(None, parse_count, "number of baskets that contain the rule")
    min_confidence: NumberOption = Option(0, parse_fraction, "minimum confidence; 0 disables it")
    min_lift: NumberOption = Option(0, parse_non_negative, "minimum lift; 0 disables it")
    min_support_lift: ThresholdOption = Option(None, allow_none(parse_number), "minimum support lift")
    max_items: LimitOption = Option(None, parse_limit, "maximum number of items in a rule, or 'none'")
    min_antecedent: CountOption = Option(1, parse_count, "minimum number of antecedent items")
    max_antecedent: LimitOption = Option(None, parse_limit, "maximum number of antecedent items")
    min_consequent: CountOption = Option(1, parse_count, "minimum number of consequent items")
    max_consequent: LimitOption = Option(None, parse_limit, "maximum number of consequent items")

    def __post_init__(self) -> None:
        super().__post_init__()
        self._validate_range("min_antecedent", "max_antecedent")
        self._validate_range("min_consequent", "max_consequent")
        min_size = self.min_antecedent + self.min_consequent
        if min_size > 2 and self.max_items is not None and min_size > self.max_items:
            raise HierarulesError(
                f"`min_antecedent` and `min_consequent` require {min_size} items, which exceeds "
                f"`max_items={self.max_items}`. Raise `max_items`."
            )

    def get_min_count(self, basket_count: int) -> int:
        """Return the absolute support threshold: max(`min_count`, ceil(`min_support` * `basket_count`))."""
        return max(self.min_count or 1, math.ceil((self.min_support or 0) * basket_count))

    def evaluate_size_limits(self, antecedent_size: Any, consequent_size: Any) -> dict[str, Any]:
        """Return, for each size limit that is set, whether a rule with these side sizes satisfies it.

        The sizes may be integers, arrays or column expressions.
        """
        sides = {"antecedent": antecedent_size, "consequent": consequent_size}
        conditions = (
            {"max_items": antecedent_size + consequent_size <= self.max_items} if self.max_items else {}
        )
        for side, size in sides.items():
            if (minimum := getattr(self, f"min_{side}")) > 1:
                conditions[f"min_{side}"] = size >= minimum
            if maximum := getattr(self, f"max_{side}"):
                conditions[f"max_{side}"] = size <= maximum
        return conditions

    def get_consequent_sizes(self, itemset_size: int) -> list[int]:
        """Return the consequent sizes that the limits allow in an itemset of `itemset_size`."""
        sizes = range(1, itemset_size)
        return [size for size in sizes if all(self.evaluate_size_limits(itemset_size - size, size).values())]

    def get_max_itemset_size(self) -> int | None:
        """Return the largest itemset size that the limits allow, or None if it is unbounded."""
        side_sum = self.max_antecedent and self.max_consequent and self.max_antecedent + self.max_consequent
        return min(filter(None, [self.max_items, side_sum]), default=None)


class TransactionFilter(Options):
    """Which transaction rows to use."""

    where: StringOption = Option(None, parse_string, "a SQL condition that rows must satisfy")
    decimal: StringOption = Option(None, parse_decimal_mark, "the decimal mark of numbers in text: . or ,")
    date_column: StringOption = Option(None, parse_string, "the column that since and until apply to")
    date_format: StringOption = Option(None, parse_string, "the pattern of non-ISO dates, such as d/M/yyyy")
    since: TimestampOption = Option(None, parse_timestamp, "the first date or time to include")
    until: TimestampOption = Option(None, parse_timestamp, "the first date or time to exclude")

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.since or self.until) and not self.date_column:
            raise HierarulesError("`since` and `until` require `date_column`, the column of dates.")
        if self.since and self.until and self.since >= self.until:
            raise HierarulesError(
                f"`since` ({self.since}) must be before `until` ({self.until}), which is exclusive."
            )
