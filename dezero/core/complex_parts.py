"""The real part, the imaginary part and the conjugate, and the convention for complex gradients.

The gradient of a real result L with respect to z = a + ib is dL/da - i dL/db, as in JAX. So a small
change dz changes L by Re(gz * dz). Three rules follow:

- A holomorphic operation multiplies gy by its complex derivative, with no conjugate. Its backward
  is the same as for real numbers.
- A real input has a real dz, so only the real part of its gradient counts. The sweep takes it.
- L falls fastest in the direction of -conj(gz).
"""

from typing import Any

from dezero.backend import Array, xp
from dezero.core import convert
from dezero.core.function import Function
from dezero.core.variable import Variable


class Real(Function, traceable=True, kind="elementwise linear"):
    def forward(self, z: Array) -> Any:
        return z.real

    def backward(self, gy: Variable) -> Variable:
        return gy + 0j


class Imag(Function, traceable=True, kind="elementwise linear"):
    def forward(self, z: Array) -> Any:
        return z.imag

    def backward(self, gy: Variable) -> Variable:
        return gy * -1j


class Conj(Function, traceable=True, kind="elementwise linear"):
    def forward(self, z: Array) -> Any:
        return xp.conjugate(z)

    def backward(self, gy: Variable) -> Variable:
        return conj(gy)


def is_complex(x: Variable | Array) -> bool:
    return x.dtype.kind == "c"


def real(z: Variable) -> Variable:
    return Real()(z) if is_complex(z) else z


def imag(z: Variable) -> Variable:
    return Imag()(z) if is_complex(z) else convert.zeros_like(z)


def conj(z: Variable) -> Variable:
    return Conj()(z) if is_complex(z) else z


def squared_abs(z: Variable) -> Variable:
    """|z|**2. Unlike `abs(z) ** 2`, it has the right second derivative at 0."""
    return real(z) ** 2 + imag(z) ** 2 if is_complex(z) else z**2


def gradient_for(x: Variable, gx: Variable) -> Variable:
    """gx as a gradient of x: its real part, if x is real."""
    return gx if is_complex(x) else real(gx)
