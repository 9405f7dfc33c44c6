"""Vectors for the kernels, since numba has no such type and vectorises few of these loops.

The forest uses `Floats`, eight float32, and `Bits`, a set of 256 rows. The SVM uses `Singles` and
`Doubles`, a float32 or a float64 for each of 64 rows. The operations are LLVM's portable ones: AVX
on x86, NEON on ARM, plain arithmetic elsewhere.
"""

import inspect
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numpy.typing import DTypeLike

from evidence_core import Array

from .compiling import step

WIDTH = 8  # Numbers in one Floats.
WORDS = 4  # 64-bit words in one Bits.
LANES = 64  # Numbers in one Singles or Doubles: several registers, whose work overlaps.
CACHE_LINE = 64

# These exist only inside compiled code, where a type checker cannot follow them.
Floats = Any
Singles = Any
Doubles = Any
_numba: Any = extending


class _Vector(types.Type):
    def __init__(self, name: str, number: Any, count: int) -> None:
        super().__init__(name)
        self.number, self.count = number, count


_FLOATS, _BITS = _Vector("Floats", types.float32, WIDTH), _Vector("Bits", types.int64, WORDS)
_SINGLES = _Vector("Singles", types.float32, LANES)
_DOUBLES = _Vector("Doubles", types.float64, LANES)
_HELD_IN = {vector.number: vector for vector in (_BITS, _SINGLES, _DOUBLES)}


@_numba.register_model(_Vector)  # type: ignore[untyped-decorator]
def _model(manager: Any, vector: _Vector) -> Any:
    stored = ir.VectorType(manager.lookup(vector.number).get_value_type(), vector.count)
    return _numba.models.PrimitiveModel(manager, vector, stored)


def aligned(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """An empty array that starts on a cache line, so that no register straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.empty(size + CACHE_LINE, np.uint8)
    return room[-room.ctypes.data % CACHE_LINE :][:size].view(dtype).reshape(shape)


def _intrinsic(signature_for: Callable[..., Any]) -> Callable[[Any], Callable[..., Any]]:
    """Let kernels call a function that writes LLVM instructions.

    It is given the builder, the LLVM type of its result, and its arguments: an array as a pointer.
    """

    def define(write: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            first, *rest = arguments
            if isinstance(signature.args[0], types.Array):
                first = context.make_array(signature.args[0])(context, builder, first).data
            result = write(builder, context.get_value_type(signature.return_type), first, *rest)
            return context.get_dummy_value() if result is None else result

        def typed(_: Any, *given: Any) -> Any:
            return signature_for(*given), emit

        # numba reads the parameters from the signature, and takes the first for its own context.
        parameters = list(inspect.signature(write).parameters.values())
        typed.__signature__ = inspect.Signature(parameters[1:])  # type: ignore[attr-defined]
        typed.__name__ = write.__name__
        return _numba.intrinsic(typed)

    return define


def _alike(first: _Vector, *others: _Vector) -> Any:
    """The signature of a function from vectors of one type to another of that type."""
    return first(*[first] * (1 + len(others)))


def _repeat(builder: Any, single: Any, vector: Any) -> Any:
    first = builder.insert_element(vector(None), single, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), vector.count)(None))


def _address(builder: Any, array: Any, place: Any, vector: Any) -> Any:
    return builder.gep(builder.bitcast(array, vector.as_pointer()), [place])


def _call(builder: Any, name: str, result: Any, *vectors: Any) -> Any:
    """One of LLVM's own functions, whose name ends in the type of its arguments."""
    kind = vectors[0].type
    function = cgutils.get_or_insert_function(  # type: ignore[no-untyped-call]
        builder.module,
        ir.FunctionType(result, [kind] * len(vectors)),
        f"llvm.{name}.v{kind.count}{kind.element.intrinsic_name}",
    )
    return builder.call(function, vectors)


def _broadcast_to(vector: _Vector) -> Callable[..., Any]:
    """A function that puts the same number in every element."""

    @_intrinsic(lambda _: vector(vector.number))
    def broadcast(builder: Any, result: Any, number: Any) -> Any:
        return _repeat(builder, number, result)

    return broadcast


floats, doubles = _broadcast_to(_FLOATS), _broadcast_to(_DOUBLES)


@_intrinsic(lambda array, _: _HELD_IN[array.dtype](array, array.dtype))
def like(builder: Any, result: Any, array: Any, number: Any) -> Any:
    """The same number in every element of the kind of vector that this array holds."""
    return _repeat(builder, number, result)


@_intrinsic(lambda _: _BITS(types.int64))
def all_bits(builder: Any, result: Any, bit: Any) -> Any:
    """Every bit set if `bit` is 1, and none if it is 0."""
    return _repeat(builder, builder.neg(bit), result)


@_intrinsic(lambda array, _: _HELD_IN[array.dtype](array, types.intp))
def vector_at(builder: Any, result: Any, array: Any, place: Any) -> Any:
    """Vector number `place` of a contiguous array: Bits, Singles or Doubles, by its type."""
    return builder.load(_address(builder, array, place, result), align=4)


@_intrinsic(lambda array, *_: types.void(array, types.intp, _HELD_IN[array.dtype]))
def put_vector(builder: Any, _: Any, array: Any, place: Any, vector: Any) -> None:
    """The reverse of `vector_at`."""
    builder.store(vector, _address(builder, array, place, vector.type), align=4)


@_intrinsic(lambda *_: _FLOATS(types.int32[::1], types.intp))
def floats_at(builder: Any, result: Any, array: Any, place: Any) -> Any:
    """Items WIDTH * place onward of an int32 array."""
    address = _address(builder, array, place, ir.VectorType(ir.IntType(32), WIDTH))
    return builder.sitofp(builder.load(address, align=4), result)


@_intrinsic(lambda vector, _: vector.number(vector, types.intp))
def element_of(builder: Any, _: Any, vector: Any, place: Any) -> Any:
    return builder.extract_element(vector, place)


@_intrinsic(_alike)
def where_above(builder: Any, _: Any, first: Any, second: Any, then: Any, otherwise: Any) -> Any:
    """For each element, `then` if first > second, else `otherwise`. NaN is above nothing."""
    return builder.select(builder.fcmp_ordered(">", first, second), then, otherwise)


@step
def keep_better(score: Any, choice: Any, best: tuple[Any, Any]) -> tuple[Any, Any]:
    """For each element, the higher score and the choice that gave it. A tie keeps the earlier."""
    best_score, best_choice = best
    best_choice = where_above(score, best_score, choice, best_choice)
    return where_above(score, best_score, score, best_score), best_choice


@_intrinsic(_alike)
def multiply_add(builder: Any, result: Any, first: Any, second: Any, added: Any) -> Any:
    """Rounded once on processors that can, which is nearly all, and twice on the others."""
    return _call(builder, "fmuladd", result, first, second, added)


@_intrinsic(_alike)
def rounded(builder: Any, result: Any, vector: Any) -> Any:
    return _call(builder, "rint", result, vector)


@_intrinsic(lambda vector: _SINGLES(vector))
def power_of_two(builder: Any, result: Any, whole: Any) -> Any:
    """For whole numbers from -126 to 127, written straight into the exponent of a float32."""
    integers = ir.VectorType(ir.IntType(32), LANES)
    biased = builder.add(builder.fptosi(whole, integers), integers([127] * LANES))
    return builder.bitcast(builder.shl(biased, integers([23] * LANES)), result)


@_intrinsic(lambda vector: _SINGLES(vector))
def narrowed(builder: Any, result: Any, vector: Any) -> Any:
    return builder.fptrunc(vector, result)  # Singles pass unchanged.


@_intrinsic(lambda _: _DOUBLES(_SINGLES))
def widened(builder: Any, result: Any, vector: Any) -> Any:
    return builder.fpext(vector, result)


@_intrinsic(lambda vector: vector.number(vector))
def largest(builder: Any, result: Any, vector: Any) -> Any:
    """The largest element, where none is NaN."""
    call = _call(builder, "vector.reduce.fmax", result, vector)
    call.fastmath.add("nnan")
    return call


@_intrinsic(lambda _: types.boolean(_BITS))
def any_bit(builder: Any, _: Any, bits: Any) -> Any:
    whole = ir.IntType(64 * WORDS)
    return builder.icmp_unsigned("!=", builder.bitcast(bits, whole), whole(0))


@_intrinsic(lambda _: types.int64(types.int64))
def count_bits(builder: Any, _: Any, word: Any) -> Any:
    """How many bits of one word are set."""
    return builder.ctpop(word)


def _define(operation: Callable[..., Any], instruction: str) -> None:
    """Let a Python operator work on two vectors of one type, as one LLVM instruction."""

    def result_type(context: Any) -> Any:
        return lambda left, right: left if isinstance(left, _Vector) and left == right else None

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*arguments)

    _numba.type_callable(operation)(result_type)
    _numba.lower_builtin(operation, _Vector, _Vector)(emit)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
_define(operator.and_, "and_")
_define(operator.or_, "or_")
_define(operator.xor, "xor")
