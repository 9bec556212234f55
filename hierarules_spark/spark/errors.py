"""Raising errors inside a query, and translating Spark's errors into short ones without credentials."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from py4j.protocol import Py4JJavaError
from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import Column
from pyspark.sql import functions as F

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.common.redaction import redact
from hierarules_spark.spark.error_messages import MESSAGE_END, MESSAGE_START, MESSAGES, STORAGE_MESSAGES

SPARK_ERRORS = (PySparkException, Py4JJavaError)
MAX_VALUE_LENGTH = 120


def build_error_column(*parts: str | Column) -> Column:
    """Return an expression that fails the job with a message of `parts`. Columns are quoted and truncated."""
    columns = [
        F.lit(part)
        if isinstance(part, str)
        else F.concat(F.lit("'"), F.substring(part.cast("string"), 1, MAX_VALUE_LENGTH), F.lit("'"))
        for part in parts
    ]
    return F.raise_error(F.concat_ws("", F.lit(MESSAGE_START), *columns, F.lit(MESSAGE_END)))


def summarize_error(error: Exception) -> str:
    """Return the first line of `error`, without its error class, plan or stack trace."""
    line = str(error).strip().partition("\n")[0]
    return redact(re.sub(r"^\[[\w.]+\] | ?SQLSTATE: .*|; line \d+ pos \d+;?", "", line)).rstrip(". ") + "."


@contextmanager
def translate_errors(action: str | None = None) -> Iterator[None]:
    """Raise HierarulesError, without credentials, for errors caused by input, storage or the cluster's setup.

    With `action`, every Spark error becomes "Could not `action`" and its cause. Without, unknown ones pass.
    """
    try:
        yield
    except HierarulesError as error:
        if (message := redact(str(error))) != str(error):
            raise HierarulesError(message) from None
        raise
    except Exception as error:  # Py4J, classic PySpark and Spark Connect share no narrower class
        details = f"{error}\n{getattr(error, '_stackTrace', '')}{getattr(error, 'stackTrace', '')}"
        cause, chained_error = _match_message(MESSAGES, details), None
        if cause is None:
            if action is None or not isinstance(error, SPARK_ERRORS):
                raise
            cause = _match_message(STORAGE_MESSAGES, details) or _find_root_cause(error)
            # A traceback prints the chained error in full, so one that contains a secret is not chained.
            chained_error = error if redact(str(error)) == str(error) else None
        raise HierarulesError(redact(f"Could not {action}: {cause}" if action else cause)) from chained_error


def _match_message(messages: Mapping[str, str], details: str) -> str | None:
    for pattern, message in messages.items():
        if match := re.search(pattern, details):
            return message.format(*match.groups())
    return None


def _find_root_cause(error: Exception) -> str:
    if isinstance(error, AnalysisException):
        return summarize_error(error)
    message = redact(str(error))
    java_causes = re.findall(r"^(?:Caused by)?: (.+)", message, re.MULTILINE)
    python_causes = re.findall(r"^[\w.]+Error: .+", message, re.MULTILINE)
    return (python_causes or java_causes or [summarize_error(error)])[-1][:400]
