"""The Layer: a callable that keeps track of its parameters."""

import weakref
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from dezero import devices
from dezero.config import using_config
from dezero.core import Parameter, Variable
from dezero.files import StrPath
from dezero.storage.keys import index
from dezero.storage.weights import load_slots, save_slots


class Layer:
    """A computation with parameters. Subclass it and define `forward`.

    Parameters and Layers are found among its attributes, also inside lists, tuples and dicts.
    After a call, `inputs` and `outputs` hold weak references to what went in and came out.
    """

    inputs: Sequence[weakref.ref[Any]] = ()
    outputs: Sequence[weakref.ref[Any]] = ()

    def forward(self, *inputs: Any, **options: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} needs a forward method.")

    def __call__(self, *inputs: Any, **options: Any) -> Any:
        outputs = self.forward(*inputs, **options)
        if isinstance(self.inputs, _PARTS) or isinstance(self.outputs, _PARTS):
            raise TypeError(
                f"{type(self).__name__} keeps a part of itself in `inputs` or `outputs`, where "
                "every Layer notes its last call. Give that attribute another name."
            )
        self.inputs = _references(inputs)
        self.outputs = _references(outputs if isinstance(outputs, tuple) else (outputs,))
        return outputs

    def params(self) -> Iterator[Parameter]:
        """Every Parameter, in the order of assignment. One that is shared comes once."""
        for member in members(self):
            if isinstance(member, Parameter):
                yield member

    def cleargrads(self) -> None:
        """Forget every parameter's gradient."""
        for param in self.params():
            param.cleargrad()

    def reset_state(self) -> None:
        """Make the recurrent layers inside this one start a new sequence."""
        for member in members(self):
            if isinstance(member, Layer) and type(member).reset_state is not Layer.reset_state:
                member.reset_state()

    def to_cpu(self) -> None:
        """Move to the host all that `to_gpu` moves."""
        _move(self, gpu=False)

    def to_gpu(self) -> None:
        """Move every parameter to the GPU, with its gradient and its optimizers' state.

        Other Variables among the attributes, such as a recurrent state, move too, and lose their
        graph. Weights that do not exist yet will be made there.
        """
        _move(self, gpu=True)

    def save_weights(self, path: StrPath) -> None:
        """Write every Parameter: as .safetensors by that suffix, or else as the book's .npz.

        A key is a path of attribute names, such as `l0/W`. A failed write leaves the old file.
        """
        slots, _ = index(self, Layer)
        save_slots(path, slots)

    def load_weights(self, path: StrPath) -> None:
        """Give every Parameter its values and dtype from a file, even before the first call.

        Other keys are ignored. After a missing key or a wrong shape, nothing has changed.
        """
        slots, _ = index(self, Layer)
        load_slots(path, slots)

    def _expected_shapes(self) -> dict[str, tuple[int | None, ...]]:
        """The shapes that its own Parameters will have, by attribute, with None for open sizes."""
        return {}

    def _architecture(self) -> dict[str, int | float | str]:
        """The settings that shapes do not reveal, which a checkpoint stores and compares."""
        return {}

    def __getstate__(self) -> dict[str, Any]:
        # Weak references cannot be pickled, and a copy has not been called yet.
        state = dict(vars(self))
        for name in ("inputs", "outputs"):
            value = state.get(name)
            if isinstance(value, list) and any(isinstance(v, weakref.ref) for v in value):
                del state[name]
        return state


_PARTS = (Parameter, Layer)
_SEARCHED = (Variable, Layer, list, tuple, dict)


def members(layer: Layer) -> Iterator[Layer | Parameter]:
    """The Layers and Parameters inside a layer, at any depth, each once."""
    return _search(vars(layer).values(), {id(layer)})


def _search(values: Iterable[Any], seen: set[int], leaf: type = Parameter) -> Iterator[Any]:
    for value in values:
        if not isinstance(value, _SEARCHED) or id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, Variable):
            if isinstance(value, leaf):
                yield value
        elif isinstance(value, Layer):
            yield value
            yield from _search(vars(value).values(), seen, leaf)
        else:
            yield from _search(value.values() if isinstance(value, dict) else value, seen, leaf)


def _move(layer: Layer, gpu: bool) -> None:
    devices.library(gpu)  # an error even if there is nothing to move
    for x in _search(vars(layer).values(), {id(layer)}, Variable):
        if isinstance(x, Variable):
            if devices.lives_on_gpu(x) != gpu:
                x.unchain()  # its graph stays behind
            devices.move(x, gpu)


def follow_first_input(layer: Layer, weight: Parameter, x: Variable) -> None:
    """Take a layer whose `weight` is still to be made to the GPU, if x is there."""
    if weight._data is None and devices.on_gpu(x._data):
        with using_config("_watcher", None):  # this happens once, and is no part of a step
            _move(layer, gpu=True)


def _references(values: Sequence[Any]) -> list[weakref.ref[Any]]:
    return [weakref.ref(x) for x in values if isinstance(x, Variable) or devices.is_array(x)]
