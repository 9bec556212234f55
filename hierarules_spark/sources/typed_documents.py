"""Formats with typed columns, parsed on the driver: SAS, and Parquet or JSON that Spark cannot open."""

import io

import pandas as pd
import pyarrow as pa
import pyarrow.json
import pyarrow.parquet as pq
from pyspark.sql import DataFrame

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.sources.charsets import transcode_to_utf8
from hierarules_spark.sources.documents import Document
from hierarules_spark.sources.files import Files
from hierarules_spark.spark.error_messages import ENCODING_HINT
from hierarules_spark.spark.frames import from_arrow
from hierarules_spark.spark.local_tables import convert_local_table


def read_typed_documents(
    files: Files, documents: list[Document], format: str, encoding: str | None
) -> DataFrame:
    tables = [_parse_document(document, format, encoding) for document in documents]
    for document, table in zip(documents, tables, strict=True):
        if table.schema != tables[0].schema:
            raise HierarulesError(
                f"{document.path} and {documents[0].path} differ in their columns or types. "
                "Give them one schema, or select among them with a glob."
            )
    return from_arrow(
        files.spark,
        pa.concat_tables(
            _append_partitions(table, files.partition_names, document)
            for document, table in zip(documents, tables, strict=True)
        ),
    )


def _parse_document(document: Document, format: str, encoding: str | None) -> pa.Table:
    try:
        if format == "sas":
            table = pd.read_sas(io.BytesIO(document.content), format="sas7bdat", encoding=encoding or "infer")
        elif format == "json":
            table = pyarrow.json.read_json(
                io.BytesIO(transcode_to_utf8(document.content, encoding, document.path))
            )
        else:
            table = pq.read_table(pa.BufferReader(document.content))
        return convert_local_table(table, document.path)
    except HierarulesError:
        raise
    except (UnicodeError, LookupError) as error:
        raise HierarulesError(f"Could not decode {document.path}: {error}. {ENCODING_HINT}") from None
    except Exception as error:  # the parsers raise arbitrary classes for a corrupt file
        raise HierarulesError(
            f"Could not read {document.path} as {format}: {str(error)[:200]}. "
            "If it has another format, name that with `input_format`."
        ) from None


def _append_partitions(table: pa.Table, names: list[str], document: Document) -> pa.Table:
    table = table.select([name for name in table.column_names if name not in names]) if names else table
    for name, value in zip(names, document.partition_values, strict=True):
        table = table.append_column(name, pa.repeat(pa.scalar(value, pa.string()), len(table)))
    return table
