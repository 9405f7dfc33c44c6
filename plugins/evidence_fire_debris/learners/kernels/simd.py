"""Two 256-bit values for the kernels: eight float32 `Lanes`, and `Bits`, a set of 256 rows.

numba has no vector type and does not vectorise loops this short. These few operations are
LLVM's portable ones: AVX on x86, NEON on ARM, plain arithmetic elsewhere, with the same results.
Each `intrinsic` gives its signature and a function that writes its instructions.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types

WIDTH = 8  # Numbers in one Lanes.
WORDS = 4  # 64-bit words in one Bits.

# These exist only inside compiled code, where a type checker cannot follow them.
Lanes = Any
_numba: Any = extending
intrinsic: Callable[[Any], Callable[..., Any]] = _numba.intrinsic

_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(32), WIDTH)
_WORDS = ir.VectorType(ir.IntType(64), WORDS)


class _Vector(types.Type):
    pass


_LANES, _BITS = _Vector("Lanes"), _Vector("Bits")


def _model(manager: Any, vector: _Vector) -> Any:
    return _numba.models.PrimitiveModel(manager, vector, _FLOATS if vector == _LANES else _WORDS)


_numba.register_model(_Vector)(_model)


def _repeat(builder: Any, single: Any, vector: Any) -> Any:
    first = builder.insert_element(vector(None), single, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), vector.count)(None))


def _address(context: Any, builder: Any, signature: Any, arguments: Any, vector: Any) -> Any:
    """Where the n-th vector of a contiguous array lies. The first arguments are the array and n."""
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(builder.bitcast(data, vector.as_pointer()), [arguments[1]])


@intrinsic
def spread(_: Any, number: Any) -> Any:
    """The same number in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        single = context.cast(builder, arguments[0], signature.args[0], types.float32)
        return _repeat(builder, single, _FLOATS)

    return _LANES(number), emit


@intrinsic
def lanes_at(_: Any, array: Any, place: Any) -> Any:
    """Items WIDTH * place onward of an int32 array."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments, _INTEGERS)
        return builder.sitofp(builder.load(address, align=4), _FLOATS)

    return _LANES(types.int32[::1], types.intp), emit


@intrinsic
def lane_of(_: Any, lanes: Any, lane: Any) -> Any:
    """The number in one lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.extract_element(*arguments)

    return types.float32(_LANES, types.intp), emit


@intrinsic
def where_above(_: Any, first: Any, second: Any, then: Any, otherwise: Any) -> Any:
    """Lane by lane, `then` if first > second, else `otherwise`. NaN is above nothing."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments[:2]), *arguments[2:])

    return _LANES(_LANES, _LANES, _LANES, _LANES), emit


@intrinsic
def all_bits(_: Any, bit: Any) -> Any:
    """Every bit set if `bit` is 1, and none if it is 0."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _repeat(builder, builder.neg(arguments[0]), _WORDS)

    return _BITS(types.int64), emit


@intrinsic
def bits_at(_: Any, array: Any, place: Any) -> Any:
    """Words WORDS * place onward of an int64 array."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments, _WORDS), align=8)

    return _BITS(types.int64[::1], types.intp), emit


@intrinsic
def put_bits(_: Any, array: Any, place: Any, bits: Any) -> Any:
    """The reverse of `bits_at`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments, _WORDS)
        builder.store(arguments[2], address, align=8)
        return context.get_dummy_value()

    return types.void(types.int64[::1], types.intp, _BITS), emit


@intrinsic
def any_bit(_: Any, bits: Any) -> Any:
    """Whether any bit is set."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        whole = ir.IntType(64 * WORDS)
        return builder.icmp_unsigned("!=", builder.bitcast(arguments[0], whole), whole(0))

    return types.boolean(_BITS), emit


@intrinsic
def count_bits(_: Any, word: Any) -> Any:
    """How many bits of one word are set."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), emit


def _define(operation: Callable[..., Any], vector: _Vector, instruction: str) -> None:
    """Let a Python operator work on two vectors, as one LLVM instruction."""

    def result_type(context: Any) -> Any:
        return lambda first, second: vector if first == second == vector else None

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*arguments)

    _numba.type_callable(operation)(result_type)
    _numba.lower_builtin(operation, _Vector, _Vector)(emit)


_define(operator.add, _LANES, "fadd")
_define(operator.sub, _LANES, "fsub")
_define(operator.mul, _LANES, "fmul")
_define(operator.truediv, _LANES, "fdiv")
_define(operator.and_, _BITS, "and_")
_define(operator.or_, _BITS, "or_")
_define(operator.xor, _BITS, "xor")
