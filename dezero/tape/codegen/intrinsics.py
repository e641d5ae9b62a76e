"""The functions that kernels call. They are LLVM code with no branch, so that loops vectorize.

Numba's own exp and tanh call the C library for each element, which is ten times slower than NumPy.
This is the only module that needs Numba to be imported, and only kernels import it.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

# Kernels see every name here: these, and the intrinsics below.
inf = math.inf
float32, float64 = np.float32, np.float64
int8, int16, int32, int64 = np.int8, np.int16, np.int32, np.int64
uint8, uint16, uint32, uint64 = np.uint8, np.uint16, np.uint32, np.uint64


@intrinsic
def unaliased(context: Any) -> Any:
    """Promise that an element written through one pointer is not accessed through another."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        for argument in builder.function.args:
            if isinstance(argument.type, ir.PointerType):
                argument.add_attribute("noalias")

    return types.void(), generate


@intrinsic(prefer_literal=True)
def call_row(context: Any, row: Any, count: Any) -> Any:
    """Call row[0](row[1], ..., row[count]). A C function can ignore extra arguments."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        slots = [builder.gep(args[0], [ir.IntType(32)(i)]) for i in range(1 + count.literal_value)]
        target, *words = map(builder.load, slots)
        kind = ir.FunctionType(ir.VoidType(), [word.type for word in words])
        builder.call(builder.inttoptr(target, kind.as_pointer()), words)

    return types.void(row, count), generate


@intrinsic
def select(context: Any, condition: Any, a: Any, b: Any) -> Any:
    return a(condition, a, a), lambda context, builder, signature, args: builder.select(*args)


def _unary(build: Callable[[Any, Any], Any]) -> Any:
    def typed(context: Any, x: Any) -> Any:
        return x(x), lambda context, builder, signature, args: build(builder, *args)

    return intrinsic(typed)


def _binary(build: Callable[[Any, Any, Any], Any]) -> Any:
    def typed(context: Any, a: Any, b: Any) -> Any:
        return a(a, a), lambda context, builder, signature, args: build(builder, *args)

    return intrinsic(typed)


def _llvm(builder: Any, name: str, *args: Any) -> Any:
    """One of LLVM's own functions on floats of one type. Python numbers become constants."""
    kind = args[0].type
    signature = ir.FunctionType(kind, [kind] * len(args))
    function = builder.module.declare_intrinsic(f"llvm.{name}", [kind], signature)
    return builder.call(function, [a if isinstance(a, ir.Value) else kind(a) for a in args])


sqrt = _unary(lambda builder, x: _llvm(builder, "sqrt", x))
maximum = _binary(lambda builder, a, b: _llvm(builder, "maximum", a, b))  # NaN propagates
minimum = _binary(lambda builder, a, b: _llvm(builder, "minimum", a, b))
add_in_any_order = _binary(lambda builder, a, b: builder.fadd(a, b, flags=["reassoc"]))


def _info(x: Any) -> Any:
    return np.finfo(np.float32 if isinstance(x.type, ir.FloatType) else np.float64)


def _clamp(builder: Any, x: Any, limit: float, comparison: str = ">") -> Any:
    """`limit` if `x comparison limit` holds, or else x. A NaN stays NaN."""
    return builder.select(builder.fcmp_ordered(comparison, x, x.type(limit)), x.type(limit), x)


def _split_exp(builder: Any, x: Any) -> tuple[Any, Any]:
    """An integer n, and q such that exp(x) = 2**n * (1 + q)."""
    info = _info(x)
    integer = ir.IntType(info.bits)
    # Adding 1.5 * 2**mantissa rounds to a whole number, and leaves that in the low bits.
    shift = x.type(1.5 * 2.0**info.nmant)
    shifted = _llvm(builder, "fmuladd", x, 1 / math.log(2), shift)
    n = builder.sub(builder.bitcast(shifted, integer), builder.bitcast(shift, integer))
    whole = builder.fsub(shifted, shift)
    # r = x - n * log(2), with log(2) in two parts. The first has few bits, so its product is exact.
    r = _llvm(builder, "fmuladd", whole, -0.693359375, x)
    r = _llvm(builder, "fmuladd", whole, 2.1219444005469058277e-4, r)
    # |r| <= log(2) / 2, where this many terms of the series of exp(r) - 1 give full precision.
    terms = 7 if info.bits == 32 else 13
    square = builder.fmul(r, r)
    # Pairs of terms are independent, so the CPU can overlap them, unlike in Horner's rule.
    pairs = [
        _llvm(builder, "fmuladd", r, 1 / math.factorial(k + 1), 1 / math.factorial(k))
        for k in range(2, terms, 2)
    ]
    tail = pairs.pop()
    for pair in reversed(pairs):
        tail = _llvm(builder, "fmuladd", square, tail, pair)
    return n, _llvm(builder, "fmuladd", square, tail, r)


def _power_of_two(builder: Any, n: Any, like: Any) -> Any:
    info = _info(like)
    exponent = builder.add(n, n.type(info.maxexp - 1))
    return builder.bitcast(builder.shl(exponent, n.type(info.nmant)), like.type)


@_unary
def exp(builder: Any, x: Any) -> Any:
    limit = 0.75 * _info(x).maxexp + 10  # beyond it, the result is infinite or 0 in any case
    n, q = _split_exp(builder, _clamp(builder, _clamp(builder, x, limit), -limit, "<"))
    half = builder.ashr(n, n.type(1))  # 2**n in two factors, since it may not be a normal float
    first, second = (_power_of_two(builder, k, x) for k in (half, builder.sub(n, half)))
    return builder.fmul(_llvm(builder, "fmuladd", q, first, first), second)


@_unary
def tanh(builder: Any, x: Any) -> Any:
    """e / (e + 2) for e = exp(2 |x|) - 1, which is accurate near 0 too."""
    size = _clamp(builder, _llvm(builder, "fabs", x), 20.0)
    n, q = _split_exp(builder, builder.fadd(size, size))
    power = _power_of_two(builder, n, x)
    e = _llvm(builder, "fmuladd", q, power, builder.fsub(power, x.type(1.0)))
    return _llvm(builder, "copysign", builder.fdiv(e, builder.fadd(e, x.type(2.0))), x)
