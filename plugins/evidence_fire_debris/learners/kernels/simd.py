"""Two 256-bit values for the kernels: `Floats`, eight float32, and `Bits`, a set of 256 rows.

numba has no vector type and does not vectorise loops this short. These few operations are
LLVM's portable ones: AVX on x86, NEON on ARM, plain arithmetic elsewhere, with the same results.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types

WIDTH = 8  # Numbers in one Floats.
WORDS = 4  # 64-bit words in one Bits.

# These exist only inside compiled code, where a type checker cannot follow them.
Floats = Any
_numba: Any = extending

_IR_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_IR_INTEGERS = ir.VectorType(ir.IntType(32), WIDTH)
_IR_WORDS = ir.VectorType(ir.IntType(64), WORDS)


class _Vector(types.Type):
    pass


_FLOATS, _BITS = _Vector("Floats"), _Vector("Bits")


@_numba.register_model(_Vector)  # type: ignore[untyped-decorator]
def _model(manager: Any, vector: _Vector) -> Any:
    stored = _IR_FLOATS if vector == _FLOATS else _IR_WORDS
    return _numba.models.PrimitiveModel(manager, vector, stored)


def _intrinsic(signature: Any) -> Callable[[Any], Callable[..., Any]]:
    """Let kernels call a function that writes LLVM instructions. It gets an array as a pointer."""

    def define(write: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
            first, *rest = arguments
            if isinstance(signature.args[0], types.Array):
                first = context.make_array(signature.args[0])(context, builder, first).data
            result = write(builder, first, *rest)
            return context.get_dummy_value() if result is None else result

        return _numba.intrinsic(functools.wraps(write)(lambda *_: (signature, emit)))

    return define


def _repeat(builder: Any, single: Any, vector: Any) -> Any:
    first = builder.insert_element(vector(None), single, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), vector.count)(None))


def _address(builder: Any, array: Any, place: Any, vector: Any) -> Any:
    return builder.gep(builder.bitcast(array, vector.as_pointer()), [place])


@_intrinsic(_FLOATS(types.float32))
def broadcast(builder: Any, number: Any) -> Any:
    """The same number in every element."""
    return _repeat(builder, number, _IR_FLOATS)


@_intrinsic(_FLOATS(types.int32[::1], types.intp))
def floats_at(builder: Any, array: Any, place: Any) -> Any:
    """Items WIDTH * place onward of an int32 array."""
    integers = builder.load(_address(builder, array, place, _IR_INTEGERS), align=4)
    return builder.sitofp(integers, _IR_FLOATS)


@_intrinsic(types.float32(_FLOATS, types.intp))
def element_of(builder: Any, floats: Any, place: Any) -> Any:
    return builder.extract_element(floats, place)


@_intrinsic(_FLOATS(_FLOATS, _FLOATS, _FLOATS, _FLOATS))
def where_above(builder: Any, first: Any, second: Any, then: Any, otherwise: Any) -> Any:
    """For each element, `then` if first > second, else `otherwise`. NaN is above nothing."""
    return builder.select(builder.fcmp_ordered(">", first, second), then, otherwise)


@_intrinsic(_BITS(types.int64))
def all_bits(builder: Any, bit: Any) -> Any:
    """Every bit set if `bit` is 1, and none if it is 0."""
    return _repeat(builder, builder.neg(bit), _IR_WORDS)


@_intrinsic(_BITS(types.int64[::1], types.intp))
def bits_at(builder: Any, array: Any, place: Any) -> Any:
    """Words WORDS * place onward of an int64 array."""
    return builder.load(_address(builder, array, place, _IR_WORDS), align=8)


@_intrinsic(types.void(types.int64[::1], types.intp, _BITS))
def put_bits(builder: Any, array: Any, place: Any, bits: Any) -> None:
    """The reverse of `bits_at`."""
    builder.store(bits, _address(builder, array, place, _IR_WORDS), align=8)


@_intrinsic(types.boolean(_BITS))
def any_bit(builder: Any, bits: Any) -> Any:
    whole = ir.IntType(64 * WORDS)
    return builder.icmp_unsigned("!=", builder.bitcast(bits, whole), whole(0))


@_intrinsic(types.int64(types.int64))
def count_bits(builder: Any, word: Any) -> Any:
    """How many bits of one word are set."""
    return builder.ctpop(word)


def _define(operation: Callable[..., Any], vector: _Vector, instruction: str) -> None:
    """Let a Python operator work on two vectors, as one LLVM instruction."""

    def result_type(context: Any) -> Any:
        return lambda first, second: vector if first == second == vector else None

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*arguments)

    _numba.type_callable(operation)(result_type)
    _numba.lower_builtin(operation, _Vector, _Vector)(emit)


_define(operator.add, _FLOATS, "fadd")
_define(operator.sub, _FLOATS, "fsub")
_define(operator.mul, _FLOATS, "fmul")
_define(operator.truediv, _FLOATS, "fdiv")
_define(operator.and_, _BITS, "and_")
_define(operator.or_, _BITS, "or_")
_define(operator.xor, _BITS, "xor")
