"""Checked casts of text operands. A blank is null, and an invalid value is an error.

Spark's implicit casts convert the string '0.55' in `price > 0` to the integer 0, or fail on it in ANSI mode,
and convert '2,55' to null.
"""

import re

from hierarules_spark.baskets.numbers import build_number_sql
from hierarules_spark.baskets.sql_text import build_error_sql
from hierarules_spark.baskets.where.operands import Operand, OperandResolver
from hierarules_spark.common.errors import HierarulesError

DATE_HINT = "Use `date_column` and `date_format`, or compare to_date(COLUMN, 'dd-MM-yyyy') with '2024-01-31'."

_NUMBER_LITERAL = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_AMBIGUOUS_LITERAL = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_DATE_LITERAL = re.compile(r"\d{4}(-\d\d?(-\d\d?([T ].*)?)?)?|now|today|yesterday|tomorrow", re.IGNORECASE)
_BOOLEAN_LITERAL = re.compile("t|true|y|yes|1|f|false|n|no|0", re.IGNORECASE)


def cast_to_numbers(resolver: OperandResolver, operands: list[Operand], *, is_strict: bool = True) -> None:
    """Replace each of `operands` by its number. Unless `is_strict`, other text is null."""
    for operand in operands:
        if operand.literal is not None:
            operand.replace(_convert_number_literal(operand.literal.strip()))
            continue
        hint = " try_cast(COLUMN AS double) treats such values as null."
        decimal = resolver.get_decimal_mark(operand)
        operand.replace(
            build_number_sql(
                operand.sql, decimal, setting="where", label=operand.label, hint=hint, is_strict=is_strict
            )
        )


def cast_to_timestamps(operands: list[Operand]) -> None:
    for operand in operands:
        if operand.literal is None:
            _add_checked_cast(operand, "TIMESTAMP", f"a date. {DATE_HINT}")
        elif not _DATE_LITERAL.fullmatch(operand.literal.strip()):
            raise _build_literal_error(
                "date", "Write dates as '2024-01-31', and test for a blank with IS NULL."
            )


def cast_to_booleans(operands: list[Operand]) -> None:
    for operand in operands:
        if operand.literal is not None and not _BOOLEAN_LITERAL.fullmatch(operand.literal.strip()):
            raise _build_literal_error("boolean", "Write true or false.")
        _add_checked_cast(operand, "BOOLEAN", "true or false. Compare it with a quoted string.")


def build_value_error_sql(operand: Operand, description: str) -> str:
    return build_error_sql("`where` cannot read ", operand.sql, f" in {operand.label} as {description}")


def _add_checked_cast(operand: Operand, sql_type: str, description: str) -> None:
    error = f"CASE WHEN trim({operand.sql}) <> '' THEN {build_value_error_sql(operand, description)} END"
    operand.replace(f"coalesce(try_cast({operand.sql} AS {sql_type}), {error})")


def _convert_number_literal(literal: str) -> str:
    if not literal:
        return "NULL"
    if not _NUMBER_LITERAL.fullmatch(literal) or _AMBIGUOUS_LITERAL.fullmatch(literal):
        raise _build_literal_error("number", "Write it without quotes and separators, as in 1250.5.")
    return f"({literal.replace(',', '.')})"


def _build_literal_error(type_name: str, remedy: str) -> HierarulesError:
    return HierarulesError(f"`where` uses a string literal as a {type_name}, but cannot read it. {remedy}")
