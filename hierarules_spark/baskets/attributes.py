"""The optional columns that are encoded with the items: strata, values, days and partitions."""

import math
from dataclasses import dataclass, field
from typing import Self

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from hierarules_spark.baskets.counts import Counts
from hierarules_spark.baskets.filters import parse_day_column
from hierarules_spark.baskets.input_columns import InputColumns, normalize_key
from hierarules_spark.baskets.numbers import parse_number_column
from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.common.formatting import format_count, format_truncated_list
from hierarules_spark.config.settings import Settings
from hierarules_spark.spark.columns import find_column, get_column, get_string_column
from hierarules_spark.spark.errors import build_error_column

_DATE_TYPES = (T.DateType, T.TimestampType, T.TimestampNTZType)
_PARTITION_METADATA_KEY = "hierarules.partition"


@dataclass
class Attributes:
    """Expressions over the input, by the names that `encode_attributes` expects.

    `customer` and `adjustment_0`, `adjustment_1`, … are hashes that must be constant within a basket.
    `day_0`, `day_1`, … and `partition` should be. `value` is a double. Each is null for blank input.
    """

    columns: dict[str, Column] = field(default_factory=dict)
    descriptions: dict[str, str] = field(default_factory=dict)  # for messages; all columns but `value`

    @classmethod
    def resolve(cls, source: DataFrame, settings: Settings) -> Self:
        """Look up the columns of `source` that `settings` uses. Raises HierarulesError if one is unusable."""
        inputs = InputColumns.resolve(
            source, basket=settings.basket, item=settings.item, segment=settings.segment
        )
        attributes = cls()
        attributes._add_strata(source, settings)
        attributes._add_value(source, inputs, settings)
        if not settings.review:  # only affinities use them, but a misspelled name is still an error
            attributes = cls()
        attributes._add_days(source, settings)
        attributes._add_partition(source, inputs)
        return attributes

    def describe_spanning_keys(self, counts: Counts) -> list[str]:
        """Return a note for each attribute, and for the segment, that varies within some basket key."""
        notes = [
            f"{format_count(count, 'basket')} with rows in several {description}: if `basket` values are "
            "reused, separate purchases were merged. Add the columns that distinguish them to `basket`."
            for index, description in enumerate(self.descriptions.values())
            if (count := counts.spanning_basket_counts.get(index))
        ]
        if counts.split_key_count:
            notes.append(
                f"{format_count(counts.split_key_count, 'basket key')} with rows in several segments: "
                "each part is a separate basket. If they are one purchase, choose a `segment` that is "
                "constant in it."
            )
        return notes

    def _add_attribute(self, name: str, column: Column, description: str) -> None:
        self.columns[name], self.descriptions[name] = column, description

    def _add_strata(self, source: DataFrame, settings: Settings) -> None:
        names = {"customer": ("customer", settings.customer)} if settings.customer else {}
        names |= {
            f"adjustment_{index}": ("adjust_for", name) for index, name in enumerate(settings.adjust_for)
        }
        for attribute, (setting, name) in names.items():
            get_string_column(source, name, setting=setting)  # rejects nested types
            key = normalize_key(find_column(source, name, setting=setting), settings.ignore_case)
            self._add_attribute(
                attribute, F.when(key.isNotNull(), F.xxhash64(key)), f"the `{setting}` column {name!r}"
            )

    def _add_value(self, source: DataFrame, inputs: InputColumns, settings: Settings) -> None:
        if not settings.value:
            return
        number = parse_number_column(source, settings.value, setting="value", decimal=settings.decimal)
        if inputs.has_item_array:
            raise HierarulesError(
                f"`value` {settings.value!r} requires a row per item, but the column {inputs.item.name!r} "
                "lists several items per row. Remove `value`, or give each item its own row and value."
            )
        if find_column(source, settings.value, setting="value").dataType == T.FloatType():
            number = number.cast("string")  # a direct cast would turn 2.99 into 2.990000009
        number = number.cast("double")
        error = build_error_column(f"`value` {settings.value!r} contains ", number, ". Correct that row.")
        self.columns["value"] = F.when(F.abs(number) == math.inf, error).otherwise(number)

    def _add_days(self, source: DataFrame, settings: Settings) -> None:
        date_typed = [column.name for column in source.schema if isinstance(column.dataType, _DATE_TYPES)]
        names = [name for name in date_typed if source.columns.count(name) == 1]
        for index, name in enumerate([settings.date_column] if settings.date_column else names):
            day = F.unix_date(parse_day_column(source, name, settings.date_format))
            self._add_attribute(f"day_{index}", day, f"days of {name!r}")

    def _add_partition(self, source: DataFrame, inputs: InputColumns) -> None:
        fields = [
            column
            for column in source.schema
            if column.metadata.get(_PARTITION_METADATA_KEY) and column not in (*inputs.keys, inputs.segment)
        ]
        if fields and inputs.keys:
            names = format_truncated_list([column.name for column in fields])
            self._add_attribute("partition", F.xxhash64(*map(get_column, fields)), f"partitions of {names}")
