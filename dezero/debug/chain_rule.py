"""The chain rule at one node, written as equations that the stepper shows."""

from typing import Any, TypeAlias

import numpy as np

from dezero.core import Function, Variable, extend, lift
from dezero.debug.dot import describe, is_small
from dezero.tracing.watcher import suspended

Term: TypeAlias = tuple[str, str, list[str]]  # the sign before it, its label, and lines of text
Equation: TypeAlias = list[Term]


def values(x: Variable) -> list[str]:
    """The elements of a small Variable. A large one shows its shape: norms do not multiply."""
    return describe(extend.array_of(x)) if is_small(x.shape) else [f"shape {x.shape}"]


def multiplications(
    f: Function, gys: list[Any], pairs: list[tuple[Variable, Variable]]
) -> tuple[str, list[Equation]]:
    """A note on what `f.backward` computed, and an equation for each input and its gradient."""
    incoming = [line for gy in gys for line in (["zeros (unused)"] if gy is None else values(gy))]
    first: Term = ("", "incoming gradient" + "s" * (len(gys) > 1), incoming)
    derivatives = local_derivatives(f, gys, pairs)
    if derivatives is None:
        output = f"output {gys[0].shape}" if len(gys) == 1 else f"{len(gys)} outputs"
        note = "Its backward computes a vector-Jacobian product, and returns only the product."
        return note, [
            [
                first,
                ("×", "Jacobian", [output, f"input {x.shape}"]),
                ("=", "contribution", values(gx)),
            ]
            for x, gx in pairs
        ]

    equations: list[Equation] = []
    for (x, gx), derivative in zip(pairs, derivatives, strict=True):
        equation = [first, ("×", "local derivative", values(derivative))]
        if derivative.shape != x.shape:  # x was broadcast, so each element had several uses
            equation += [("=", "product", values(gys[0] * derivative))]
            equation += [("→", f"summed to shape {x.shape}", values(gx))]
        else:
            equation += [("=", "contribution", values(gx))]
        equations.append(equation)
    return "Arrays are multiplied element by element." if gys[0].size > 1 else "", equations


def local_derivatives(
    f: Function, gys: list[Any], pairs: list[tuple[Variable, Variable]]
) -> list[Variable] | None:
    """For each pair, the factor that multiplied the incoming gradient, if there is such a factor.

    There is one if f is elementwise or its output is one number. `backward` returns it when given
    ones, whereas dividing by the incoming gradient would fail at zero. That is a second call, so
    it is made only for built-in operations: a user's `backward` may count its calls or be random.
    """
    is_built_in = type(f).__module__.startswith(("dezero.core.", "dezero.functions."))
    if not (is_built_in and extend.is_traceable(f) and len(gys) == 1):
        return None
    (gy,) = gys
    if "elementwise" not in extend.kinds(f) and gy.size != 1:
        return None
    if any(x.dtype.kind == "c" for x in [gy, *(x for x, _ in pairs)]):
        return None  # the factor would be a conjugate, or there would be two

    with suspended(), np.errstate(all="ignore"):
        ones = extend.array_of(gy).copy()
        ones[...] = 1
        results = f.backward(lift(ones))
    results = results if isinstance(results, tuple | list) else [results]
    return [d for d, needed in zip(results, f.needs) if needed and d is not None]
