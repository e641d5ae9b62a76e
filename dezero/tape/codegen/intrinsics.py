"""What kernels call. Each is a few LLVM instructions with no branch, so that loops vectorise.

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
    """Promise that no two pointers of the kernel reach an element that one of them writes."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        for argument in builder.function.args:
            if isinstance(argument.type, ir.PointerType):
                argument.add_attribute("noalias")

    return types.void(), generate


@intrinsic(prefer_literal=True)
def call_row(context: Any, row: Any, count: Any) -> Any:
    """Call the address in row[0] on the next `count`. C lets a function ignore extra arguments."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        places = [builder.gep(args[0], [ir.IntType(32)(i)]) for i in range(1 + count.literal_value)]
        target, *words = map(builder.load, places)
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
maximum = _binary(lambda builder, a, b: _llvm(builder, "maximum", a, b))  # NaN wins, as in NumPy
minimum = _binary(lambda builder, a, b: _llvm(builder, "minimum", a, b))
add_in_any_order = _binary(lambda builder, a, b: builder.fadd(a, b, flags=["reassoc"]))


def _info(x: Any) -> Any:
    return np.finfo(np.float32 if isinstance(x.type, ir.FloatType) else np.float64)


def _at_most(builder: Any, x: Any, limit: float, comparison: str = ">") -> Any:
    """x held to a limit. A NaN stays one."""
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
    # r = x - n * log(2), with log(2) in two parts, the first so short that its product is exact.
    r = _llvm(builder, "fmuladd", whole, -0.693359375, x)
    r = _llvm(builder, "fmuladd", whole, 2.1219444005469058277e-4, r)
    # |r| <= log(2) / 2, where this many terms of the series of exp(r) - 1 fill the mantissa.
    terms = 7 if info.bits == 32 else 13
    square = builder.fmul(r, r)
    # By pairs of terms, which do not wait for each other, where Horner's rule would wait for each.
    pairs = [
        _llvm(builder, "fmuladd", r, 1 / math.factorial(k + 1), 1 / math.factorial(k))
        for k in range(2, terms, 2)
    ]
    tail = pairs.pop()
    for pair in reversed(pairs):
        tail = _llvm(builder, "fmuladd", square, tail, pair)
    return n, _llvm(builder, "fmuladd", square, tail, r)


def _two_to_the(builder: Any, n: Any, like: Any) -> Any:
    info = _info(like)
    exponent = builder.add(n, n.type(info.maxexp - 1))
    return builder.bitcast(builder.shl(exponent, n.type(info.nmant)), like.type)


@_unary
def exp(builder: Any, x: Any) -> Any:
    limit = 0.75 * _info(x).maxexp + 10  # beyond it, the result is infinite or 0 in any case
    n, q = _split_exp(builder, _at_most(builder, _at_most(builder, x, limit), -limit, "<"))
    half = builder.ashr(n, n.type(1))  # 2**n in two factors, since it may not be a normal float
    first, second = (_two_to_the(builder, k, x) for k in (half, builder.sub(n, half)))
    return builder.fmul(_llvm(builder, "fmuladd", q, first, first), second)


@_unary
def tanh(builder: Any, x: Any) -> Any:
    """e / (e + 2) for e = exp(2 |x|) - 1, which is accurate near 0 too."""
    size = _at_most(builder, _llvm(builder, "fabs", x), 20.0)
    n, q = _split_exp(builder, builder.fadd(size, size))
    power = _two_to_the(builder, n, x)
    e = _llvm(builder, "fmuladd", q, power, builder.fsub(power, x.type(1.0)))
    return _llvm(builder, "copysign", builder.fdiv(e, builder.fadd(e, x.type(2.0))), x)
