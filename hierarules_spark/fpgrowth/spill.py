"""Arrays that are in memory up to `MAX_IN_MEMORY_BYTES`, and in a memory-mapped temporary file above it."""

import os
import tempfile
from typing import IO

import numpy as np
from numpy.typing import DTypeLike

MAX_IN_MEMORY_BYTES = 192 << 20  # per array; a search has three arrays besides its shard


def allocate_array(size: int, dtype: type) -> np.ndarray:
    """Return an uninitialized array of `size` elements."""
    byte_count = size * np.dtype(dtype).itemsize
    if byte_count <= MAX_IN_MEMORY_BYTES:
        return np.empty(size, dtype)
    with _create_temporary_file() as file:
        if hasattr(os, "posix_fallocate"):  # a full disk then raises OSError here instead of SIGBUS later
            os.posix_fallocate(file.fileno(), 0, byte_count)
        return np.asarray(np.memmap(file, dtype, "w+", shape=size))


class SpillBuffer:
    """An append-only array of `dtype`, which moves to a file once it exceeds `max_bytes`."""

    def __init__(self, dtype: DTypeLike = np.uint32, max_bytes: int | None = None) -> None:
        self._dtype = np.dtype(dtype)
        self._max_bytes = max_bytes or MAX_IN_MEMORY_BYTES
        self._bytes = bytearray()  # grows in place, whereas concatenating blocks would double the peak
        self._file: IO[bytes] | None = None

    def append(self, block: np.ndarray) -> None:
        """Append the bytes of the contiguous array `block`."""
        self._bytes += block.data
        if self._file or len(self._bytes) > self._max_bytes:
            self._file = self._file or _create_temporary_file()
            self._file.write(self._bytes)
            self._bytes.clear()

    def build_array(self) -> np.ndarray:
        """Return the concatenated blocks. The buffer cannot be used afterwards."""
        if self._file is None:
            content, self._bytes = self._bytes, bytearray()
            return np.frombuffer(content, self._dtype)
        with self._file as file:
            file.flush()
            return np.asarray(np.memmap(file, self._dtype, "r+"))


def _create_temporary_file() -> IO[bytes]:
    # Spark passes its spill directories to workers in SPARK_LOCAL_DIRS.
    return tempfile.TemporaryFile(dir=os.environ.get("SPARK_LOCAL_DIRS", "").split(",")[0] or None)
