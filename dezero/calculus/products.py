"""Products of Jacobians and Hessians with vectors, computed without the matrices."""

import inspect
from collections.abc import Callable
from typing import Any

from dezero import pytree
from dezero.backend import ArrayProxy, xp
from dezero.calculus.containers import lift_tree, stacked, stacked_shape
from dezero.calculus.evaluation import AnyFunction, DataReads, Evaluation, depends_on, new_input
from dezero.core import Variable, constant, extend, grad, lift, using_config
from dezero.core.complex_parts import imag, is_complex, real
from dezero.core.convert import zeros_like
from dezero.functions import concat
from dezero.functions.elementwise import as_floating


def vjp(f: AnyFunction, x: Any, v: Any) -> Any:
    """The vector-Jacobian product of f at x. v is structured like f(x), and the result like x.

    A tuple x holds several arguments of f, and gives a tuple.
    """
    call = _evaluate_at("vjp", f, x, v)
    y = _joined(call.ys)
    gxs = _product(call, "f(x)", v, lambda v: grad(y, call.xs, v, call.create_graph))
    return call.returned(call.like_inputs(gxs))


def jvp(f: AnyFunction, x: Any, v: Any) -> Any:
    """The Jacobian-vector product of f at x. v is structured like x, and the result like f(x).

    A tuple x holds several arguments of f, and v is then a tuple too.
    """
    call = _evaluate_at("jvp", f, x, v)
    us, gxs = symbolic_vjp(call)
    gx = _joined(gxs)
    tangents = _product(call, "x", v, lambda v: grad(gx, us, v, call.create_graph))
    return call.returned(call.like_outputs(tangents))


def hvp(f: AnyFunction, x: Any, v: Any) -> Any:
    """The Hessian-vector product of a scalar f at x. v and the result are structured like x.

    A tuple x holds several arguments of f, and v and the result are then tuples too.
    """
    call = _evaluate_at("hvp", f, x, v, scalar=True)
    differentiate = complex_vjp if is_complex(call.outputs) else grad
    gx = _joined(differentiate(call.outputs, call.xs, None, True))
    results = _product(call, "x", v, lambda v: differentiate(gx, call.xs, v, call.create_graph))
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


def symbolic_vjp(call: Evaluation) -> tuple[list[Variable], list[Variable]]:
    """A placeholder u for each result, and the vector-Jacobian products u @ J as functions of u.

    They are linear in u, so a backward pass from them to u, starting from v, computes J @ v.
    This gives forward-mode differentiation without a second rule for each operation.
    """
    us = [new_input(constant(xp.ones_like(extend.array_of(y)))) for y in call.ys]
    y, u = _joined(call.ys), _joined(us)
    with DataReads() as reads:
        gxs = grad(y, call.xs, u, create_graph=True)
    if any(depends_on(x, us) for x in reads.variables):
        raise TypeError(
            "jvp differentiates the backward pass, but a Function's backward used gy.data. "
            "Compute with gy itself there, or use vjp or jacobian."
        )
    return us, gxs


def _joined(xs: list[Variable]) -> Variable:
    """xs as one Variable, so that one backward pass can start from all of them."""
    if len(xs) == 1:
        return xs[0]
    with using_config("enable_backprop", True):
        return concat([x.reshape(-1) for x in xs]) if xs else lift([])


def _product(
    call: Evaluation, name: str, v: Any, multiply: Callable[[Variable], list[Variable]]
) -> list[Variable]:
    """`multiply` applied to v's joined leaves. v is structured like `name`, "x" or "f(x)"."""
    tree = call.inputs if name == "x" else call.outputs
    places = list(pytree.match(tree, v, f"{call.name}: v"))
    vs = [_vector(item, like, path, name) for path, like, item in places]
    # A backward pass would drop the imaginary part of a v for a real value. So use linearity.
    drops = [is_complex(v) and not is_complex(like) for v, (_, like, _) in zip(vs, places)]
    results = multiply(_joined([real(v) if drop else v for v, drop in zip(vs, drops)]))
    if not any(drops):
        return results
    rest = multiply(_joined([imag(v) if drop else zeros_like(v) for v, drop in zip(vs, drops)]))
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


def _evaluate_at(name: str, f: AnyFunction, x: Any, v: Any, scalar: bool = False) -> Evaluation:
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
