"""The messages that replace known Spark errors."""

import re

from hierarules_spark.common.errors import INPUT_CHANGED_MESSAGE

# These delimit a message raised in a query from the stack traces that Spark wraps it in.
MESSAGE_START, MESSAGE_END = "<hierarules>", "</hierarules>"

BROKEN_QUOTE_HINT = (
    "Close the quote, and double any quote inside a quoted field. "
    "If quotes are ordinary characters in this file, set `read_option=quote=` (empty)."
)
ENCODING_HINT = (
    "Name the file's encoding with `encoding` (`taxonomy_encoding` for a taxonomy), "
    "such as windows-1252 or utf-16."
)

# Pattern of Spark's message -> format string for its groups. The first match wins.
MESSAGES = {
    rf"(?s)(?:USER_RAISED_EXCEPTION\]|(?:Exception|Error)[:)]) {MESSAGE_START}(.*?){MESSAGE_END}": "{0}",
    re.escape(INPUT_CHANGED_MESSAGE): INPUT_CHANGED_MESSAGE,
    r"Unescaped quote character": "A field has a broken quote. " + BROKEN_QUOTE_HINT,
    r"CAST_INVALID_INPUT\] The value (.*?) of the type .*? cannot be cast to (\S+)": (
        "The value {0} cannot be read as {1}. Correct it, or use try_cast in `where`."
    ),
    r"(?:Fail to parse|Text) ('.*?') (?:in the new parser|could not be parsed)": (
        "The date {0} does not match its format. Correct `date_format`, or the pattern in `where`; "
        "d/M/yyyy H:mm also reads days, months and hours of one digit."
    ),
    r"DIVIDE_BY_ZERO\]": "`where` divides by zero. Use try_divide(a, b).",
    r"MALFORMED_CHARACTER_CODING|Invalid UTF-8": "The input has bytes that are not text. " + ENCODING_HINT,
    r"Malformed records are detected|JsonParseException": (
        "The input has a malformed record. JSON Lines requires one complete object on each line; "
        "for a single JSON array, set `read_option=multiLine=true`."
    ),
    r"(\S+) is not a Parquet file": "{0} is not a Parquet file. Name its format with `input_format`.",
    r"(?:Parquet column cannot be converted in file|PARQUET_COLUMN_DATA_TYPE_MISMATCH).*?Column: (\S+?),": (
        "The Parquet files disagree on the type of the column {0}. Rewrite them with one schema."
    ),
    r"INT64 \(TIMESTAMP\(NANOS": (
        "This version of Spark cannot read nanosecond timestamps. "
        "Save the file with to_parquet(..., coerce_timestamps='us', allow_truncated_timestamps=True)."
    ),
    r"Not in GZIP format|not a gzip file|incorrect header check|Unexpected end of input stream": (
        "A compressed input file is corrupt or truncated. Download it again."
    ),
    r"No module named 'distutils": (
        "Spark 3.5 needs distutils, which Python 3.12 removed. Build the job's environment with Python 3.11."
    ),
    r"ModuleNotFoundError: No module named '(\w+)": (
        "The Python of Spark's executors lacks the package {0!r}. Install hierarules-spark on them, or ship "
        "a packed environment with --archives and point PYSPARK_PYTHON at it."
    ),
    r"No space left on device|quota (?:is )?exceeded": (
        "The disk is full. Free some space and rerun; Spark spills to spark.local.dir."
    ),
    # Spark's message would quote the SQL text, with the string literals of `where`.
    r"(?s)\[([A-Z_.]+)\].*== SQL ?\(line": "A SQL expression failed with {0}. If `where` is set, correct it.",
}

# As MESSAGES, for errors that are meaningful only as the cause of a named read or write.
STORAGE_MESSAGES = {
    r"Concurrent(?:Append|DeleteRead|DeleteDelete|Write)Exception|DELTA_CONCURRENT_": (
        "Another job changed the same run at the same time. Rerun one of them, or give them different names."
    ),
    r"DELTA_INVALID_PARTITION_PATH": "It is a Delta table, or inside one. Name a directory outside it.",
    r"DELTA_CONFIGURE_SPARK_SESSION|(?:find|Unsupported).{0,40} data source.{0,30}: .?delta": (
        "This Spark session has no Delta Lake. Start it with Delta's package, extension and catalog."
    ),
}
