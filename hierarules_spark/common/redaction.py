"""Keeping credentials out of tables, logs and messages."""

import re
from collections.abc import Mapping

REDACTED = "***"

_SECRET_NAME_PATTERN = (
    r"(?:pass(?:word|wd|phrase)|pwd|secret|token|credential|signature|authorization"
    r"|(?:access|account|api|private|encryption|session|shared|sse)[._-]?key|(?<![a-z])(?:sig|sas)(?![a-z]))"
)
_VALUE_PATTERN = r"""(?:"[^"]*"|'[^']*'|\{[^}]*\}|(?:(?:bearer|basic)\s+)?[^\s&;"']+)"""

# Each pattern's first group is kept, and the rest of its match is masked.
_SECRET_PATTERNS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        # user:password@, where the password may contain slashes and at-signs; host:port/a@b is a path.
        r"(://)[^\s/:@\[]*:(?!\d+/)(?:(?!://)\S)*(?=@)",
        # A token@ without a password. On Azure that position is the container name.
        r"((?<!abfs)(?<!abfss)(?<!wasb)(?<!wasbs)://)[^\s/@]+(?=@)",
        r"(jdbc:oracle:\w+:)[^\s@]+(?=@)",
        # The complete query string, as every cloud names the parts of a signature differently.
        r"""(:/[^\s"']*?\?)[\w.%-]+=[^\s"']*""",
        rf"({_SECRET_NAME_PATTERN}[\w.-]{{0,100}}\s*=\s*){_VALUE_PATTERN}",
        rf"""({_SECRET_NAME_PATTERN}[\w.-]{{0,100}}["']\s*:\s*(?=["'])|authorization:\s*){_VALUE_PATTERN}""",
    )
]
_SECRET_OPTION = re.compile(rf"{_SECRET_NAME_PATTERN}|key(?![a-z])|auth|jaas", re.IGNORECASE)


def redact(text: str) -> str:
    """Mask the credentials in the URIs and `password=...` pairs of `text`."""
    for pattern in _SECRET_PATTERNS:
        text = pattern.sub(rf"\g<1>{REDACTED}", text)
    return text


def redact_options(options: Mapping[str, str]) -> dict[str, str]:
    """Mask each value whose option name suggests a secret, and apply `redact` to the others."""
    return {
        redact(name): REDACTED if _SECRET_OPTION.search(name) else redact(str(value))
        for name, value in options.items()
    }
