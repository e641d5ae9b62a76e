"""Transformations of functions. They change no `.grad`, and can be nested in any order.

Derivatives are Variables if you pass a Variable, or if f uses one that requires a gradient (such as
a model's Parameters, outside `no_grad`). Otherwise they are plain arrays, as SciPy expects.
Arguments and results may be nested dicts, lists and tuples.
"""

from dezero.calculus.batching.vmap import vmap as vmap
from dezero.calculus.derivatives import (
    gradient as gradient,
    hessian as hessian,
    jacobian as jacobian,
    value_and_grad as value_and_grad,
)
from dezero.calculus.forward import jet as jet, jvp as jvp, laplacian as laplacian
from dezero.calculus.loops.scan import scan as scan
from dezero.calculus.parameters import (
    flatten_params as flatten_params,
    functional_call as functional_call,
    unflatten_params as unflatten_params,
)
from dezero.calculus.products import hvp as hvp, vjp as vjp
from dezero.calculus.recomputation import recompute as recompute

__all__ = [name for name, x in globals().items() if callable(x)]
