"""The file formats, and their detection from file names."""

from collections.abc import Iterable

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.common.formatting import format_truncated_list
from hierarules_spark.sources.paths import get_suffix

FORMATS = ("csv", "parquet", "delta", "json", "excel", "sas")
_FORMAT_BY_SUFFIX = {
    suffix: format
    for format, suffixes in {
        "csv": ".csv .tsv",
        "parquet": ".parquet .pq",
        "json": ".json .jsonl .ndjson",
        "excel": ".xlsx .xlsm .xlsb .xls .ods",
        "sas": ".sas7bdat",
    }.items()
    for suffix in suffixes.split()
}
DATA_SUFFIXES = {*_FORMAT_BY_SUFFIX, ".zip"} - {".json"}  # a hidden JSON file is usually metadata
_ARCHIVE_SUFFIXES = {".7z", ".xz", ".tar", ".tgz", ".rar", ".zip"}
_UNSUPPORTED_SUFFIXES = {
    ".avro",
    ".orc",
    ".feather",
    ".arrow",
    ".xpt",
    ".sav",
    ".dta",
    ".rds",
    ".rda",
    ".pkl",
    ".xml",
}
# Spark's CSV options that would disable the validation, each with a hint.
_RESERVED_CSV_OPTIONS = {
    "sep": "Use `delimiter`.",
    "delimiter": "Use `delimiter`.",
    "encoding": "Use `encoding`.",
    "charset": "Use `encoding`.",
    "header": "Use `header`.",
    "inferschema": "Every column is read as a string, and `where` parses numbers from it.",
    "mode": "Malformed rows are always an error.",
}


def detect_format(location: str, paths: Iterable[str]) -> str:
    """Return the format of the files `paths` at `location`. An unknown suffix means CSV."""
    suffixes = sorted(set(map(get_suffix, paths)))
    if len(suffixes) > 1:
        raise HierarulesError(
            f"{location} has files with different suffixes: {format_truncated_list(suffixes)}. "
            "Select among them with a glob, such as 'sales/*.csv', or set `input_format` for all of them."
        )
    if (suffix := suffixes[0]) in _ARCHIVE_SUFFIXES:
        raise HierarulesError(f"{location} is or contains a {suffix} archive. Extract it.")
    if suffix in _UNSUPPORTED_SUFFIXES:
        raise HierarulesError(f"{suffix} files are not supported. Save {location} as CSV or Parquet.")
    return _FORMAT_BY_SUFFIX.get(suffix, "csv")


def validate_csv_options(options: Iterable[str]) -> None:
    for option in options:
        if hint := _RESERVED_CSV_OPTIONS.get(option.lower()):
            raise HierarulesError(f"The reader option {option!r} cannot be set for CSV. {hint}")
