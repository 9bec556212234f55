"""Vectorized hash functions. Two reproduce Spark's, so that NumPy and Spark compute the same keys."""

import numpy as np

_SPARK_SEED = 42
_INT_BYTES = 4


def mix_hash(words: np.ndarray) -> np.ndarray:
    """Apply the xxHash64 finalizer, a bijection on uint64 with full avalanche."""
    words = (words ^ (words >> np.uint64(33))) * np.uint64(0xC2B2AE3D27D4EB4F)
    words = (words ^ (words >> np.uint64(29))) * np.uint64(0x165667B19E3779F9)
    return words ^ (words >> np.uint64(32))


def compute_spark_xxhash64(integers: np.ndarray) -> np.ndarray:
    """Return Spark's `xxhash64` of an int column."""
    initial_state = np.uint64(_SPARK_SEED + 0x27D4EB2F165667C5 + _INT_BYTES)
    words = initial_state ^ (integers.astype(np.uint32).astype(np.uint64) * np.uint64(0x9E3779B185EBCA87))
    words = _rotate_left(words, 23) * np.uint64(0xC2B2AE3D27D4EB4F) + np.uint64(0x165667B19E3779F9)
    return mix_hash(words).view(np.int64)


def compute_spark_hash(integers: np.ndarray) -> np.ndarray:
    """Return Spark's `hash` (Murmur3) of an int column, from which `repartition` derives the partition."""
    words = _rotate_left(integers.astype(np.uint32) * np.uint32(0xCC9E2D51), 15) * np.uint32(0x1B873593)
    words = _rotate_left(words ^ np.uint32(_SPARK_SEED), 13) * np.uint32(5) + np.uint32(0xE6546B64)
    words = words ^ np.uint32(_INT_BYTES)
    words = (words ^ (words >> np.uint32(16))) * np.uint32(0x85EBCA6B)
    words = (words ^ (words >> np.uint32(13))) * np.uint32(0xC2B2AE35)
    return (words ^ (words >> np.uint32(16))).view(np.int32)


def _rotate_left(words: np.ndarray, bit_count: int) -> np.ndarray:
    word_type = words.dtype.type
    return (words << word_type(bit_count)) | (words >> word_type(8 * words.itemsize - bit_count))
