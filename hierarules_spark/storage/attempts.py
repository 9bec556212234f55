"""Run names and attempt ids."""

import secrets
import string
import unicodedata
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self

from hierarules_spark.common.errors import HierarulesError

ATTEMPT_PATTERN = r"\d{8}T\d{6}Z-[0-9a-f]{12}"
# A run name is part of a partition directory's name, where an escaped character takes three bytes.
_MAX_NAME_BYTES = 240
_ESCAPED_CHARACTERS = string.punctuation + " "
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class Attempt:
    """One write of a run, successful or not."""

    run: str
    id: str

    @classmethod
    def for_run(cls, run: str) -> Self:
        """Return an attempt with a new id."""
        validate_run_name(run)
        return cls(run, f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{secrets.token_hex(6)}")


def validate_run_name(run: str) -> None:
    """Raise if `run` would not round-trip as a Delta partition value."""
    if not isinstance(run, str) or not run.strip():
        raise HierarulesError(f"A run name must be a non-blank string, such as '2027-01'; got {run!r}.")
    if run == _NULL_PARTITION:
        raise HierarulesError(f"The run name {run!r} is reserved by Spark. Choose another name.")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in run):
        raise HierarulesError(f"A run name must not contain control characters or surrogates; got {run!r}.")
    byte_count = len(run.encode()) + 2 * sum(character in _ESCAPED_CHARACTERS for character in run)
    if byte_count > _MAX_NAME_BYTES:
        raise HierarulesError(
            f"The run name {run[:30] + '...'!r} takes {byte_count:,} bytes when escaped, "
            f"and the limit is {_MAX_NAME_BYTES}. Shorten it."
        )
