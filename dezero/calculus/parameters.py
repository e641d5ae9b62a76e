"""A model as a function of its parameters, and its parameters as one vector."""

import itertools
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from typing import Any

import numpy as np

from dezero import pytree
from dezero.backend import is_array, to_host
from dezero.calculus.containers import is_one_array, lift_leaf, lift_tree, stacked
from dezero.core import Copy, Operand, Parameter, Variable, extend, lift
from dezero.functions import concat, split
from dezero.functions.elementwise import as_floating
from dezero.storage.keys import LayerBase, index


def functional_call(
    model: Any, params: Iterable[Operand] | Mapping[str, Operand], /, *inputs: Any, **options: Any
) -> Any:
    """`model(*inputs)` with other values for its parameters, differentiable with respect to them.

    `params` is a list in the order of `model.params()`, or a dict of some or all by the keys of
    `save_weights`, such as "l0/W". Neither the values nor the Parameters that they replace are
    modified, so a running average is updated only if it is not replaced. A value gets a gradient
    if it requires one itself, even in the place of a frozen Parameter.
    """
    if not isinstance(model, LayerBase):
        raise TypeError(
            f"functional_call: the model is a {type(model).__name__}. Give a Layer or a Model."
        )
    given = _by_key(model, params) if isinstance(params, Mapping) else _by_order(model, params)
    new = {param: _substitute(param, x, name) for param, x, name in given if x is not param}
    with ExitStack() as undo:
        _replace(model, new, undo, set())
        return model(*inputs, **options)  # type: ignore[operator]


def _by_order(model: LayerBase, values: Any) -> list[tuple[Variable, Any, str]]:
    if not _is_collection(values):
        raise TypeError(
            f"functional_call: params is a {type(values).__name__}. Give a list or a dict. To use "
            "one vector, pass unflatten_params(vector, model)."
        )
    own, values = list(model.params()), list(values)
    if len(values) != len(own):
        raise ValueError(
            f"functional_call: the model has {len(own)} parameter(s), and {len(values)} were "
            "given. List them all in the order of model.params(), or give some in a dict."
        )
    return [(param, value, f"params[{i}]") for i, (param, value) in enumerate(zip(own, values))]


def _is_collection(params: Any) -> bool:
    """Whether iterating gives parameters in order. `gradient` stacks equally shaped ones."""
    if isinstance(params, Variable) or is_array(params):
        return (not isinstance(params, Variable) or extend.has_data(params)) and params.ndim > 1
    return isinstance(params, Iterable) and not isinstance(params, set)


def _by_key(model: LayerBase, values: Mapping[str, Any]) -> list[tuple[Variable, Any, str]]:
    slots, _ = index(model)
    own = {key: slot.param for slot in slots for key in slot.keys}
    chosen: dict[Variable, str] = {}
    for key, value in values.items():
        if key not in own:
            raise ValueError(
                f"functional_call: the model has no parameter {key!r}. Choose from {list(own)}."
            )
        first = chosen.setdefault(own[key], key)
        if not _interchangeable(values[first], value):
            raise ValueError(
                f"functional_call: {first!r} and {key!r} are one tied Parameter, but were given "
                "different values. Give only one of them."
            )
    return [(param, values[key], f"params[{key!r}]") for param, key in chosen.items()]


def _interchangeable(a: Any, b: Any) -> bool:
    """Whether a and b are interchangeable. Two Variables are not: only one would get a gradient."""
    if isinstance(a, Variable) or isinstance(b, Variable):
        return a is b
    return a is b or np.array_equal(to_host(a), to_host(b))


def _substitute(param: Variable, value: Any, name: str) -> Variable:
    lazy = not extend.has_data(param)
    x = lift_leaf(value, f"functional_call: {name}")
    if not lazy and x.shape != param.shape:
        raise ValueError(
            f"functional_call: {name} has shape {x.shape}, but the parameter has {param.shape}. "
            "Give that shape, and keep a list in the order of model.params()."
        )
    # A copy, because batch norm writes to its averages, and x may be a view of an optimizer's
    # vector. It becomes a Parameter so that `self.params()` finds it during the call.
    y = Copy()(as_floating(x, None if lazy else param))
    y.__class__, y.name = Parameter, param.name
    return y


def _replace(value: Any, new: dict[Variable, Variable], undo: ExitStack, seen: set[int]) -> Any:
    """`value` with the new Parameters in it. `undo` restores layers, lists and dicts."""
    if isinstance(value, Parameter):
        return new.get(value, value)
    if isinstance(value, tuple):
        return pytree.with_children(value, [_replace(item, new, undo, seen) for item in value])
    if isinstance(value, (LayerBase, *pytree.CONTAINERS)) and id(value) not in seen:
        seen.add(id(value))
        holder: Any = vars(value) if isinstance(value, LayerBase) else value
        for key, old in list(pytree.items(holder)):
            item = _replace(old, new, undo, seen)
            if item is not old:
                undo.callback(holder.__setitem__, key, old)
                holder[key] = item
    return value


def flatten_params(params: Any) -> Variable:
    """One vector of all the values in a model or in nested containers. It is differentiable."""
    xs = pytree.leaves(_as_tree("flatten_params", params), Variable)
    return concat([x.reshape(-1) for x in xs])


def unflatten_params(vector: Operand, like: Any) -> Any:
    """The inverse of `flatten_params`: split `vector` into Variables with the shapes in `like`.

    The result has the structure of `like`. A model, a generator or a flat tuple gives a list.
    """
    vector, tree = lift(vector), _as_tree("unflatten_params", like)
    xs = pytree.leaves(tree, Variable)
    *offsets, size = itertools.accumulate(x.size for x in xs)
    if vector.shape != (size,):
        raise ValueError(
            f"unflatten_params: the vector has shape {vector.shape}, but the parameters hold "
            f"{size} values. Give a vector of shape ({size},), as flatten_params makes."
        )
    parts = [part.reshape(x.shape) for part, x in zip(split(vector, offsets), xs)]
    return pytree.with_leaves(tree, parts, Variable)


def _as_tree(operation: str, params: Any) -> Any:
    """The parameters as a container of Variables. The outermost list is never one array."""
    if isinstance(params, LayerBase):
        params = params.params()
    elif not _is_collection(params):
        raise TypeError(
            f"{operation} got a {type(params).__name__} for the parameters. "
            "Give a model, a list or a dict."
        )
    if not isinstance(params, pytree.CONTAINERS):
        params = dict(params) if isinstance(params, Mapping) else list(params)
    steps = pytree.steps(params)
    children = [lift_tree(x, f"{operation}: params{step}") for step, x in steps]
    if not pytree.leaves(children, Variable):
        raise ValueError(f"{operation} got no parameters. A generator can be read only once.")
    if all(is_one_array(x, child) for (_, x), child in zip(steps, children)):
        children = [stacked(child) for child in children]
        if not (isinstance(params, dict) or pytree.is_named_tuple(params)):
            return children
    return pytree.with_children(params, children)
