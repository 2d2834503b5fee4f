"""Alignment and prefetching, for the numba kernels that are bound by memory."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, intp, njit, void
from numba.core import cgutils

from biobank_assets.compiling import compiled

CACHE_LINE = 64

kernel_part = compiled(nogil=True, error_model="numpy", fastmath={"contract"}, _nrt=False)
"""For a function that does not allocate. In return it does not count references to its arrays,
which makes it quicker to compile, and to call for every row."""

inner_part = extending.register_jitable(_nrt=False, error_model="numpy", fastmath={"contract"})
"""A `kernel_part` that only kernels call. It needs no entry from Python and no cache of its own."""

inlined = njit(inline="always")
"""For a part that one kernel calls in one place, so that the two are compiled once, together."""

intrinsic: Callable[[Any], Any] = extending.intrinsic
"""For an operation that is written in LLVM's terms. Callers leave out its first argument."""


def aligned_zeros(rows: int, width: int, dtype: Any) -> np.ndarray:
    """A matrix that starts on a cache line. If its rows do too, no vector straddles two."""
    flat = np.zeros(rows * width + CACHE_LINE, dtype)
    start = -flat.ctypes.data % CACHE_LINE // flat.itemsize
    return flat[start : start + rows * width].reshape(rows, width)


@inner_part
def prefetch(matrix: np.ndarray, row: int) -> None:
    """Starts to load a row of a C-ordered matrix, when the processor could not guess which."""
    for column in range(0, matrix.shape[1], CACHE_LINE // matrix.itemsize):
        prefetch_cell(matrix, row, column)


@intrinsic
def prefetch_cell(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """The cell need not exist."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        pointer, word = ir.IntType(8).as_pointer(), ir.IntType(32)
        signature = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        prefetch = builder.module.declare_intrinsic("llvm.prefetch", [pointer], signature)
        address = builder.bitcast(cell_pointer(context, builder, matrix, arguments), pointer)
        to_read, keep_close, of_data = word(0), word(3), word(1)
        builder.call(prefetch, [address, to_read, keep_close, of_data])

    return void(matrix, intp, intp), emit


def cell_pointer(context: Any, builder: Any, kind: Any, arguments: Any) -> Any:
    """For an intrinsic whose first arguments are a matrix of that kind, a row and a column."""
    matrix = context.make_array(kind)(context, builder, arguments[0])
    return cgutils.get_item_pointer(context, builder, kind, matrix, arguments[1:3])
