"""Masking the string literals of a SQL condition, which may be personal data or keys."""

import re

from hierarules_spark.common.redaction import REDACTED

# An unterminated literal or comment, or a nested comment, extends to the end of the condition.
_TOKEN_PATTERN = re.compile(
    r"""(?P<identifier>`[^`]*`)
    | (?P<comment>--(?:\\\n|[^\r\n])* | /\*(?:(?!/\*).)*?\*/ | /\*.*)
    | (?<!\w)[rR](?:'[^']*'? | "[^"]*"?)
    | (?:'(?:\\.?|[^'\\])*'? | "(?:\\.?|[^"\\])*"?)+""",
    re.VERBOSE | re.DOTALL,
)


def redact_string_literals(sql: str) -> str:
    """Return `sql` with `'***'` for each string literal, and without comments."""

    def replace_token(token: re.Match[str]) -> str:
        return token["identifier"] or (" " if token["comment"] else f"'{REDACTED}'")

    return _TOKEN_PATTERN.sub(replace_token, sql).strip()
