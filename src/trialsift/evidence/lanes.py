"""A Numba value that holds sixteen single-precision numbers, one for each resample.

Kernels written with it read like scalar code, and LLVM maps each operation onto whatever vector
instructions the processor has. A plain number in an expression is copied to every lane.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 16
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTS = ir.VectorType(ir.IntType(32), LANES)
# A near-minimax polynomial for 2**f on [0, 1), highest power first; relative error under 5e-6.
_EXP2 = (0.01353417, 0.05201146, 0.24144275, 0.69300383, 1.00000259)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_lanes = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


def _constant(value: float, kind: ir.VectorType = _FLOATS) -> ir.Constant:
    return ir.Constant(kind, [value] * LANES)


def _as_lanes(context: Any, builder: Any, value: Any, numba_type: Any) -> Any:
    if numba_type == _lanes:
        return value
    single = context.cast(builder, value, numba_type, types.float32)
    first = builder.insert_element(_constant(0.0), single, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _constant(0, _INTS))


def _elementwise(emit: Callable[..., Any], *argument_types: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs = zip(arguments, signature.args, strict=True)
        return emit(builder, *(_as_lanes(context, builder, *pair) for pair in pairs))

    return _lanes(*argument_types), generate


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.gep(builder.bitcast(array.data, _FLOATS.as_pointer()), [index])


def _holds_lanes(array: Any) -> bool:
    return isinstance(array, types.Array) and array.dtype == types.float32 and array.layout == "C"


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """The `index`-th group of sixteen numbers in a contiguous array. Bounds are not checked."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return (_lanes(array, index), generate) if _holds_lanes(array) else None


@intrinsic
def store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        lanes = _as_lanes(context, builder, arguments[2], signature.args[2])
        builder.store(lanes, _address(context, builder, signature, arguments), align=4)

    return (types.void(array, index, value), generate) if _holds_lanes(array) else None


@intrinsic
def spread(typing: Any, value: Any) -> Any:
    return _elementwise(lambda builder, lanes: lanes, value)


@intrinsic
def if_greater(typing: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    def emit(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", a, b), then, otherwise)

    return _elementwise(emit, a, b, then, otherwise)


@intrinsic
def exp(typing: Any, value: Any) -> Any:
    """e to a power between -80 and 80."""

    def emit(builder: Any, x: Any) -> Any:
        kind = ir.FunctionType(_FLOATS, [_FLOATS])
        floor = cgutils.get_or_insert_function(builder.module, kind, f"llvm.floor.v{LANES}f32")
        power = builder.fmul(x, _constant(math.log2(math.e)))
        whole = builder.call(floor, [power])
        fraction, result = builder.fsub(power, whole), _constant(_EXP2[0])
        for coefficient in _EXP2[1:]:
            product = builder.fmul(result, fraction, flags=["contract"])
            result = builder.fadd(product, _constant(coefficient), flags=["contract"])
        # Adding to the exponent's bits multiplies by 2**whole.
        shift = builder.shl(builder.fptosi(whole, _INTS), _constant(23, _INTS))
        return builder.bitcast(builder.add(builder.bitcast(result, _INTS), shift), _FLOATS)

    return _elementwise(emit, value)


def larger(a: Any, b: Any) -> Any:
    """`max` for numbers and lanes alike."""
    return max(a, b)


@overload(larger, strict=False)
def _larger(a: Any, b: Any) -> Any:
    return (lambda a, b: if_greater(a, b, a, b)) if _lanes in (a, b) else lambda a, b: max(a, b)


def _define(symbol: Callable[..., Any], instruction: str) -> None:
    @intrinsic
    def apply(typing: Any, a: Any, b: Any) -> Any:
        def emit(builder: Any, a: Any, b: Any) -> Any:
            return getattr(builder, instruction)(a, b, flags=["contract"])

        return _elementwise(emit, a, b)

    @overload(symbol, strict=False)
    def implement(a: Any, b: Any) -> Any:
        return (lambda a, b: apply(a, b)) if _lanes in (a, b) else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
