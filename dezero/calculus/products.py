"""Products of Jacobians and Hessians with vectors, by backward passes. See `forward.py` for jvp."""

import inspect
from collections.abc import Callable
from typing import Any

from dezero import pytree
from dezero.backend import ArrayProxy, xp
from dezero.calculus.containers import lift_tree, stacked, stacked_shape
from dezero.calculus.evaluation import AnyFunction, Evaluation
from dezero.core import Variable, constant, extend, grad, lift, using_config
from dezero.core.complex_parts import imag, is_complex, real
from dezero.core.convert import zeros_like
from dezero.functions import concat
from dezero.functions.elementwise import as_floating


def vjp(f: AnyFunction, x: Any, v: Any) -> Any:
    """The vector-Jacobian product of f at x. v is structured like f(x), and the result like x.

    A tuple x holds several arguments of f, and gives a tuple.
    """
    call = evaluate_at("vjp", f, x, v)
    y = joined(call.ys)
    gxs = linear_in(call, "f(x)", v, lambda vs: grad(y, call.xs, joined(vs), call.create_graph))
    return call.returned(call.like_inputs(gxs))


def hvp(f: AnyFunction, x: Any, v: Any) -> Any:
    """The Hessian-vector product of a scalar f at x. v and the result are structured like x.

    A tuple x holds several arguments of f, and v and the result are then tuples too.
    """
    call = evaluate_at("hvp", f, x, v, scalar=True)
    differentiate = complex_vjp if is_complex(call.outputs) else grad
    gx = joined(differentiate(call.outputs, call.xs, None, True))
    results = linear_in(
        call, "x", v, lambda vs: differentiate(gx, call.xs, joined(vs), call.create_graph)
    )
    return call.returned(call.like_inputs(results))


def complex_vjp(
    y: Variable, xs: list[Variable], v: Variable | None, create_graph: bool
) -> list[Variable]:
    """Like `grad`, but a real x gets all of v @ J for a complex y, and not only its real part."""
    gxs = grad(y, xs, v, create_graph)
    if not is_complex(y) or all(map(is_complex, xs)):
        return gxs
    with using_config("enable_backprop", create_graph):
        v = constant(xp.ones_like(extend.array_of(y))) if v is None else v
        imaginary = grad(y, xs, -1j * v, create_graph)  # Im(v @ J) = Re(-i v @ J)
        return [a if is_complex(x) else a + 1j * b for x, a, b in zip(xs, gxs, imaginary)]


def joined(xs: list[Variable]) -> Variable:
    """xs as one Variable, so that one backward pass can start from all of them."""
    if len(xs) == 1:
        return xs[0]
    with using_config("enable_backprop", True):
        return concat([x.reshape(-1) for x in xs]) if xs else lift([])


def vectors(call: Evaluation, name: str, v: Any) -> list[Variable]:
    """The leaves of v, after a check that it is structured like `name`, "x" or "f(x)"."""
    places = pytree.match(call.inputs if name == "x" else call.outputs, v, f"{call.name}: v")
    return [_vector(item, like, path, name) for path, like, item in places]


def linear_in(
    call: Evaluation, name: str, v: Any, multiply: Callable[[list[Variable]], list[Variable]]
) -> list[Variable]:
    """The linear function `multiply`, applied to `vectors(call, name, v)`."""
    vs = vectors(call, name, v)
    # A pass would drop the imaginary part of a v for a real value. So use linearity.
    likes = call.xs if name == "x" else call.ys
    drops = [is_complex(v) and not is_complex(like) for v, like in zip(vs, likes)]
    results = multiply([real(v) if drop else v for v, drop in zip(vs, drops)])
    if not any(drops):
        return results
    rest = multiply([imag(v) if drop else zeros_like(v) for v, drop in zip(vs, drops)])
    return [a + 1j * b for a, b in zip(results, rest)]


def _vector(v: Any, like: Variable, path: str, name: str) -> Variable:
    """The part of v at `path` as one Variable, after a check that it has the shape of `like`."""
    tree = lift_tree(v, path)
    shape = stacked_shape(tree)
    if shape != like.shape:
        found = f"is {pytree.summary(v)}" if shape is None else f"has shape {shape}"
        raise ValueError(f"{path} {found}. Give it the shape of {name} there, {like.shape}.")
    # A bare number takes the device and dtype of `like`, and a list of numbers takes its device.
    is_plain = isinstance(tree, Variable) and not pytree.leaves(v, ArrayProxy)
    return as_floating(v if is_plain else stacked(tree), like)


def evaluate_at(name: str, f: AnyFunction, x: Any, v: Any, scalar: bool = False) -> Evaluation:
    given = pytree.leaves(v, Variable)
    if not _holds_arguments(x, f):
        return Evaluation(name, f, 0, [x], given, scalar=scalar)
    if not x:
        raise ValueError(f"{name}: x is an empty tuple. Give the arguments of f.")
    return Evaluation(name, f, range(len(x)), x, given, scalar=scalar)


def _holds_arguments(x: Any, f: AnyFunction) -> bool:
    """A tuple holds several arguments. A named tuple is one, if f cannot take its fields."""
    if pytree.is_named_tuple(x):
        try:
            inspect.signature(f).bind(*x)
        except TypeError:
            return False
    return isinstance(x, tuple)
