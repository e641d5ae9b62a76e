"""The methods and operators that a Variable shares with an array, beyond those of the book.

Each runs the rule of a NumPy function, and returns a Variable.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from dezero.backend import Axis, is_array
from dezero.core.rules import RULES, NoRule

if TYPE_CHECKING:
    from dezero.core.variable import Operand, Variable


def _run(name: str, *args: Any, **options: Any) -> Variable:
    try:
        return RULES[f"numpy.{name}"](*args, **options)  # type: ignore[no-any-return]
    except NoRule as argument:
        raise TypeError(
            f"Variable.{name} does not support {argument}. Call it on v.data to get an array."
        ) from None


def _operator(name: str, x0: Any, x1: Any) -> Variable:
    # With an array on its left, Python calls NumPy's ufunc. So do the same with one on the right.
    if is_array(x1) or isinstance(x1, np.generic):
        return getattr(np, name)(x0, x1)  # type: ignore[no-any-return]
    return _run(name, x0, x1)


class ArrayMethods:
    """A base class of Variable, which keeps these out of the file that a learner reads."""

    def __pos__(self) -> Variable:
        return _run("positive", self)

    def __mod__(self, other: Operand) -> Variable:
        return _operator("remainder", self, other)

    def __rmod__(self, other: Operand) -> Variable:
        return _operator("remainder", other, self)

    def __floordiv__(self, other: Operand) -> Variable:
        return _operator("floor_divide", self, other)

    def __rfloordiv__(self, other: Operand) -> Variable:
        return _operator("floor_divide", other, self)

    def __and__(self, other: Operand) -> Variable:
        return _operator("bitwise_and", self, other)

    def __or__(self, other: Operand) -> Variable:
        return _operator("bitwise_or", self, other)

    def __xor__(self, other: Operand) -> Variable:
        return _operator("bitwise_xor", self, other)

    __rand__, __ror__, __rxor__ = __and__, __or__, __xor__

    def __invert__(self) -> Variable:
        return _run("invert", self)

    @property
    def real(self) -> Variable:
        return _run("real", self)

    @property
    def imag(self) -> Variable:
        return _run("imag", self)

    @property
    def mT(self) -> Variable:
        return _run("matrix_transpose", self)

    def conj(self) -> Variable:
        """The complex conjugate."""
        return _run("conjugate", self)

    conjugate = conj

    def astype(self, dtype: Any, *, copy: bool = True) -> Variable:
        """The values in another dtype. Integers and booleans let no gradient through."""
        return _run("astype", self, dtype, copy=copy)

    def copy(self) -> Variable:
        """A copy of the data, through which gradients flow."""
        return _run("copy", self)

    def ravel(self, order: str = "C") -> Variable:
        """All the elements in one vector."""
        return _run("ravel", self, order)

    def flatten(self, order: str = "C") -> Variable:
        """A copy of all the elements, in one vector. `F.flatten` keeps the batch axis instead."""
        return self.ravel(order).copy()

    def squeeze(self, axis: Axis = None) -> Variable:
        """The same elements without the axes of length 1, or without `axis`."""
        return _run("squeeze", self, axis)

    def swapaxes(self, axis1: int, axis2: int) -> Variable:
        """The same elements with two axes exchanged."""
        return _run("swapaxes", self, axis1, axis2)

    def repeat(self, repeats: Any, axis: int | None = None) -> Variable:
        """Each element repeated, as by `np.repeat`."""
        return _run("repeat", self, repeats, axis)

    def diagonal(self, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Variable:
        """A diagonal, as by `np.diagonal`."""
        return _run("diagonal", self, offset, axis1, axis2)

    def trace(self, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Variable:
        """The sum of a diagonal."""
        return _run("trace", self, offset, axis1, axis2)

    def clip(self, min: Operand | None = None, max: Operand | None = None) -> Variable:
        """The values limited to [min, max]."""
        return _run("clip", self, min, max)

    def round(self, decimals: int = 0) -> Variable:
        """The rounded values, which let no gradient through."""
        return _run("round", self, decimals)

    def var(self, axis: Axis = None, *, ddof: int = 0, keepdims: bool = False) -> Variable:
        """The variance over `axis`, or over everything."""
        return _run("var", self, axis, ddof=ddof, keepdims=keepdims)

    def std(self, axis: Axis = None, *, ddof: int = 0, keepdims: bool = False) -> Variable:
        """The standard deviation over `axis`, or over everything."""
        return _run("std", self, axis, ddof=ddof, keepdims=keepdims)

    def prod(self, axis: Axis = None, *, keepdims: bool = False) -> Variable:
        """The product over `axis`, or over everything."""
        return _run("prod", self, axis, keepdims=keepdims)

    def cumsum(self, axis: int | None = None) -> Variable:
        """The running sum along `axis`, or along all the elements."""
        return _run("cumsum", self, axis)

    def cumprod(self, axis: int | None = None) -> Variable:
        """The running product along `axis`, or along all the elements."""
        return _run("cumprod", self, axis)

    def argmax(self, axis: int | None = None, *, keepdims: bool = False) -> Variable:
        """The index of the first maximum."""
        return _run("argmax", self, axis, keepdims=keepdims)

    def argmin(self, axis: int | None = None, *, keepdims: bool = False) -> Variable:
        """The index of the first minimum."""
        return _run("argmin", self, axis, keepdims=keepdims)

    def any(self, axis: Axis = None, *, keepdims: bool = False) -> Variable:
        """Whether any element is True, or not zero."""
        return _run("any", self, axis, keepdims=keepdims)

    def all(self, axis: Axis = None, *, keepdims: bool = False) -> Variable:
        """Whether all elements are True, or not zero."""
        return _run("all", self, axis, keepdims=keepdims)
