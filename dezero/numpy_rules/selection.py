"""Functions that choose between values."""

from typing import Any

import numpy as np

from dezero import functions as F
from dezero.core import Mask, Variable
from dezero.core.complex_parts import imag, is_complex, real
from dezero.core.rules import NoRule
from dezero.numpy_rules.registry import as_operand, rule


@rule("numpy.where")
def where(condition: Any, x: Any = None, y: Any = None, /) -> Variable:
    if x is None or y is None:
        raise NoRule("one argument")
    choices = [as_operand(x, [y]), as_operand(y, [x])]  # a number takes the other choice's dtype
    condition = as_operand(condition, choices)
    return F.where(condition if condition.dtype == bool else condition != 0, *choices)


@rule("numpy.select")
def select(condlist: Any, choicelist: list[Variable], default: Any = 0) -> Variable:
    if len(condlist) != len(choicelist) or not choicelist:
        raise ValueError(
            f"np.select got {len(condlist)} conditions and {len(choicelist)} choices. Give one "
            "choice for each condition."
        )
    y = default
    for condition, choice in zip(condlist[::-1], choicelist[::-1]):  # the first one wins
        y = where(condition, choice, y)
    return y  # type: ignore[no-any-return]


@rule("numpy.clip")
def clip(
    a: Variable,
    a_min: Variable | None = None,
    a_max: Variable | None = None,
    *,
    min: Variable | None = None,
    max: Variable | None = None,
) -> Variable:
    if (a_min is not None or a_max is not None) and (min is not None or max is not None):
        raise ValueError("np.clip takes either a_min and a_max, or min and max. Give one pair.")
    return F.clip(a, min if a_min is None else a_min, max if a_max is None else a_max)


@rule("numpy.nan_to_num")
def nan_to_num(x: Variable, *, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Variable:
    if is_complex(x):
        a, b = (nan_to_num(part(x), nan=nan, posinf=posinf, neginf=neginf) for part in (real, imag))
        return a + 1j * b
    if x.dtype.kind != "f":
        return x
    largest = np.finfo(x.dtype).max
    y = where(x == np.inf, largest if posinf is None else posinf, x)
    y = where(x == -np.inf, -largest if neginf is None else neginf, y)
    return where(Mask("isnan")(x), nan, y)
