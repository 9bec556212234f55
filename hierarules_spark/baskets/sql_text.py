"""Expressions as SQL text, for use inside `where`. Spark 3.5 has `try_cast` only in SQL."""

from hierarules_spark.spark.error_messages import MESSAGE_END, MESSAGE_START
from hierarules_spark.spark.errors import MAX_VALUE_LENGTH


def quote_string(string: str) -> str:
    """Return a SQL literal. It is hexadecimal, so neither escapes nor Spark's `${…}` substitution apply."""
    return f"CAST(X'{string.encode().hex()}' AS STRING)"


def build_error_sql(prefix: str, value: str, suffix: str) -> str:
    """Return SQL that fails the job, quoting the SQL expression `value` between `prefix` and `suffix`."""
    start, end = quote_string(f"{MESSAGE_START}{prefix}'"), quote_string(f"'{suffix}{MESSAGE_END}")
    return f"raise_error(concat({start}, substring({value}, 1, {MAX_VALUE_LENGTH}), {end}))"
