"""Sixteen numbers at a time, or four, for kernels.

Left to itself, LLVM vectorises only long loops, and the search's rows are short. This type
states the vectors outright. LLVM maps them to whatever the processor has.

Arithmetic and `<=`, `>=` work lane by lane, with scalars spread across the lanes. A comparison
with NaN is false. Loads and stores are unchecked: arrays are contiguous and padded to LANES.
"""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 16

_ELEMENTS = {
    types.float32: ir.FloatType(),
    types.float64: ir.DoubleType(),
    types.boolean: ir.IntType(1),
}


def padded(count: int) -> int:
    """`count` rounded up to whole vectors."""
    return -(-count // LANES) * LANES


def aligned(shape: tuple[int, ...], dtype: type = np.float64) -> Any:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    spare = np.zeros(size + 64, np.uint8)
    start = -spare.ctypes.data % 64
    return spare[start : start + size].view(dtype).reshape(shape)


class Lanes(types.Type):
    def __init__(self, element: Any, width: int = LANES) -> None:
        self.element, self.width = element, width
        super().__init__(f"Lanes({element}, {width})")

    @property
    def vector(self) -> Any:
        return ir.VectorType(_ELEMENTS[self.element], self.width)


@register_model(Lanes)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, kind.vector)


def _as_lanes(context: Any, builder: Any, value: Any, kind: Any, wanted: Lanes) -> Any:
    if isinstance(kind, Lanes):
        return value if kind == wanted else builder.fptrunc(value, wanted.vector)
    scalar = context.cast(builder, value, kind, wanted.element)
    first = builder.insert_element(wanted.vector(ir.Undefined), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), wanted.width)(None))


def _address(context: Any, builder: Any, kind: Any, width: int, array: Any, offset: Any) -> Any:
    start = builder.gep(context.make_array(kind)(context, builder, array).data, [offset])
    return builder.bitcast(start, Lanes(kind.dtype, width).vector.as_pointer())


def _loader(width: int) -> Any:
    """A function that reads `width` values from a flat position in an array."""

    def load(_: Any, array: Any, offset: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return builder.load(_address(context, builder, array, width, *values), align=4)

        return Lanes(array.dtype, width)(array, types.intp), generate

    return intrinsic(load)


load, load_four = _loader(LANES), _loader(4)


@intrinsic  # type: ignore[untyped-decorator]
def four_times(_: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _as_lanes(context, builder, values[0], number, signature.return_type)

    return Lanes(types.float64, 4)(number), generate


@intrinsic  # type: ignore[untyped-decorator]
def store(_: Any, array: Any, offset: Any, lanes: Any) -> Any:
    """Write the values, rounding them if the array is of single precision."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = _as_lanes(context, builder, values[2], lanes, Lanes(array.dtype, lanes.width))
        builder.store(vector, _address(context, builder, array, lanes.width, *values[:2]), align=4)
        return context.get_dummy_value()

    return types.none(array, types.intp, lanes), generate


@intrinsic  # type: ignore[untyped-decorator]
def where(_: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    kind = chosen if isinstance(chosen, Lanes) else otherwise

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values[1:], (chosen, otherwise), strict=True)
        return builder.select(values[0], *(_as_lanes(context, builder, *p, kind) for p in pairs))

    return kind(mask, chosen, otherwise), generate


@intrinsic  # type: ignore[untyped-decorator]
def square_root(_: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(lanes.vector, [lanes.vector])
        name = f"llvm.sqrt.v{lanes.width}f{lanes.element.bitwidth}"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)

    return lanes(lanes), generate


@intrinsic  # type: ignore[untyped-decorator]
def true_lanes(_: Any, mask: Any) -> Any:
    """An integer with one bit for each lane that is true."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(LANES)), ir.IntType(64))

    return types.int64(mask), generate


@intrinsic  # type: ignore[untyped-decorator]
def lane(_: Any, lanes: Any, position: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.extract_element(*values)

    return lanes.element(lanes, types.intp), generate


def _define(operation: Any, instruction: str) -> None:
    is_comparison = instruction in ("<=", ">=")

    def result(left: Any, right: Any) -> Any:
        kind = next((side for side in (left, right) if isinstance(side, Lanes)), None)
        return Lanes(types.boolean, kind.width) if kind and is_comparison else kind

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = next(side for side in signature.args if isinstance(side, Lanes))
        pairs = zip(values, signature.args, strict=True)
        sides = [_as_lanes(context, builder, *pair, kind) for pair in pairs]
        if is_comparison:
            return builder.fcmp_ordered(instruction, *sides)
        flags = () if kind.element == types.boolean else ("contract",)
        return getattr(builder, instruction)(*sides, flags=flags)

    type_callable(operation)(lambda _: result)
    for sides in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)):
        lower_builtin(operation, *sides)(generate)


for _operation, _instruction in {
    operator.add: "fadd",
    operator.sub: "fsub",
    operator.mul: "fmul",
    operator.truediv: "fdiv",
    operator.and_: "and_",
    operator.or_: "or_",
    operator.le: "<=",
    operator.ge: ">=",
}.items():
    _define(_operation, _instruction)
