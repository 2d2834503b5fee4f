"""Vector registers of single-precision numbers, for numba kernels that must keep several in hand.

The compiler finds such code by itself only for simple loops, and never if they prefetch.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen, config
from numba.extending import models, register_model

from biobank_assets.survival.cache_lines import cell_pointer, intrinsic

MOST_LANES = 16

_CHOSEN = config.CPU_FEATURES  # type: ignore[attr-defined]
_FEATURES = codegen.get_host_cpu_features() if _CHOSEN is None else _CHOSEN
LANES = MOST_LANES if "+avx512f" in _FEATURES else 8 if "+avx" in _FEATURES else 4
"""What fits a register of numba's target. Any width would give the right answer."""

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_FUSED = ["contract"]


class _Lanes(types.Type):
    pass


_lanes = _Lanes("lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    cell = cell_pointer(context, builder, signature.args[0], arguments)
    return builder.bitcast(cell, _VECTOR.as_pointer())


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """`matrix[row, column : column + LANES]`, unchecked."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, arguments), align=4)

    return _lanes(matrix, types.intp, types.intp), emit


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _pointer(context, builder, signature, arguments), align=4)

    return types.void(matrix, types.intp, types.intp, _lanes), emit


@intrinsic
def repeated(_: Any, value: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _lanes(types.float32), emit


@intrinsic
def add_products(_: Any, totals: Any, factor: Any, vectors: Any) -> Any:
    """A tuple of `totals + factor * vectors`, from two tuples of vectors and one vector."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        before, others = (cgutils.unpack_tuple(builder, each) for each in arguments[::2])
        products = [builder.fmul(arguments[1], other, flags=_FUSED) for other in others]
        sums = [builder.fadd(*pair, flags=_FUSED) for pair in zip(before, products, strict=True)]
        return context.make_tuple(builder, totals, sums)

    return totals(totals, _lanes, vectors), emit


@intrinsic
def sum_of(_: Any, vector: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(_VECTOR.element, [_VECTOR.element, _VECTOR])
        name = f"llvm.vector.reduce.fadd.v{LANES}f32"
        reduce = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(reduce, [_VECTOR.element(-0.0), *arguments], fastmath=["reassoc"])

    return types.float32(_lanes), emit
