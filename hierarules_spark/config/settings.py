"""The settings of a mining job."""

import json
from collections.abc import Mapping
from datetime import datetime
from fractions import Fraction
from typing import Any, Self

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.config.filters import (
    BooleanOption,
    CountOption,
    LimitOption,
    NamesOption,
    NumberOption,
    RuleFilter,
    StringOption,
    TransactionFilter,
)
from hierarules_spark.config.options import Option
from hierarules_spark.config.parsers import (
    parse_boolean,
    parse_comma_separated,
    parse_count,
    parse_limit,
    parse_names,
    parse_non_negative,
    parse_string,
)
from hierarules_spark.config.sql_literals import redact_string_literals

_DEFAULT_MIN_SUPPORT = Fraction(1, 100)
_DEFAULT_MIN_COUNT = 5
_INHERITED = RuleFilter.get_options()


class Settings(RuleFilter, TransactionFilter):
    """The settings of `mine` and `estimate`, which are stored with the run."""

    min_confidence: NumberOption = _INHERITED["min_confidence"].with_default(0.5)
    min_lift: NumberOption = _INHERITED["min_lift"].with_default(1)
    max_items: LimitOption = _INHERITED["max_items"].with_default(3, is_nullable=True)
    basket: NamesOption = Option((), parse_comma_separated, "the column or columns that identify a basket")
    item: Option[str, str] = Option("", parse_string, "the item column")
    item_name: StringOption = Option(None, parse_string, "a column of readable names for item codes")
    ignore_case: BooleanOption = Option(False, parse_boolean, "merge names that differ only in letter case")
    segment: StringOption = Option(None, parse_string, "a column whose values are mined separately")
    drop: NamesOption = Option((), parse_names, "remove the rows of this node and its descendants")
    min_basket_size: CountOption = Option(1, parse_count, "exclude baskets with fewer distinct items")
    max_basket_size: LimitOption = Option(None, parse_limit, "exclude baskets with more distinct items")
    review: BooleanOption = Option(True, parse_boolean, "adjust for basket size and give each rule a verdict")
    tolerance: NumberOption = Option(0.25, parse_non_negative, "the relative excess that review ignores")
    top_k: LimitOption = Option(None, parse_count, "the K most frequent rules, instead of a support")
    customer: StringOption = Option(None, parse_string, "the column that identifies the buyer")
    adjust_for: NamesOption = Option((), parse_comma_separated, "further columns that affinities control for")
    value: StringOption = Option(None, parse_string, "a numeric column of revenue or margin")
    affinity_min_count: CountOption = Option(20, parse_count, "baskets that a node needs to have affinities")
    min_customers: CountOption = Option(5, parse_count, "distinct customers that a complement needs")
    parallelism: LimitOption = Option(None, parse_count, "number of tasks (default: from data and cluster)")
    max_results: CountOption = Option(100_000_000, parse_count, "maximum itemsets or candidate rules")
    scratch_schema: StringOption = Option(None, parse_string, "store intermediate data in this schema")

    def __post_init__(self) -> None:
        super().__post_init__()
        self._validate_range("min_basket_size", "max_basket_size")
        if not self.item:
            raise HierarulesError("`item` is missing. Name the column that contains the items.")
        if self.top_k and self.min_support is not None:
            raise HierarulesError("`top_k` replaces `min_support`. Give only one of them.")
        if self.top_k or self.min_count is not None:
            return
        if self.min_support is None:
            vars(self).update(min_support=_DEFAULT_MIN_SUPPORT, min_count=_DEFAULT_MIN_COUNT)
        elif self.segment:
            vars(self).update(min_count=_DEFAULT_MIN_COUNT)
        elif not self.min_support:
            raise HierarulesError("`min_support` cannot be 0: use a fraction above 0, or `min_count`.")

    @classmethod
    def parse(cls, raw_values: Mapping[str, Any]) -> Self:
        settings = super().parse(raw_values)
        # Only input is checked: a stored run has both, with the count that `top_k` reached.
        if settings.top_k and settings.min_count:
            raise HierarulesError("`top_k` replaces `min_count`. Give only one of them.")
        return settings

    def to_json(self) -> str:
        """Serialize the settings, with every threshold exact and the string literals of `where` masked."""
        values = _redact_where({name: getattr(self, name) for name in Settings.get_options()})
        return json.dumps(values, default=_serialize_value, ensure_ascii=False)

    @classmethod
    def from_json(cls, document: str) -> Self:
        """Read the output of `to_json`, ignoring settings that only another release defines."""
        values, options = _redact_where(json.loads(document)), cls.get_options()
        return cls(**{name: value for name, value in values.items() if name in options})


def _redact_where(values: dict[str, Any]) -> dict[str, Any]:
    return values | {"where": redact_string_literals(values["where"])} if values.get("where") else values


def _serialize_value(value: Fraction | datetime) -> float | str:
    if isinstance(value, datetime):
        return value.isoformat()
    return float(value) if Fraction(repr(float(value))) == value else str(value)
