"""Literal strings in Spark's regular expressions."""

from pyspark.sql import Column
from pyspark.sql import functions as F

UNIT_SEPARATOR = "\x1f"  # joins values that can contain any ordinary delimiter
_PUNCTUATION = ",;|: \t"


def escape_regex(string: str) -> str:
    """Return a Java regular expression that matches `string` literally."""
    # Java splits without the regex engine if the pattern is a backslash and one punctuation character.
    return "".join(
        f"\\{character}" if character in _PUNCTUATION else rf"\x{{{ord(character):x}}}"
        for character in string
    )


def split_string(string: Column, separator: str) -> Column:
    """Split `string` at each literal `separator`."""
    return F.split(string, escape_regex(separator))


def split_elements(strings: Column, separator: str) -> Column:
    """Split each element of the array `strings` at `separator`, and flatten the result."""
    return F.flatten(F.transform(strings, lambda string: split_string(string, separator)))


def count_separators(string: Column, separator: str) -> Column:
    """Return how often `separator` occurs in `string`, which is much faster than splitting it."""
    removed_byte_count = F.octet_length(string) - F.octet_length(F.replace(string, F.lit(separator)))
    return (removed_byte_count / len(separator.encode())).cast("int")
