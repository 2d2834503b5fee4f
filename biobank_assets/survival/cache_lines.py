"""Alignment and prefetching, for the numba kernels that are bound by memory."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import void
from numba.extending import intrinsic, register_jitable

from biobank_assets.compiling import compiled

CACHE_LINE = 64

kernel_part = compiled(nogil=True, error_model="numpy", fastmath={"contract"}, _nrt=False)
"""For a function that does not allocate. In return it does not count references to its arrays,
which makes it quicker to compile, and to call for every row."""


@register_jitable
def aligned_zeros(rows: int, width: int, dtype: Any) -> np.ndarray:
    """A matrix that starts on a cache line. If its rows do too, no vector straddles two.

    Outside a kernel it is NumPy's, which asks for huge pages, so that rows are quick to find.
    """
    flat = np.zeros(rows * width + CACHE_LINE, dtype)
    start = (CACHE_LINE - np.int64(flat.ctypes.data % CACHE_LINE)) // flat.itemsize
    return flat[start : start + rows * width].reshape(rows, width)


@kernel_part
def prefetch(matrix: np.ndarray, row: int) -> None:
    """Starts to load a row of a C-ordered matrix, when the processor could not guess which."""
    for offset in range(0, matrix.strides[0], CACHE_LINE):
        address = matrix.ctypes.data + row * matrix.strides[0] + offset
        _prefetch_address(address)  # type: ignore[call-arg]


@intrinsic
def _prefetch_address(_: Any, address: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, arguments: Any) -> None:
        pointer, word = ir.IntType(8).as_pointer(), ir.IntType(32)
        signature = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        prefetch = builder.module.declare_intrinsic("llvm.prefetch", [pointer], signature)
        to_read, keep_close, of_data = word(0), word(3), word(1)
        builder.call(
            prefetch, [builder.inttoptr(arguments[0], pointer), to_read, keep_close, of_data]
        )

    return void(address), emit
