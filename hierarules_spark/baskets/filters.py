"""Filtering transactions by a SQL condition and a date range."""

import re
from datetime import datetime

from pyspark.errors import PySparkException
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from hierarules_spark.baskets.where.condition import apply_where
from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.common.names import collapse_spaces
from hierarules_spark.config.filters import TransactionFilter
from hierarules_spark.spark.columns import find_column, get_column, get_string_column
from hierarules_spark.spark.errors import build_error_column

_ISO_DATE_PATTERN = r"^\d{4}-\d\d-\d\d([T ]\d\d?:\d\d(:\d\d(\.\d+)?)? ?(Z|UTC|[+-]\d\d(:?\d\d)?)?)?$"
_FORMAT_EXAMPLES = "such as dd-MM-yyyy or 'M/d/yyyy H:mm'"


def apply_transaction_filter(transactions: DataFrame, options: TransactionFilter) -> DataFrame:
    """Return the rows that satisfy `where` and whose date is in [`since`, `until`).

    An unparsable value fails the Spark job, so run actions on the result within `translate_errors()`.
    """
    if options.where:
        transactions = apply_where(transactions, options.where, options.decimal)
    return apply_date_range(transactions, options, is_strict=True)


def apply_date_range(
    transactions: DataFrame, options: TransactionFilter, *, is_strict: bool = False
) -> DataFrame:
    """Return the rows in [`since`, `until`). An unparsable date is outside, or with `is_strict` an error."""
    if not options.date_column:
        return transactions
    timestamp, sql_type = _parse_timestamp(transactions, options.date_column, options.date_format, is_strict)
    if options.since:
        transactions = transactions.where(timestamp >= _build_timestamp_literal(options.since, sql_type))
    if options.until:
        transactions = transactions.where(timestamp < _build_timestamp_literal(options.until, sql_type))
    return transactions


def parse_day_column(frame: DataFrame, date_column: str, date_format: str | None) -> Column:
    """Return the day of `date_column`, or null if it is blank or unparsable."""
    return _parse_timestamp(frame, date_column, date_format, is_strict=False)[0].cast("date")


def _build_timestamp_literal(value: datetime, sql_type: str) -> Column:
    # Passed as a string, because PySpark would interpret a naive datetime in this process's time zone.
    return F.lit(value.isoformat()).cast(sql_type)


def _parse_timestamp(
    transactions: DataFrame, date_column: str, date_format: str | None, is_strict: bool
) -> tuple[Column, str]:
    """Return `date_column` as a timestamp, and the SQL type of that timestamp."""
    field = find_column(transactions, date_column, setting="date_column")
    if isinstance(field.dataType, T.TimestampType):
        return get_column(field), "timestamp"
    if isinstance(field.dataType, T.DateType | T.TimestampNTZType):
        return get_column(field).cast("timestamp_ntz"), "timestamp_ntz"
    string = get_string_column(transactions, date_column, setting="date_column")
    if date_format:
        _validate_date_format(transactions.sparkSession, date_format)
        timestamp = F.try_to_timestamp(string, F.lit(collapse_spaces(date_format)))
        message = f"does not match the format {date_format!r}. Correct `date_format`."
    else:
        timestamp = F.when(string.rlike(_ISO_DATE_PATTERN), F.try_to_timestamp(string))
        message = f"is not an ISO date. Set `date_format` to its pattern, {_FORMAT_EXAMPLES}."
    if not is_strict:
        return timestamp, "timestamp"
    error = build_error_column("The date ", string, f" in {field.name!r} {message}")
    return F.when(string.isNotNull(), F.coalesce(timestamp, error)), "timestamp"


def _validate_date_format(spark: SparkSession, date_format: str) -> None:
    # Spark defaults the fields that a pattern omits: with dd-mm-yyyy (minutes), every date is in January.
    letters = set(re.sub(r"'[^']*'", "", date_format))
    has_year_and_month = "y" in letters and bool(letters & set("MLD"))
    is_ambiguous = {"D", "M"} <= letters or ("h" in letters and "a" not in letters)
    if "%" in letters or not has_year_and_month or is_ambiguous or not _is_spark_pattern(spark, date_format):
        raise HierarulesError(
            f"`date_format` {date_format!r} is not a Spark pattern for a date, {_FORMAT_EXAMPLES}. "
            "Use y for the year, M for the month, d for the day, H for the hour and m for the minute."
        )


def _is_spark_pattern(spark: SparkSession, date_format: str) -> bool:
    try:
        spark.range(1).select(F.date_format(F.current_timestamp(), date_format)).collect()
    except PySparkException:
        return False
    return True
