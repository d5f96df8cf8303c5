"""Sixteen numbers as one value inside a Numba kernel.

Numba vectorises loops, but keeps their sums in memory. A `Lanes` value stays in registers, of
whatever width the processor has. Numba's cache does not watch this file: after changing it, delete
the cached kernels that use it.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 16
_VECTOR, _WHOLE = (ir.VectorType(kind, LANES) for kind in (ir.FloatType(), ir.IntType(32)))


class _Lanes(types.Type):
    pass


_LANES, _SUMS = _Lanes("Lanes of float32"), _Lanes("Lanes of int32")
register_model(_Lanes)(
    lambda manager, kind: models.PrimitiveModel(
        manager, kind, _VECTOR if kind is _LANES else _WHOLE
    )
)


def _address(
    context: Any, builder: Any, kind: Any, array: Any, start: Any, count: int = LANES
) -> Any:
    first = builder.gep(context.make_array(kind)(context, builder, array).data, [start])
    vector = ir.VectorType(context.get_data_type(kind.dtype), count)
    return builder.bitcast(first, vector.as_pointer())


def _spread(builder: Any, value: Any) -> Any:
    one = builder.insert_element(_VECTOR(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), LANES)(None))


@intrinsic
def _load(_: Any, array: Any, start: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=4)

    return _LANES(array, types.intp), build


@intrinsic
def _store(_: Any, array: Any, start: Any, lanes: Any, least: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        floor = _spread(builder, values[3])
        raised = builder.select(builder.fcmp_ordered(">", values[2], floor), values[2], floor)
        builder.store(raised, _address(context, builder, array, *values[:2]), align=4)

    return types.void(array, types.intp, _LANES, types.float32), build


@intrinsic
def _add_product(_: Any, sums: Any, lanes: Any, factor: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
        fused = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{LANES}f32")
        return builder.call(fused, [values[1], _spread(builder, values[2]), values[0]])

    return _LANES(_LANES, _LANES, types.float32), build


@intrinsic
def _no_sums(_: Any) -> Any:
    return _SUMS(), lambda *_: _WHOLE(None)


@intrinsic
def _add_products(_: Any, sums: Any, a: Any, a_start: Any, b: Any, b_start: Any) -> Any:
    """Neighbouring products are added in the form that LLVM knows as one instruction."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        wide = ir.VectorType(ir.IntType(32), 2 * LANES)
        runs = (
            builder.load(_address(context, builder, kind, array, start, 2 * LANES), align=1)
            for kind, array, start in ((a, *values[1:3]), (b, *values[3:]))
        )
        products = builder.mul(*(builder.sext(run, wide) for run in runs))
        masks = (_WHOLE([*range(first, 2 * LANES, 2)]) for first in (0, 1))
        pairs = builder.add(*(builder.shuffle_vector(products, products, mask) for mask in masks))
        return builder.add(values[0], pairs)

    return _SUMS(_SUMS, a, types.intp, b, types.intp), build


@intrinsic
def _total(_: Any, sums: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(ir.IntType(32), [_WHOLE])
        name = f"llvm.vector.reduce.add.v{LANES}i32"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)

    return types.int32(_SUMS), build


# Arrays must be contiguous. They are indexed as if flat, and without any check.
load: Any = _load  # (float32 array, start)
store: Any = _store  # (float32 array, start, lanes, least): no value ends up below `least`
add_product: Any = _add_product  # (sums, lanes, factor) gives sums + lanes · factor
no_sums: Any = _no_sums  # () gives integer zeros
add_products: Any = _add_products  # (sums, a, start, b, start), of 2 · LANES int8 or int16 each
total: Any = _total  # (sums)
