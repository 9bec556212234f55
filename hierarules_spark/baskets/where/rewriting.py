"""Choosing how each operator in `where` reads its text operands."""

from pyspark.sql import types as T
from sqlglot import exp

from hierarules_spark.baskets.where.casts import cast_to_booleans, cast_to_numbers, cast_to_timestamps
from hierarules_spark.baskets.where.operands import DATE_TYPES, Operand, OperandResolver
from hierarules_spark.baskets.where.ordering import rewrite_text_ordering
from hierarules_spark.common.names import list_spellings

_ARITHMETIC_OPERATORS = (
    *(exp.Add, exp.Sub, exp.Mul, exp.Div, exp.IntDiv, exp.Mod, exp.Neg, exp.Pow),
    *(exp.Abs, exp.Round, exp.Floor, exp.Ceil, exp.Sign, exp.Sqrt, exp.Ln, exp.Log, exp.Exp),
)
_EQUALITY_OPERATORS = (exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ, exp.In)
_ORDERING_OPERATORS = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between, exp.Greatest, exp.Least)
# Spark coerces the operands of these to a common type.
_COERCING_OPERATORS = (*_EQUALITY_OPERATORS, *_ORDERING_OPERATORS, exp.Coalesce, exp.Nullif, exp.Case)
_TEXT_TESTS = (
    *(exp.Like, exp.ILike, exp.RegexpLike, exp.StartsWith, exp.EndsWith, exp.Contains),
    *(exp.StrPosition, exp.Length, exp.ArrayContains),
)


def rewrite_node(resolver: OperandResolver, node: exp.Expr) -> None:
    """Replace, in place, the text operands of `node` with typed casts: numbers, dates, booleans or text."""
    is_arithmetic = isinstance(node, _ARITHMETIC_OPERATORS) and not node.find(exp.Interval)
    if not (is_arithmetic or isinstance(node, (exp.Cast, *_COERCING_OPERATORS, *_TEXT_TESTS))):
        return
    operands = [resolver.resolve(child) for child in _list_operands(node)]
    texts = [operand for operand in operands if operand.is_text]
    if not texts:
        return
    if isinstance(node, _TEXT_TESTS):
        _fill_blanks(texts)
    elif isinstance(node, exp.Cast):
        if texts[0].literal is None:
            _rewrite_cast(resolver, node, texts)
    elif _has_type(operands, DATE_TYPES):
        cast_to_timestamps(texts)
    elif _has_type(operands, T.BooleanType):
        cast_to_booleans(texts)
    elif is_arithmetic or _has_type(operands, T.NumericType):
        cast_to_numbers(resolver, texts)
    elif len(texts) == len(operands):
        if isinstance(node, _ORDERING_OPERATORS):
            rewrite_text_ordering(resolver, node, texts)
        elif isinstance(node, _EQUALITY_OPERATORS):
            _rewrite_text_equality(node, texts)


def _list_operands(node: exp.Expr) -> list[exp.Expr]:
    if isinstance(node, exp.Case):  # only CASE x WHEN y compares
        return [node.this, *(branch.this for branch in node.args["ifs"])] if node.this else []
    return [node.this] if isinstance(node, exp.Cast) else list(node.iter_expressions())


def _has_type(operands: list[Operand], data_types: type | tuple[type, ...]) -> bool:
    return any(isinstance(operand.data_type, data_types) for operand in operands)


def _rewrite_cast(resolver: OperandResolver, node: exp.Cast, texts: list[Operand]) -> None:
    target, is_strict = [resolver.resolve(node)], not node.args.get("safe")
    if _has_type(target, T.NumericType):
        cast_to_numbers(resolver, texts, is_strict=is_strict)
    elif is_strict and _has_type(target, DATE_TYPES):
        cast_to_timestamps(texts)
    elif is_strict and _has_type(target, T.BooleanType):
        cast_to_booleans(texts)


def _rewrite_text_equality(node: exp.Expr, operands: list[Operand]) -> None:
    """Compare a blank as the empty string, and accept each spelling of a literal."""
    variables = [operand for operand in operands if operand.literal is None]
    if len(variables) != 1 or (isinstance(node, exp.In) and operands[0].literal is not None):
        _fill_blanks(variables)
        return
    literals = [operand.literal for operand in operands if operand.literal is not None]
    spellings = sorted({spelling for literal in literals for spelling in [literal, *list_spellings(literal)]})
    values = ", ".join(exp.Literal.string(spelling).sql("spark") for spelling in spellings)
    negation = "NOT " if isinstance(node, exp.NEQ | exp.NullSafeNEQ) else ""
    Operand(node, None).replace(f"({_build_filled_sql(variables[0].node)} {negation}IN ({values}))")


def _fill_blanks(operands: list[Operand]) -> None:
    for operand in operands:
        if operand.literal is None:
            operand.replace(_build_filled_sql(operand.node))


def _build_filled_sql(node: exp.Expr) -> str:
    """Return SQL for the text `node`, with the empty string for a blank, also in a concatenation."""
    if isinstance(node.unnest(), exp.Concat | exp.DPipe):
        return f"concat({', '.join(map(_build_filled_sql, node.unnest().iter_expressions()))})"
    return f"coalesce(string({node.sql('spark')}), '')"
