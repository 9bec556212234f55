"""Recognizing the tables that Hierarules created."""

from collections.abc import Iterable, Mapping
from typing import Any

from hierarules_spark.common.errors import HierarulesError

PARTITION_COLUMNS = ["run", "attempt"]
# The table property, or column metadata key, whose value is the name of a managed table.
OWNERSHIP_KEY = "hierarules.table"


def has_ownership_metadata(
    name: str, metadata_by_column: Iterable[Mapping[str, Any]], partition_columns: list[str]
) -> bool:
    """Return whether a table at a path is the managed table `name`.

    The key is column metadata, because only CREATE TABLE can set a property, and it rejects a directory with
    a killed job's files. A copy of the rows inherits the metadata, but not the partitioning.
    """
    table_names = [metadata.get(OWNERSHIP_KEY) for metadata in metadata_by_column]
    return name in table_names and partition_columns == PARTITION_COLUMNS


def build_unmanaged_error(table: object, description: str) -> HierarulesError:
    return HierarulesError(f"{table} {description} that Hierarules did not create. Choose another location.")
