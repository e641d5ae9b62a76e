"""Nested Python values as JSON beside arrays: what a pickle would do, with no code to run.

None, numbers, strings and lists are themselves. Anything else is `{kind: content}`.
"""

from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

from dezero import pytree
from dezero.backend import Array, devices, to_host
from dezero.core import Parameter, Variable, constant
from dezero.core.extend import is_on_gpu, move_tree
from dezero.storage.arrays import ArrayFile

_BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")


class Encoder:
    """Turns values into JSON that still holds copies of their arrays, which `store` takes out.

    One of `params`, or its `id`, is stored as its position, so that it can mean the same parameter
    in another process.
    """

    def __init__(self, params: Sequence[Variable] = ()) -> None:
        self.positions = {id(param): i for i, param in enumerate(params)}

    def __call__(self, value: Any, where: str) -> Any:
        """The JSON for `value`. `where` names it in an error."""
        is_array = devices.is_array(value) or isinstance(value, np.generic)
        if is_array and value.dtype.kind in "biufc":
            return {"scalar" if isinstance(value, np.generic) else "array": host_copy(value)}
        if type(value) is int and value in self.positions:
            return {"id": self.positions[value]}
        if value is None or isinstance(value, int | float | str):
            return value
        if id(value) in self.positions:
            return {"parameter": self.positions[id(value)]}
        if isinstance(value, Variable) and not isinstance(value, Parameter):
            return {"variable" if value.requires_grad else "constant": self(value.data, where)}
        if type(value) in (list, tuple, set, deque):
            items = [self(item, where) for item in value]
            if type(value) is deque:
                return {"deque": [items, value.maxlen]}
            return items if type(value) is list else {type(value).__name__: items}
        if isinstance(value, dict) and not hasattr(value, "__missing__"):
            return {"dict": [[self._key(k, where), self(v, where)] for k, v in value.items()]}
        if isinstance(value, np.random.Generator):
            return {"generator": self(value.bit_generator.state, where)}
        if isinstance(value, np.random.RandomState):
            return {"random_state": self(value.get_state(legacy=False), where)}
        raise TypeError(
            f"A checkpoint cannot hold the {type(value).__name__} in {where}. Keep state in "
            "numbers, strings, arrays and Variables, or in plain lists, tuples and dicts of those, "
            "and keep anything else apart from it."
        )

    def _key(self, key: Any, where: str) -> Any:
        for part in key if type(key) is tuple else [key]:
            if id(part) in self.positions or (type(part) is int and part in self.positions):
                continue
            is_address = self.positions and type(part) is int and part >= 1 << 32
            if is_address or isinstance(part, Variable):
                raise TypeError(
                    f"{where} is keyed by something other than the present parameters, which a "
                    "checkpoint could not find again. Key it by param or by id(param)."
                )
        return self(key, where)


def host_copy(array: Any) -> Array | None:
    return None if array is None else np.array(to_host(array))


def store(tree: Any, arrays: dict[str, Array], prefix: str = "") -> Any:
    """Move the arrays of an encoded tree to `arrays`, and return the tree with their keys."""

    def key_of(array: Array) -> str:
        key = f"{prefix}values/{len(arrays)}"
        arrays[key] = array
        return key

    return pytree.map(key_of, tree, np.ndarray)


class Decoder:
    """The inverse of an Encoder, for the same parameters in the same order.

    Variables go to the parameters' device, and so do arrays that a dict keeps by parameter.
    """

    def __init__(self, file: ArrayFile, params: Sequence[Variable] = ()) -> None:
        self.file, self.params = file, params
        self.gpu = any(map(is_on_gpu, params))
        self.on_gpu = {id(param) for param in params if is_on_gpu(param)}

    def __call__(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self(item) for item in value]
        if not isinstance(value, dict):
            return value
        ((kind, content),) = value.items()
        match kind:
            case "array":
                return self.file.read(content)
            case "scalar":
                return self.file.read(content)[()]
            case "parameter":
                return self.params[content]
            case "id":
                return id(self.params[content])
            case "variable" | "constant":
                data = None if content is None else devices.to_device(self(content), self.gpu)
                return Variable(data) if kind == "variable" else constant(data)
            case "tuple":
                return tuple(self(content))
            case "set":
                return set(self(content))
            case "deque":
                return deque(*self(content))
            case "dict":
                return {key: self._on_device_of(key, item) for key, item in self(content)}
            case "generator":
                state = self(content)
                generator = np.random.Generator(_bit_generator(state))
                generator.bit_generator.state = state
                return generator
            case "random_state":
                state = self(content)
                legacy = np.random.RandomState(_bit_generator(state))
                legacy.set_state(state)
                return legacy
        raise ValueError(f"a value is of the unknown kind {kind!r}")

    def _on_device_of(self, key: Any, item: Any) -> Any:
        address = key if type(key) is int else id(key)
        return move_tree(item, gpu=True) if address in self.on_gpu else item


def _bit_generator(state: dict[str, Any]) -> Any:
    name = state["bit_generator"]
    # NumPy trusts the position, and would read outside its table.
    if name not in _BIT_GENERATORS or not 0 <= state["state"].get("pos", 0) <= 624:
        raise ValueError("the state of a random generator is not valid")
    return getattr(np.random, name)(0)


def plain(value: Any) -> Any:
    """An attribute's value for an Encoder. A defaultdict gets its default back from `restore`."""
    return dict(value) if isinstance(value, dict) else value


def restore(owner: object, attributes: dict[str, Any]) -> None:
    """Set attributes. Dicts and random generators are filled in place, as they may be shared."""
    for name, value in attributes.items():
        present: Any = vars(owner).get(name)
        if isinstance(present, dict) and isinstance(value, dict):
            present.clear()
            present.update(value)
        elif isinstance(value, np.random.Generator) and _same_algorithm(present, value):
            present.bit_generator.state = value.bit_generator.state
        elif isinstance(value, np.random.RandomState) and _same_algorithm(present, value):
            present.set_state(value.get_state(legacy=False))
        elif devices.on_gpu(present):
            vars(owner)[name] = move_tree(value, gpu=True)
        else:
            vars(owner)[name] = value


def _same_algorithm(first: Any, second: Any) -> bool:
    return type(first) is type(second) and str(first) == str(second)  # as "Generator(PCG64)"
