"""Files that Spark cannot parse, which are read whole on the driver."""

import io
import re
import zipfile
import zlib
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

import pyarrow as pa
from pyspark.sql import functions as F

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.common.formatting import format_truncated_list
from hierarules_spark.sources.files import Files, is_data_file
from hierarules_spark.sources.paths import COMPRESSION_BY_SUFFIX

MAX_DOCUMENT_BYTES = 250_000_000
_NON_DATA_MEMBER = re.compile(
    r"(?i)(.*/)?(__MACOSX/.*|\.[^/]*|(readme|licen[cs]e)[^/]*|[^/]*\.(md|pdf|docx?|html?))|.*/"
)


@dataclass(frozen=True)
class Document:
    path: str  # within an archive, the archive's path followed by the member's
    content: bytes
    partition_values: tuple[str | None, ...]


def read_documents(files: Files) -> list[Document]:
    """Return the decompressed `files`. Raises HierarulesError if they exceed `MAX_DOCUMENT_BYTES` in all."""
    rows = files.load("binaryFile")
    validate_size(files.location, rows.agg(F.sum("length")).collect()[0][0] or 0)
    documents, byte_count = [], 0
    for path, _, _, content, *partition_values in sorted(rows.collect(), key=lambda row: row[0]):
        if is_data_file(path):
            document = Document(path.removeprefix("file:"), bytes(content), tuple(partition_values))
            documents.append(_decompress_document(document, MAX_DOCUMENT_BYTES - byte_count + 1))
            byte_count += len(documents[-1].content)
            validate_size(files.location, byte_count)
    if not documents:
        raise HierarulesError(f"{files.location} has no rows to read.")
    return documents


def validate_size(location: str, byte_count: int, max_bytes: int | None = None) -> None:
    max_bytes = max_bytes or MAX_DOCUMENT_BYTES
    if byte_count > max_bytes:
        raise HierarulesError(
            f"{location} has more than {max_bytes // 10**6:,} MB uncompressed, the limit for input that is "
            "read on the driver. Convert it to Parquet or to UTF-8 CSV, plain or gzipped."
        )


def _decompress_document(document: Document, max_bytes: int) -> Document:
    """Return up to `max_bytes` of a compressed `document`, or of the only data file in a zip archive."""
    suffix = PurePosixPath(document.path.lower()).suffix
    try:
        if suffix == ".zip":
            return _extract_member(document, max_bytes)
        if suffix in COMPRESSION_BY_SUFFIX:
            stream = pa.input_stream(pa.py_buffer(document.content), COMPRESSION_BY_SUFFIX[suffix])
            return replace(document, content=stream.read(max_bytes))
    except HierarulesError:
        raise
    except (zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, ValueError) as error:
        raise HierarulesError(
            f"Could not decompress {document.path}: {error}. Extract it, or download it again."
        ) from None
    return document


def _extract_member(document: Document, max_bytes: int) -> Document:
    with zipfile.ZipFile(io.BytesIO(document.content)) as archive:
        names = [name for name in archive.namelist() if not _NON_DATA_MEMBER.fullmatch(name)]
        if len(names) != 1:
            raise HierarulesError(
                f"{document.path} must contain one data file; it has "
                f"{format_truncated_list(names) or 'none'}. Extract the archive, and name the files to read."
            )
        with archive.open(names[0]) as member:
            extracted = replace(document, path=f"{document.path}/{names[0]}", content=member.read(max_bytes))
    return extracted if names[0].lower().endswith(".zip") else _decompress_document(extracted, max_bytes)
