"""Delimited text that the driver has decoded: a sheet, a zip member, or a multibyte encoding."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from hierarules_spark.sources.charsets import Charset
from hierarules_spark.sources.csv_files import CsvFiles
from hierarules_spark.sources.documents import Document
from hierarules_spark.sources.files import Files
from hierarules_spark.spark.frames import from_arrow


class CsvDocuments(CsvFiles):
    """The UTF-8 `documents` that represent `files`."""

    def __init__(self, files: Files, documents: list[Document], skip_rows: int) -> None:
        super().__init__(files, Charset("utf-8", "UTF-8"), skip_rows)
        self._documents = documents
        self._lines = [_split_lines(document.content) for document in documents]
        self._line_frame = self._create_frame(self._lines)

    def read_lines(self) -> DataFrame:
        return self._line_frame

    def get_line_position(self) -> Column:
        return F.col("_row_index")

    def parse_records(self, schema: T.StructType, delimiter: str, options: dict[str, str]) -> DataFrame:
        rows = self._line_frame
        if options["multiLine"] == "True":
            rows = self._create_frame([self._join_records(lines, delimiter) for lines in self._lines])
        record = F.from_csv(
            "value", ", ".join(f"{name} string" for name in schema.names), options | self.files.options
        )
        # A generator, because Spark would repeat the parsing in every filter on a projection.
        return rows.where(self.is_record(F.col("value"))).select("*", F.inline(F.array(record))).drop("value")

    def _join_records(self, lines: pa.Array, delimiter: str) -> pa.Array:
        """Return a string per record of `lines`, some of whose fields contain line breaks."""
        strings = lines.to_pylist()
        records = ["\n".join(strings[line_range]) for line_range, _ in self.parse_lines(strings, delimiter)]
        return pa.array(records, pa.string())

    def _create_frame(self, strings_by_document: list[pa.Array]) -> DataFrame:
        row_counts = list(map(len, strings_by_document))
        table = pa.table(
            {
                "value": pa.chunked_array(strings_by_document),
                "_document": np.repeat(np.arange(len(row_counts), dtype=np.int32), row_counts),
                "_row_index": np.arange(sum(row_counts), dtype=np.int32),
            }
        )

        def get_document_value(values: list[str | None]) -> Column:
            return F.get(F.lit(values).cast("array<string>"), F.col("_document"))

        partition_columns = [
            get_document_value([document.partition_values[index] for document in self._documents]).alias(name)
            for index, name in enumerate(self.files.partition_names)
        ]
        return from_arrow(self.files.spark, table).select(
            "value",
            "_row_index",
            get_document_value([document.path for document in self._documents]).alias("_file"),
            F.lit(0).alias("_block_start"),
            *partition_columns,
        )


def _split_lines(content: bytes) -> pa.Array:
    text = pa.array([content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")], pa.binary()).cast(pa.string())
    return pc.split_pattern(text, "\n").flatten()
