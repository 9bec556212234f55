"""Quoting and parsing SQL identifiers."""

import re

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.common.redaction import redact

CATALOG_PREFIX = "table:"

_IDENTIFIER_PATTERN = r"(?:[\w-]+|`(?:[^`]|``)+`)"
_SCHEMA_PATTERN = re.compile(rf"(?:({_IDENTIFIER_PATTERN})\.)?({_IDENTIFIER_PATTERN})")


def quote_identifier(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def parse_schema_name(raw_value: str, *, subject: str) -> str:
    """Return the quoted identifier of `[table:][catalog.]schema`. Errors call the value `subject`."""
    reject_variable_reference(raw_value, subject=subject)
    match = _SCHEMA_PATTERN.fullmatch(raw_value.removeprefix(CATALOG_PREFIX).strip())
    if not match:
        raise HierarulesError(
            f"{subject} must name a schema, as 'table:catalog.schema' or 'table:schema'; "
            f"got {redact(raw_value)!r}."
        )
    return ".".join(
        part if part.startswith("`") else quote_identifier(part) for part in match.groups() if part
    )


def reject_variable_reference(raw_value: str, *, subject: str) -> None:
    """Raise if `raw_value` contains `${`, which Spark SQL substitutes even inside a quoted identifier."""
    if "${" in raw_value:
        raise HierarulesError(f"{subject} must not contain '${{'; got {redact(raw_value)!r}.")
