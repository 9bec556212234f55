"""Name normalization and null markers. The patterns suit Python, Java and RE2."""

import re
import unicodedata

# The characters that str.strip() removes, including the no-break space.
WHITESPACE = "".join(character for character in map(chr, range(0x3001)) if character.isspace())
# Soft hyphen, zero-width space, word joiner, byte-order mark and direction marks. The zero-width joiner and
# non-joiner are absent, because they distinguish Persian words and emoji.
INVISIBLE_PATTERN = "[\xad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]"
SPACES_PATTERN = "[ \t\xa0\u1680\u2000-\u200a\u202f\u205f\u3000]+"
# Three zeros are absent, because 7.000 may be seven thousand.
INTEGRAL_FLOAT_PATTERN = "^(-?(?:0|[1-9][0-9]*))[.](?:00?|0000+)$"

# Spreadsheets write 4.00638E+12, and SAS 4.0063813E12. R writes round numbers as 1e+05, without rounding.
SCIENTIFIC_PATTERN = "^[1-9](?:[.][0-9]+[eE][+]?|(?:,[0-9]+)?[eE][+])[0-9]{1,3}$"
EXACT_SCIENTIFIC_PATTERN = "^[1-9](?:[.][0-9]{1,3})?e[+]0[0-9]$"

# How databases, R, SAS, pandas and spreadsheets write a missing value.
NULL_MARKERS = (
    *("NULL", "null", "Null", "(null)", "(NULL)", "<null>", "[NULL]", "\\N", "None", "nil", "undefined"),
    *("NA", "na", "N/A", "n/a", "N.A.", "n.a.", "<NA>", "NaN", "nan", "NAN", "NaT", ".", "-", "--", "?"),
    *("#N/A", "#NA", "#NV", "#N/D", "#N/B", "#REF!", "#VALUE!", "#NAME?", "#NULL!", "#NUM!", "#DIV/0!"),
)
# The names of the column in which pandas and R save a row index.
ROW_INDEX_NAMES = ("", "_c0", "Unnamed: 0", "__index_level_0__", "...1")


def collapse_spaces(string: str) -> str:
    """Remove invisible characters, and replace each run of spaces of any kind by one ordinary space."""
    return re.sub(SPACES_PATTERN, " ", re.sub(INVISIBLE_PATTERN, "", string))


def normalize_name(name: str) -> str:
    """Return the canonical spelling of `name`: trimmed, singly spaced, in NFC, and "7" for "7.0"."""
    return unicodedata.normalize("NFC", re.sub(INTEGRAL_FLOAT_PATTERN, r"\1", collapse_spaces(name).strip()))


def list_spellings(name: str) -> list[str]:
    """Return the trimmed, singly spaced strings that usually represent `name`."""
    canonical = normalize_name(name)
    candidates = [canonical, unicodedata.normalize("NFD", canonical), collapse_spaces(name).strip()]
    candidates += [f"{canonical}.0", f"{canonical}.00"]
    return sorted({candidate for candidate in candidates if normalize_name(candidate) == canonical})
