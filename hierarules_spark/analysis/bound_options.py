"""Generating the options `min_MEASURE` and `max_MEASURE` from a registry of measures."""

from collections.abc import Collection, Iterable
from fractions import Fraction
from typing import ClassVar, NamedTuple

from hierarules_spark.common.sql import format_literal
from hierarules_spark.config.filters import ThresholdOption
from hierarules_spark.config.options import Option, Options
from hierarules_spark.config.parsers import parse_number

_COMPARISONS = {"min": ">=", "max": "<="}


class Bound(NamedTuple):
    prefix: str  # "min" or "max"
    measure_name: str
    value: Fraction

    def build_condition(self) -> str:
        """Return the inclusive SQL comparison of the measure's column with `value`. A null fails it."""
        return f"{self.measure_name} {_COMPARISONS[self.prefix]} {format_literal(float(self.value))}"


class BoundOptions(Options):
    """The base of the classes that `create_bounds_class` returns."""

    bound_names: ClassVar[tuple[str, ...]] = ()

    def get_bounds(self) -> list[Bound]:
        """Return the bounds that are set."""
        bounds = []
        for name in self.bound_names:
            if (value := getattr(self, name)) is not None:
                prefix, measure_name = name.split("_", 1)
                bounds.append(Bound(prefix, measure_name, value))
        return bounds


def create_bounds_class(
    class_name: str, measure_names: Iterable[str], *, module_name: str, skip: Collection[str] = ()
) -> type[BoundOptions]:
    """Return a class with a `min_` and a `max_` option for each of `measure_names`, except those in `skip`.

    Type checkers cannot see these options: list `module_name` in `scripts/stubs`, and run that script.
    """
    options: dict[str, ThresholdOption] = {
        name: Option(None, parse_number, f"{prefix}imum {measure_name.replace('_', ' ')}")
        for measure_name in measure_names
        for prefix in _COMPARISONS
        if (name := f"{prefix}_{measure_name}") not in skip
    }
    namespace = {
        "__module__": module_name,
        "__annotations__": dict.fromkeys(options, ThresholdOption),
        "bound_names": tuple(options),
    }
    return type(class_name, (BoundOptions,), namespace | options)
