"""Attributing Delta commits to attempts, through their `userMetadata`."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from hierarules_spark.storage.attempts import Attempt

_USER_METADATA_PREFIX = "hierarules:"


def format_user_metadata(attempt: Attempt) -> str:
    return _USER_METADATA_PREFIX + json.dumps([attempt.run, attempt.id])


def _parse_user_metadata(user_metadata: str) -> Attempt | None:
    if not user_metadata.startswith(_USER_METADATA_PREFIX + "["):
        return None
    return Attempt(*json.loads(user_metadata.removeprefix(_USER_METADATA_PREFIX)))


@dataclass(frozen=True)
class Commit:
    """An entry of a table's history."""

    version: int
    attempt: Attempt | None  # None for maintenance and for commits by other programs
    row_count: int | None  # None if Delta did not record it

    @classmethod
    def from_history_row(cls, values: Mapping[str, Any]) -> Self:
        """Parse a row of DESCRIBE HISTORY."""
        attempt = _parse_user_metadata(values.get("userMetadata") or "")
        row_count = (values.get("operationMetrics") or {}).get("numOutputRows")
        return cls(values["version"], attempt, None if row_count is None else int(row_count))

    def belongs_to_run(self, run: str) -> bool:
        return self.attempt is not None and self.attempt.run == run
