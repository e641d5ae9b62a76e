"""Transformations of functions. They change no `.grad`, and can be nested in any order.

Derivatives are Variables if you pass a Variable, or if f uses one that requires a gradient (such as
a model's Parameters, outside `no_grad`). Otherwise they are plain arrays, as SciPy expects.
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
