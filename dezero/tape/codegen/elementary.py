"""exp, tanh, sin and cos as vector instructions: a reduction of the argument, and a polynomial.

The C library computes one number at a time. These are right to a few units in the last place.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from dezero.tape.codegen.llvm import Local, Value

_HALF_PI = Fraction("3.14159265358979323846264338327950288419716939937510582097494") / 2


def from_c(name: str, *xs: Value) -> Value:
    """A call of the C library for each lane."""
    code, dtype, lanes = xs[0].code, xs[0].dtype, max(x.lanes for x in xs)
    name += "f" * (dtype == np.float32)
    columns = zip(*[x.broadcast(lanes) for x in xs])
    return code.vector([code.call(name, column, dtype) for column in columns])


def _polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    """c0 + c1 x + ... by Estrin's scheme, whose steps the CPU can overlap, unlike Horner's."""
    terms = list(map(x.like, coefficients))
    while len(terms) > 1:
        pairs = [high.multiply_add(x, low) for low, high in zip(terms[::2], terms[1::2])]
        terms, x = pairs + terms[2 * len(pairs) :], x * x
    return terms[0]


def _rounded(x: Value, factor: float) -> tuple[Value, Value]:
    """The whole number nearest to x * factor, as an integer and as a float."""
    # Adding 1.5 * 2**mantissa rounds to a whole number, and leaves that in the low bits.
    shift, integer = x.like(1.5 * 2.0 ** np.finfo(x.dtype).nmant), f"i{x.dtype.itemsize}"
    shifted = x.multiply_add(factor, shift)
    return shifted.view(integer) - shift.view(integer), shifted - shift


def _clamp(x: Value, low: float, high: float) -> Value:
    """A NaN stays NaN."""
    x = (x > high).select(x.like(high), x)
    return (x < low).select(x.like(low), x)


def _split_exp(x: Value) -> tuple[Value, Value]:
    """An integer n, and q such that exp(x) = 2**n * (1 + q)."""
    n, whole = _rounded(x, 1 / math.log(2))
    # r = x - n * log(2), with log(2) in two parts. The first has few bits, so its product is exact.
    r = whole.multiply_add(2.1219444005469058277e-4, whole.multiply_add(-0.693359375, x))
    # |r| <= log(2) / 2, where this many terms of the series of exp(r) - 1 give full precision.
    terms = 7 if x.dtype == np.float32 else 13
    tail = _polynomial(r, [1 / math.factorial(k) for k in range(2, terms + 1)])
    return n, (r * r).multiply_add(tail, r)


def _power_of_two(n: Value, dtype: Any) -> Value:
    info = np.finfo(dtype)
    y: Value = (n + (info.maxexp - 1)) << info.nmant
    return y.view(dtype)


def exp(x: Value) -> Any:
    limit = 0.75 * np.finfo(x.dtype).maxexp + 10  # beyond it, the result is infinite or 0
    n, q = _split_exp(_clamp(x, -limit, limit))
    half = n >> 1  # 2**n in two factors, since it may not be a normal float
    first, second = _power_of_two(half, x.dtype), _power_of_two(n - half, x.dtype)
    return q.multiply_add(first, first) * second


def tanh(x: Value) -> Any:
    """e / (e + 2) for e = exp(2 |x|) - 1, which is accurate near 0 too."""
    size = x.intrinsic("fabs")
    size = (size > 20).select(size.like(20), size)
    n, q = _split_exp(size + size)
    power = _power_of_two(n, x.dtype)
    e = q.multiply_add(power, power - 1)
    return (e / (e + 2)).intrinsic("copysign", x)


def _parts_of_half_pi(bits: int) -> list[float]:
    """Four numbers whose sum is pi / 2. The first three have only so many bits."""
    parts, rest = [], _HALF_PI
    for i in (1, 2, 3):
        scale = 2 ** (i * bits - 1)
        parts.append(math.floor(rest * scale) / scale)
        rest -= Fraction(parts[-1])
    return [*parts, float(rest)]


def sin_or_cos(name: str, x: Value) -> Value:
    """With x = n * pi / 2 + r, the result is plus or minus the sine or the cosine of r."""
    n_bits, part_bits, terms = (11, 13, 5) if x.dtype == np.float32 else (20, 33, 8)
    (n, whole), r = _rounded(x, 2 / math.pi), x
    for part in _parts_of_half_pi(part_bits):  # the products are exact (Cody and Waite)
        r = whole.multiply_add(-part, r)
    square, signs = r * r, [(k, (-1) ** k) for k in range(1, terms + 1)]
    odd = _polynomial(square, [sign / math.factorial(2 * k + 1) for k, sign in signs])
    even = _polynomial(square, [sign / math.factorial(2 * k) for k, sign in signs])
    sine = (r * square).multiply_add(odd, r).intrinsic("copysign", r)  # so that sin(-0) is -0
    n += int(name == "cos")
    y = (n & 1).equals(0).select(sine, square.multiply_add(even, 1))
    result = Local((n & 2).equals(0).select(y, -y))

    code, is_large = x.code, x.intrinsic("fabs") > 2.0**n_bits
    with code.when(is_large.any()), code.range(0, x.lanes) as i, code.when(is_large.lane(i)):
        result.set(result.get().with_lane(i, from_c(name, x.lane(i))))
    return result.get()
