"""Writing a report to a file. Only an empty file or another report is overwritten."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.common.redaction import redact
from hierarules_spark.spark.paths import is_uri

SIGNATURE = '<!DOCTYPE html>\n<meta charset="utf-8">\n<meta name="generator" content="Hierarules">'


def validate_report_path(path: str | os.PathLike[str]) -> Path | str:
    """Return a local path that may be written, or a URI, which `save_report` checks through Spark."""
    if is_uri(str(path)):
        return str(path)
    if str(path).startswith("table:"):
        raise HierarulesError(f"The report path must be a file path or a URI; got {path!r}.")
    target = Path(path).expanduser()
    with _translate_file_errors(target):
        if not target.parent.is_dir():
            raise HierarulesError(
                f"The report's directory {str(target.parent)!r} does not exist. Create it first."
            )
        if target.exists() and target.stat().st_size:
            with target.open("rb") as file:
                _validate_prefix(file.read(len(SIGNATURE)), target)
    return target


def save_report(html: str, target: Path | str) -> None:
    if isinstance(target, Path):
        with _translate_file_errors(target):
            target.write_bytes(html.encode())
        return
    from hierarules_spark.spark.shared_files import read_shared_file, write_shared_file  # imports PySpark

    _validate_prefix(read_shared_file(target, len(SIGNATURE)), target)
    write_shared_file(target, html.encode())


def _validate_prefix(prefix: bytes | None, target: Path | str) -> None:
    if prefix and prefix != SIGNATURE.encode():
        raise HierarulesError(f"{redact(str(target))!r} exists and is not a report. Use another path.")


@contextmanager
def _translate_file_errors(target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise HierarulesError(f"Cannot write {str(target)!r}: {error.strerror}. Use another path.") from None
