"""Parsers for option values, which may come from Python, TOML or the command line.

Each accepts its own output, and raises ValueError with the requirement that the value violates.
"""

import numbers
from collections.abc import Callable, Collection
from datetime import date, datetime
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypeVar

T = TypeVar("T")

Number = float | Decimal | Fraction | str
Names = str | int | Collection[str | int]

# Exact comparisons multiply two counts by a threshold's numerator, within Spark's 38 digits.
_MAX_DIGITS = 17


def parse_number(value: Any) -> Fraction:
    """Parse a decimal, a ratio or a percentage exactly: `25%` is 1/4."""
    string = str(value).strip()
    try:
        number = Fraction(string[:-1].strip()) / 100 if string.endswith("%") else Fraction(string)
    except (ValueError, ZeroDivisionError):
        raise ValueError("expected a number with a decimal point, such as 0.25") from None
    if abs(number.numerator) >= 10**_MAX_DIGITS or number.denominator > 10**36:
        raise ValueError(f"expected a number of at most {_MAX_DIGITS} digits")
    return number


def parse_non_negative(value: Any) -> Fraction:
    if (number := parse_number(value)) < 0:
        raise ValueError("expected a number >= 0")
    return number


def parse_fraction(value: Any) -> Fraction:
    number = parse_number(value)
    if not 0 <= number <= 1:
        hint = f" (for {value}%, use {float(number / 100):g} or '{value}%')" if 1 < number <= 100 else ""
        raise ValueError(f"expected a fraction from 0 to 1{hint}")
    return number


def parse_support(value: Any) -> Fraction:
    if not isinstance(value, Fraction) and str(value).strip() == "1":
        raise ValueError("it is ambiguous; use '1%', or 1.0 for every basket, or `min_count`")
    try:
        return parse_fraction(value)
    except ValueError as error:
        raise ValueError(f"{error}; for a number of baskets, use `min_count`") from None


def parse_count(value: Any) -> int:
    try:
        number = Fraction(str(value).strip())
    except (ValueError, ZeroDivisionError):
        number = Fraction(0)
    if number.denominator != 1 or not 1 <= number < 2**62:
        raise ValueError("expected an integer >= 1")
    return int(number)


def allow_none(parse: Callable[[Any], T]) -> Callable[[Any], T | None]:
    """Extend `parse` to None, which TOML and flags spell `none`."""
    return lambda value: None if str(value).strip().lower() == "none" else parse(value)


parse_limit = allow_none(parse_count)


def parse_boolean(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError("expected true or false")
    return value


def parse_string(value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError("expected a non-empty string")
    return value


def parse_string_list(value: Any) -> tuple[str, ...]:
    return tuple(map(parse_string, value if isinstance(value, list | tuple) else [value]))


def parse_decimal_mark(value: Any) -> str:
    if value not in (".", ","):
        raise ValueError("expected '.' or ','")
    return value


def parse_names(value: Any) -> tuple[str, ...]:
    """Parse one name or a collection of names. Item codes may be numbers."""
    names = []
    for name in value if isinstance(value, list | tuple | set | frozenset) else [value]:
        if isinstance(name, bool) or not isinstance(name, str | numbers.Real | Decimal):
            raise ValueError("expected a name or a list of names")
        names.append(name.strip() if isinstance(name, str) else str(name).removesuffix(".0"))
    return tuple(names)


def parse_comma_separated(value: Any) -> tuple[str, ...]:
    """Parse names of columns or levels: a list, or one string with commas."""
    return tuple(name for name in parse_names(value.split(",") if isinstance(value, str) else value) if name)


def build_choice_parser(choices: Collection[str]) -> Callable[[Any], str]:
    def parse_choice(value: Any) -> str:
        if not isinstance(value, str) or value not in choices:
            raise ValueError(f"expected one of {', '.join(choices)}")
        return value

    return parse_choice


def build_choice_list_parser(choices: Collection[str]) -> Callable[[Any], tuple[str, ...]]:
    return lambda value: tuple(map(build_choice_parser(choices), parse_comma_separated(value)))


def parse_timestamp(value: Any) -> datetime:
    try:
        parsed = datetime.fromisoformat(value.isoformat() if isinstance(value, date) else str(value).strip())
    except ValueError:
        raise ValueError("expected an ISO date such as 2027-01-31 or 2027-01-31T18:00") from None
    if parsed.tzinfo is not None:
        raise ValueError("omit the time zone; timestamps are in the Spark session's time zone")
    return parsed
