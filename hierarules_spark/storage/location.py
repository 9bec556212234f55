"""The directory, URI or catalog schema that contains the tables of runs."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.common.redaction import redact
from hierarules_spark.spark.identifiers import CATALOG_PREFIX, parse_schema_name, reject_variable_reference
from hierarules_spark.spark.paths import is_uri

if TYPE_CHECKING:
    from hierarules_spark.storage.delta_tables import DeltaTable


@dataclass(frozen=True, repr=False)
class Location:
    """An absolute path, a URI or a quoted schema identifier. `str` and `repr` redact credentials."""

    path_or_schema: str
    is_catalog: bool = False
    is_relative: bool = False  # the path was resolved against this machine's working or home directory

    @classmethod
    def parse(cls, raw_value: "str | os.PathLike[str] | Location") -> "Location":
        """Parse a directory path, a URI, `table:schema` or `table:catalog.schema`."""
        if isinstance(raw_value, Location):
            return raw_value
        string = os.fspath(raw_value) if isinstance(raw_value, str | os.PathLike) else ""
        if not string.strip():
            raise HierarulesError(
                f"location must be a directory path, a URI or 'table:catalog.schema'; got {raw_value!r}."
            )
        if string.startswith(CATALOG_PREFIX):
            return cls(parse_schema_name(string, subject="location"), is_catalog=True)
        reject_variable_reference(string, subject="location")
        if not is_uri(string):
            # Symlinks are not resolved, because an absolute path may be on another file system, such as HDFS.
            path = os.path.abspath(Path(string).expanduser())  # noqa: PTH100
            return cls(path, is_relative=not Path(string).is_absolute())
        if "?" in string:  # Spark would treat it as part of the directory name
            raise HierarulesError(
                f"location must not have a query string; got {redact(string)!r}. "
                "Put credentials in Spark's configuration."
            )
        return cls(string)

    def get_table(self, name: str) -> "DeltaTable":
        """Return the table `name` at this location, which need not exist."""
        from hierarules_spark.storage.delta_tables import CatalogTable, PathTable  # imports PySpark

        if self.is_catalog:
            return CatalogTable(self.path_or_schema, name)
        scheme = "file:" if self.is_relative else ""  # otherwise Spark would use its default file system
        return PathTable(scheme + self.path_or_schema, name)

    def __str__(self) -> str:
        if self.is_catalog:
            return CATALOG_PREFIX + self.path_or_schema.replace("`", "")
        return redact(self.path_or_schema)

    def __repr__(self) -> str:
        return f"Location({str(self)!r})"
