"""Calculus on functions. Nothing here touches a `.grad`, and everything nests in any order.

Derivatives come back as Variables if you pass a Variable, or if f uses one that a gradient can
reach (a model's Parameters, outside `no_grad`), and otherwise as plain arrays, as SciPy wants them.
"""

from dezero.calculus.derivatives import hessian, hvp, jacobian, jvp, value_and_grad, vjp
from dezero.calculus.parameters import flatten_params, functional_call, unflatten_params
from dezero.calculus.recomputation import recompute

__all__ = [
    "flatten_params",
    "functional_call",
    "hessian",
    "hvp",
    "jacobian",
    "jvp",
    "recompute",
    "unflatten_params",
    "value_and_grad",
    "vjp",
]
