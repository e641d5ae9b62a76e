"""Conversions between dtypes."""

from typing import Any

import numpy as np

from dezero.core import Variable, constant
from dezero.core.complex_parts import gradient_for
from dezero.core.rules import NoRule
from dezero.functions.elementwise import AsType
from dezero.numpy_rules.registry import rule


class Cast(AsType, traceable=True, kind="elementwise linear"):
    """`AsType`, whose gradient also goes back to the precision of the input."""

    def backward(self, gy: Variable) -> Variable:
        x = self.inputs[0]
        return Cast(x.dtype)(gradient_for(x, gy)) if x.dtype.kind in "fc" else gy


@rule("numpy.astype")
def astype(x: Variable, dtype: Any, /, *, copy: bool = True) -> Variable:
    dtype = np.dtype(dtype)
    if dtype.kind not in "biufc":
        raise NoRule(f"the dtype {dtype}, which is not one of numbers")
    if dtype == x.dtype and not copy:
        return x
    return Cast(dtype)(x if dtype.kind in "fc" else constant(x))


def with_dtype(x: Variable, dtype: Any) -> Variable:
    """x, converted if a function's argument `dtype` asks for that."""
    return x if dtype is None else astype(x, dtype, copy=False)
