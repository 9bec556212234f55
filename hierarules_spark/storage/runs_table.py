"""The `runs` table: one row per finished run, which records its current attempt."""

from collections.abc import Mapping
from dataclasses import MISSING, fields
from typing import Any

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.storage.location import Location
from hierarules_spark.storage.record import RunRecord

RUNS = "runs"
DATA_TABLES = ("items", "itemsets", "rules", "affinities")
FORMAT_VERSION = 1


def get_row_counts(record: RunRecord) -> dict[str, int]:
    """Return the run's row count in each of `DATA_TABLES` that it was stored with."""
    row_counts = (record.item_rows, record.itemset_rows, record.rule_rows, record.affinity_rows)
    return {name: count for name, count in zip(DATA_TABLES, row_counts, strict=True) if count is not None}


def parse_record(row: Mapping[str, Any]) -> RunRecord:
    """Return the record in `row`. A field that is missing or null takes its default, if it has one."""
    values: dict[str, Any] = {
        field.name: row.get(field.name)
        for field in fields(RunRecord)
        if row.get(field.name) is not None or field.default is field.default_factory is MISSING
    }
    return RunRecord(**values)


def validate_format_version(row: Mapping[str, Any], location: Location) -> None:
    """Raise if the run in `row` has a newer format than this release supports."""
    if row["format_version"] > FORMAT_VERSION:
        raise HierarulesError(
            f"The run {row['run']!r} at {location} has format version {row['format_version']}, and this "
            f"release supports versions up to {FORMAT_VERSION}. Upgrade hierarules-spark."
        )
