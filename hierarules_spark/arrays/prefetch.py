"""Prefetching for kernels that read rows through an index, whose time is otherwise mostly cache misses."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload

from hierarules_spark.arrays.jit import compile_kernel
from hierarules_spark.arrays.ragged import RaggedArray

_DISTANCE = 12  # in rows
_CACHE_LINE_BYTES = 64
_LINE_COUNT = 2
_READ_INTO_ALL_DATA_CACHES = (0, 3, 1)  # the arguments of llvm.prefetch after the address


@compile_kernel
def prefetch_row(buffer: np.ndarray, row_offsets: np.ndarray, index: int) -> None:
    """Prefetch a later row of a loop over `row_offsets`, which is now at `index`."""
    _prefetch(buffer, row_offsets[min(index + _DISTANCE, len(row_offsets) - 1)])


@compile_kernel
def prefetch_ragged_row(rows: RaggedArray, values: np.ndarray, row_ids: np.ndarray, index: int) -> None:
    """Prefetch a later row of a loop over `row_ids`, and its span of the parallel array `values`."""
    _prefetch(rows.offsets, row_ids[min(index + 2 * _DISTANCE, len(row_ids) - 1)])
    offset = rows.offsets[row_ids[min(index + _DISTANCE, len(row_ids) - 1)]]
    _prefetch(rows.values, offset)
    _prefetch(values, offset)


def _prefetch(values: np.ndarray, offset: int) -> None:
    """Start to load the cache lines from `values[offset]`. Without JIT, it does nothing."""


@overload(_prefetch, strict=False)  # otherwise the annotations of the signatures must be equal
def _compile_prefetch(values: np.ndarray, offset: int) -> Callable:
    return lambda values, offset: _emit_prefetch(values, offset)


@intrinsic
def _emit_prefetch(_: Any, array_type: Any, offset_type: Any) -> tuple[Any, Callable]:
    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = context.make_array(array_type)(context, builder, arguments[0])
        offset = context.cast(builder, arguments[1], offset_type, types.intp)
        row = builder.bitcast(builder.gep(values.data, [offset]), cgutils.voidptr_t)
        options = [cgutils.int32_t(option) for option in _READ_INTO_ALL_DATA_CACHES]
        function_type = ir.FunctionType(ir.VoidType(), [row.type, *(option.type for option in options)])
        function = builder.module.declare_intrinsic("llvm.prefetch", [row.type], function_type)
        for line in range(_LINE_COUNT):  # an address past the end of `values` is harmless
            builder.call(function, [builder.gep(row, [cgutils.intp_t(line * _CACHE_LINE_BYTES)]), *options])
        return context.get_dummy_value()

    return types.void(array_type, offset_type), generate_code
