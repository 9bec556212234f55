"""Ordering comparisons of text. Strings sort '10' before '9', and '05/03/2024' before '20/12/2023'."""

import re

from sqlglot import exp

from hierarules_spark.baskets.sql_text import quote_string
from hierarules_spark.baskets.where.casts import build_value_error_sql, cast_to_numbers, cast_to_timestamps
from hierarules_spark.baskets.where.operands import Operand, OperandResolver
from hierarules_spark.common.errors import HierarulesError

_NUMBER_PATTERN = "^[-+]?[.,]?[0-9]+([., ][0-9]{3})*([.,][0-9]+)?([eE][-+]?[0-9]+)?$"
_ISO_DATE_PATTERN = "^[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}"
_CALENDAR_NAMES = (
    "jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|nov(ember)?"
    "|dec(ember)?|(mon|fri|sun)(day)?|tue(sday)?|wed(nesday)?|thu(rsday)?|sat(urday)?"
)
# Amounts, dates and times: $5, 10 kg, 15/01/2024, 05JAN2024, Jan 5, 9:05.
_QUANTITY_PATTERN = f"(?i)^([-+(.,#$€£¥ ]*[0-9]|({_CALENDAR_NAMES})([^a-z]*[0-9]|$))"
# Those that sort correctly, with the most significant field first and fixed widths: 2024-01, 2024-W05, 09:05.
_TIME_PATTERN = "[0-9]{2}:[0-9]{2}(:[0-9]{2}([.][0-9]+)?)?"
_SORTABLE_PATTERN = (
    f"^([0-9]{{4}}([-/.]?Q[1-4]|([-/.]|-?[WM])[0-9]{{2}}([-/.][0-9]{{2}}([T ]{_TIME_PATTERN}Z?)?)?)"
    f"|{_TIME_PATTERN})$"
)
_HINT = (
    "Convert it first: to_date(COLUMN, 'dd/MM/yyyy') >= '2024-01-15' for a date (or use `date_column`), "
    "replace(COLUMN, '$', '') > 5 for an amount, or binary(COLUMN) > binary('5A') for alphabetical order."
)


def rewrite_text_ordering(resolver: OperandResolver, node: exp.Expr, operands: list[Operand]) -> None:
    """Make `node` order its text `operands` as numbers or dates if they are, or raise if it cannot."""
    literals = [operand.literal.strip() for operand in operands if operand.literal is not None]
    variables = [operand for operand in operands if operand.literal is None]
    if not literals:
        _rewrite_by_row(resolver, node, operands)
    elif any(re.match(_ISO_DATE_PATTERN, literal) for literal in literals):
        cast_to_timestamps(operands)
    elif any(re.match(_NUMBER_PATTERN, literal) for literal in literals):
        cast_to_numbers(resolver, operands)
    elif all(re.match(_SORTABLE_PATTERN, literal) for literal in literals):
        for operand in variables:
            _reject_values(operand, f"NOT {_build_match_sql(operand, _SORTABLE_PATTERN)}")
    elif any(re.match(_QUANTITY_PATTERN, literal) for literal in literals):
        labels = ", ".join(operand.label for operand in variables) or "text"
        raise HierarulesError(f"`where` would order {labels} alphabetically, not by value or date. {_HINT}")
    else:
        for operand in variables:
            operand.replace(f"coalesce({operand.sql}, '')")


def _rewrite_by_row(resolver: OperandResolver, node: exp.Expr, operands: list[Operand]) -> None:
    """Compare `operands` as numbers in the rows where one is a number, and otherwise as checked strings."""
    has_number = " OR ".join(_build_match_sql(operand, _NUMBER_PATTERN) for operand in operands)
    numeric_node = node.copy()
    numeric_operands = [
        Operand(copy, operand.data_type)
        for copy, operand in zip(numeric_node.iter_expressions(), operands, strict=True)
    ]
    for operand in operands:
        is_quantity, is_sortable = (
            _build_match_sql(operand, pattern) for pattern in (_QUANTITY_PATTERN, _SORTABLE_PATTERN)
        )
        _reject_values(operand, f"{is_quantity} AND NOT {is_sortable}")
    if isinstance(node, exp.Predicate):  # `greatest` and `least` cannot have a type per row
        cast_to_numbers(resolver, numeric_operands)
        Operand(node, None).replace(f"IF({has_number}, {numeric_node.sql('spark')}, {node.sql('spark')})")


def _reject_values(operand: Operand, condition: str) -> None:
    error = build_value_error_sql(operand, f"text whose lexicographic order is its value order. {_HINT}")
    operand.replace(f"IF({condition}, {error}, {operand.sql})")


def _build_match_sql(operand: Operand, pattern: str) -> str:
    return f"regexp_like({operand.sql}, {quote_string(pattern)})"
