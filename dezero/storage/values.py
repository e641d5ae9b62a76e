"""Serialization of nested Python values as JSON and arrays. Unlike pickle, it runs no code.

None, numbers, strings and lists are stored as they are. Anything else is `{kind: content}`.
"""

from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dezero import pytree
from dezero.backend import Array, devices, to_host
from dezero.backend.masked import check_unmasked
from dezero.core import Parameter, Variable, constant, extend
from dezero.storage.arrays import ArrayFile

_BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")


class Encoder:
    """Turns values into JSON trees that hold copies of their arrays. `store` extracts the arrays.

    A parameter in `params`, or its `id`, is stored as its position, because addresses differ
    between processes.
    """

    def __init__(self, params: Sequence[Variable] = ()) -> None:
        self.positions = {id(param): i for i, param in enumerate(params)}

    def __call__(self, value: Any, where: str) -> Any:
        """The JSON for `value`. `where` names it in error messages."""
        is_array = devices.is_array(value) or isinstance(value, np.generic)
        if is_array and value.dtype.kind in "biufc":
            check_unmasked(value, f"An array in {where}")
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

    def attributes(self, owner: object, values: dict[str, Any]) -> dict[str, Any]:
        """Encode attributes. A defaultdict is saved as a dict, and `restore` refills it."""
        return {
            name: self(dict(v) if isinstance(v, dict) else v, f"{type(owner).__name__}.{name}")
            for name, v in values.items()
        }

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


def check_state_dict(state: Any) -> None:
    if not (isinstance(state, Mapping) and all(isinstance(key, str) for key in state)):
        raise TypeError(
            f"load_state_dict got a {type(state).__name__}. Give the dict, with strings as keys, "
            "that state_dict() returned. To load a file, use load_weights or load_checkpoint."
        )
    for key, value in state.items():
        check_unmasked(value, f"The state dict's {key}")


def host_copy(array: Any) -> Array | None:
    return None if array is None else np.array(to_host(array))


def store(tree: Any, arrays: dict[str, Array], prefix: str = "") -> Any:
    """Move the arrays of an encoded tree to `arrays`, and put their keys in the tree."""

    def key_of(array: Array) -> str:
        key = f"{prefix}values/{len(arrays)}"
        arrays[key] = array
        return key

    return pytree.map(key_of, tree, np.ndarray)


class Decoder:
    """The inverse of an Encoder, for the same parameters in the same order.

    Variables go to the parameters' device. So do the values of a dict keyed by parameter.
    """

    def __init__(self, file: ArrayFile, params: Sequence[Variable] = ()) -> None:
        self.file, self.params = file, params
        self.gpu_ids = {id(param) for param in params if extend.is_on_gpu(param)}
        self.gpu = bool(self.gpu_ids)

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
                return as_random_state(self(content))
        raise ValueError(f"a value is of the unknown kind {kind!r}")

    def _on_device_of(self, key: Any, item: Any) -> Any:
        address = key if type(key) is int else id(key)
        return extend.move_tree(item, gpu=True) if address in self.gpu_ids else item


def as_random_state(state: dict[str, Any]) -> np.random.RandomState:
    """A new RandomState from the result of `get_state(legacy=False)`."""
    random_state = np.random.RandomState(_bit_generator(state))
    random_state.set_state(state)
    return random_state


def _bit_generator(state: dict[str, Any]) -> Any:
    name = state["bit_generator"]
    # NumPy does not check the position, and would read outside its state array.
    if name not in _BIT_GENERATORS or not 0 <= state["state"].get("pos", 0) <= 624:
        raise ValueError("the state of a random generator is not valid")
    return getattr(np.random, name)(0)


def restore(owner: object, attributes: dict[str, Any]) -> None:
    """Set attributes. Dicts and random generators may be shared, so they are updated in place."""
    for name, value in attributes.items():
        current: Any = vars(owner).get(name)
        if isinstance(current, dict) and isinstance(value, dict):
            current.clear()
            current.update(value)
        elif isinstance(value, np.random.Generator) and _same_algorithm(current, value):
            current.bit_generator.state = value.bit_generator.state
        elif isinstance(value, np.random.RandomState) and _same_algorithm(current, value):
            current.set_state(value.get_state(legacy=False))
        elif devices.on_gpu(current):
            vars(owner)[name] = extend.move_tree(value, gpu=True)
        else:
            vars(owner)[name] = value


def _same_algorithm(first: Any, second: Any) -> bool:
    return type(first) is type(second) and str(first) == str(second)  # e.g. "Generator(PCG64)"
