"""Literals in Spark's SQL dialect that are also safe after translation for DuckDB."""

import math
import numbers
import re
from collections.abc import Iterable

# Excludes quotes, backslashes and `${variable}`, which Spark interprets depending on its configuration.
_PLAIN_STRING_PATTERN = re.compile(r"[\w .,:()/&+#%-]*", re.ASCII)


def format_literal(value: object) -> str:
    """Return the SQL for a string, number, boolean, None or non-empty list. A float is an exact DOUBLE."""
    if isinstance(value, str):
        if _PLAIN_STRING_PATTERN.fullmatch(value):
            return f"'{value}'"
        return f"decode(X'{value.encode().hex()}', 'UTF-8')"
    if value is None or isinstance(value, bool):
        return "NULL" if value is None else str(value).upper()
    if isinstance(value, numbers.Integral):
        return str(value)
    if isinstance(value, float):
        return f"{value:.17e}" if math.isfinite(value) else f"CAST('{value}' AS DOUBLE)"
    if isinstance(value, list | tuple):
        return f"array({', '.join(map(format_literal, value))})"
    raise TypeError(f"`value` has no SQL literal: {value!r}.")


def format_in(expression: str, values: Iterable[object]) -> str:
    """Return the condition that the SQL `expression` equals one of `values`, which may be empty."""
    literals = ", ".join(map(format_literal, values))
    return f"{expression} IN ({literals})" if literals else "FALSE"


def format_conjunction(conditions: Iterable[str]) -> str:
    # Spark parses `FROM rules WHERE (name)` as a table alias with a column list.
    return " AND ".join(["TRUE", *(f"({condition})" for condition in conditions)])


def format_direction(is_ascending: bool) -> str:
    """Return the direction of a sort key whose nulls come last."""
    return "ASC NULLS LAST" if is_ascending else "DESC NULLS LAST"


def format_limit(limit: int | None) -> str:
    """Return a LIMIT clause with a leading space. Spark accepts only a 32-bit limit."""
    return f" LIMIT {limit}" if limit is not None and limit < 2**31 else ""
