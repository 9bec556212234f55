"""Comparing arrays of names. Queries import this module, so it needs neither PySpark nor SciPy."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hierarules_spark.common.names import NULL_MARKERS, normalize_name

ITEM = "item"  # the namespace of item keys, and an alias of the item level
MAX_LEVELS = 32

# Matches every string that `normalize_name` changes.
_IRREGULAR_PATTERN = "[^ -~]|^ | $|  |[.]0+$"


def normalize_names(strings: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Return `normalize_name` of each of `strings`, or null if it is blank."""
    strings = strings.cast(pa.string())
    if isinstance(strings, pa.ChunkedArray):
        strings = strings.combine_chunks()
    is_irregular = pc.match_substring_regex(strings, _IRREGULAR_PATTERN)
    irregular = strings.filter(is_irregular).dictionary_encode()
    names = pa.array(map(normalize_name, irregular.dictionary.to_pylist()), pa.string())
    strings = pc.replace_with_mask(strings, is_irregular, names.take(irregular.indices))
    return pc.if_else(pc.equal(strings, ""), None, strings)


def is_null_marker(strings: pa.Array) -> pa.Array:
    return pc.is_in(strings, pa.array(NULL_MARKERS))


def remove_null_markers(strings: pa.Array) -> pa.Array:
    return pc.if_else(is_null_marker(strings), None, strings)


def fold_case(strings: pa.Array, ignore_case: bool) -> pa.Array:
    return pc.utf8_lower(strings) if ignore_case else strings


def match_names(strings: pa.Array, names: pa.Array, *, ignore_case: bool) -> np.ndarray:
    """Return the first index in `names` of each of `strings`, or -1. An identical spelling has precedence.

    Neither array needs to be normalized: a run of an earlier release may store several spellings of a name.
    """
    strings, names = strings.cast(pa.string()), names.cast(pa.string())
    indices = np.array(pc.index_in(strings, names).fill_null(-1), np.int32)
    if len(unmatched := np.flatnonzero(indices < 0)):
        folded_strings = fold_case(normalize_names(strings.take(unmatched)), ignore_case)
        folded_names = fold_case(normalize_names(names), ignore_case)
        indices[unmatched] = pc.index_in(folded_strings, folded_names).fill_null(-1)
    return indices


def merge_spellings(strings: list[str], *, ignore_case: bool) -> tuple[list[str], np.ndarray]:
    """Return the sorted distinct names in `strings`, and each string's int32 index among them.

    With `ignore_case`, a name is its first spelling in sort order. A blank name is the empty string.
    """
    normalized = normalize_names(pa.array(strings, pa.string())).fill_null("")
    spellings = normalized.unique().sort()
    folded = fold_case(spellings, ignore_case)
    names = spellings.take(pc.index_in(folded.unique(), folded))
    indices = pc.index_in(fold_case(normalized, ignore_case), folded.unique())
    return names.to_pylist(), np.array(indices, np.int32)
