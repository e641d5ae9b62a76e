"""The interface through which the rest of the package uses the core's private state.

Nothing here is checked, and no Watcher is told. Users' programs use `x.data` instead.
"""

import weakref
from typing import Any

from dezero import backend, pytree
from dezero.backend import Array
from dezero.core.checks import MissingGraph
from dezero.core.config import Config
from dezero.core.function import NODE_FIELDS as NODE_FIELDS, Function
from dezero.core.variable import Variable, serials

ARRAY_FIELD = "_data"  # for generated code, which cannot afford a call to `array_of`


def array_of(x: Variable) -> Array:
    """`x.data`, for code that needs only its layout, or that tells the tape in another way."""
    return x._data


def set_array(x: Variable, array: Any) -> None:
    """Replace x's array. Without one, x remembers which device its next array belongs on."""
    if array is None:
        x._pending_gpu = is_on_gpu(x)
    x._data = array


def has_data(x: Variable) -> bool:
    """False for a weight that has not been initialized, and for an omitted optional input."""
    return x._data is not None


def missing_graph(x: Variable) -> MissingGraph | None:
    """Why x has no graph although it depends on other Variables, if that is so."""
    return x._missing_graph


def restart(x: Variable, array: Array, f: Function) -> None:
    """Give x a new array, and make it the output of a new node f, with no earlier history."""
    x._data, x.grad, x._missing_graph = array, None, None
    f._link_graph([Variable(array)], x)


def leaf_fields(x: Variable, reason: MissingGraph | None = None) -> dict[str, Any]:
    """What `new_leaf` needs to make Variables like x. A `reason` replaces x's own."""
    fields = {k: v for k, v in vars(Variable(None, x.name)).items() if k != "_data"}
    fields |= {"requires_grad": x.requires_grad, "_missing_graph": reason or x._missing_graph}
    return fields | {"_serial": -1}


def new_leaf(fields: dict[str, Any], array: Array) -> Variable:
    x = object.__new__(Variable)
    x.__dict__ = dict(fields, _data=array)
    return x


class LazyCopy(Variable):
    """A leaf that copies its array from a buffer when the array is first used."""

    @classmethod
    def of(cls, fields: dict[str, Any], buffer: Array) -> "LazyCopy":
        x = object.__new__(cls)
        x.__dict__ = dict(fields, _buffer=buffer)
        return x

    def __getattr__(self, name: str) -> Any:  # Python calls this for missing attributes only
        if name != "_data":
            raise AttributeError(f"'Variable' object has no attribute {name!r}")
        self._data = vars(self).pop("_buffer").copy("K")
        return self._data

    def __reduce_ex__(self, protocol: Any) -> Any:
        return Variable, (self._data, self.name), self.__getstate__()


class Invalid(Variable):
    """A Variable whose value must not be used any more."""

    @property
    def _data(self) -> Array:  # type: ignore[override]
        raise RuntimeError(vars(self)["_reason"])


def invalidate(x: Variable, reason: str) -> None:
    """Make every later use of x's array raise an error."""
    vars(x).update(_data=None, _reason=reason, creator=None)
    x.__class__ = Invalid


def unlinked_copy(f: Function) -> Function:
    """`copy.copy(f)` for a traceable f, several times faster."""
    new = object.__new__(type(f))
    new.__dict__ = Function.__getstate__(f) if f.inputs else vars(f).copy()
    return new


def is_traceable(f: Function) -> bool:
    """Whether f's own class is declared with `traceable=True`, which makes these promises:

    - `forward` depends only on its inputs and settings. It changes no input and draws no random
      number, unless the class is an `Update` or a `Source`.
    - `forward` stores nothing on `self`, so `backward` uses only the inputs, outputs and `_saved`.

    Tools then skip their checks, and the tape may run `forward` on symbolic arrays.
    """
    return f._traceable


def kinds(f: Function) -> frozenset[str]:
    """The kinds that f's own class declares. See `kinds.py`."""
    return f._kinds


def serial(f: Function | Variable) -> int:
    """The position of a node or a Variable in the order of creation."""
    return f._serial


def next_serial() -> int:
    """A number above the `serial` of every existing node, and below that of every later one."""
    return next(serials)


def in_backward(f: Function | None = None) -> bool:
    """Whether a backward pass is running, or whether one created the node f."""
    return Config._in_backward if f is None else f._in_backward


# Objects that keep state for Variables, by id. `move` calls `listener._on_move(x)` for each.
move_listeners: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()


def is_on_gpu(x: Variable) -> bool:
    """Whether x's array is on the GPU, or will be once it has one."""
    return x._pending_gpu if x._data is None else backend.on_gpu(x._data)


def move(x: Variable, gpu: bool) -> None:
    """Move a Variable to a device, with its gradient and the state that optimizers keep for it."""
    if x._data is None:
        backend.array_module(gpu)  # raises if there is no GPU
        x._pending_gpu = gpu
    elif backend.on_gpu(x._data) != gpu:
        x.data = backend.to_device(x._data, gpu)
        for listener in list(move_listeners.values()):
            listener._on_move(x)
    if isinstance(x.grad, Variable) and backend.on_gpu(x.grad._data) != gpu:
        move(x.grad, gpu)


def move_tree(tree: Any, gpu: bool) -> Any:
    """The tree with its arrays on a device. Its Variables are moved in place."""

    def moved(x: Any) -> Any:
        if isinstance(x, Variable):
            move(x, gpu)
        return backend.to_device(x, gpu) if backend.is_array(x) else x

    return pytree.map(moved, tree)
