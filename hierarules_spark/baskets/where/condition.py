"""Validating and applying `where`. No message shows its string literals, which may be personal data."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager

import sqlglot
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T
from sqlglot import exp

from hierarules_spark.baskets.where.operands import OperandResolver
from hierarules_spark.baskets.where.rewriting import rewrite_node
from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.common.formatting import format_truncated_list
from hierarules_spark.common.names import collapse_spaces
from hierarules_spark.config.sql_literals import redact_string_literals
from hierarules_spark.spark.columns import normalize_spaces
from hierarules_spark.spark.errors import SPARK_ERRORS, summarize_error


@contextmanager
def _suppress_error_logs() -> Iterator[None]:
    """PySpark logs each SQL error that it raises, with the condition's literals, even if it is handled."""
    previous_level = logging.root.manager.disable
    logging.disable(max(previous_level, logging.ERROR))
    try:
        yield
    finally:
        logging.disable(previous_level)


@_suppress_error_logs()
def apply_where(transactions: DataFrame, where: str, decimal: str | None) -> DataFrame:
    """Return the rows that satisfy `where`, unchanged. Raises HierarulesError if it is invalid."""
    # Types may mismatch until the casts are added: ANSI mode rejects the product of two string columns.
    _validate_condition(transactions, where, where, ignored_error_class="DATATYPE_MISMATCH")
    try:
        tree = exp.paren(sqlglot.parse_one(where, read="spark"))
    except sqlglot.errors.SqlglotError:
        raise _build_error(where, "cannot be parsed to check its string conversions. Simplify it.") from None
    resolver = OperandResolver(transactions, tree, decimal)
    _validate_constants(resolver, tree, where)
    original_tree = tree.copy()
    for node in reversed(list(tree.walk())):
        if node.is_string and isinstance(node, exp.Literal):
            node.set("this", collapse_spaces(node.name))  # as in the columns
        rewrite_node(resolver, node)
    strict_sql = where if tree == original_tree else tree.sql("spark")
    _validate_condition(transactions, where, strict_sql)
    return _filter_on_normalized_text(transactions, strict_sql, resolver.text_fields)


def _filter_on_normalized_text(frame: DataFrame, sql: str, fields: list[T.StructField]) -> DataFrame:
    """Filter by `sql`, in which `fields` have normalized spaces and are null if blank."""
    raw_names = {field.name: f"hierarules_raw_{index}" for index, field in enumerate(fields)}
    for name, raw_name in raw_names.items():
        frame = frame.withColumnRenamed(name, raw_name).withColumn(name, normalize_spaces(F.col(raw_name)))
    frame = frame.where(F.expr(sql))
    for name, raw_name in raw_names.items():
        frame = frame.drop(name).withColumnRenamed(raw_name, name)
    return frame


def _validate_condition(
    transactions: DataFrame, where: str, sql: str, ignored_error_class: str | None = None
) -> None:
    """Have Spark analyze `sql`. The error message quotes `where`, from which `sql` is derived."""
    try:
        transactions.where(F.expr(sql)).schema  # noqa: B018  Spark Connect analyzes lazily.
    except AnalysisException as error:
        error_class = _get_error_class(error)
        if ignored_error_class and error_class.startswith(ignored_error_class):
            return
        # Spark's message quotes literals, unless it is about an unknown name.
        is_quotable = error_class.startswith("UNRESOLVED_") or redact_string_literals(sql) == sql.strip()
        cause = summarize_error(error) if is_quotable else f"Spark reports {error_class}."
        if error_class.startswith("UNRESOLVED_COLUMN"):
            columns = format_truncated_list(transactions.columns, 20)
            cause += f" String literals need single quotes. The columns are {columns}."
        raise _build_error(where, f"is not a SQL condition: {cause}") from None


def _validate_constants(resolver: OperandResolver, tree: exp.Expr, where: str) -> None:
    """Evaluate the calls that convert literals alone, since an error during the job would quote them."""
    constants = [
        F.expr(call.sql("spark")).isNull()
        for call in tree.find_all(exp.Func)
        if any(argument.is_string for argument in call.iter_expressions())
        and not call.find(exp.Column, exp.Identifier)
        and resolver.resolve(call).is_convertible_type
    ]
    try:
        is_invalid = constants and any(resolver.frame.sparkSession.range(1).select(*constants).collect()[0])
    except SPARK_ERRORS:
        is_invalid = True
    if is_invalid:
        raise _build_error(where, "converts a string literal that is not of the target type. Correct it.")


def _get_error_class(error: Exception) -> str:
    match = re.search(r"\[([A-Z_.\d]+)\]", str(error))
    return match[1] if match else type(error).__name__


def _build_error(where: str, message: str) -> HierarulesError:
    return HierarulesError(f"`where` {redact_string_literals(where)!r} {message}")
