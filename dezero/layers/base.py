"""The Layer: a callable that keeps track of its parameters."""

import weakref
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

from dezero import frames, pytree
from dezero.backend import devices
from dezero.core import Parameter, Variable, extend
from dezero.files import StrPath
from dezero.layers.precision import convert_layers
from dezero.layers.state import LayerState
from dezero.storage.keys import LayerBase, index
from dezero.storage.values import check_state_dict
from dezero.storage.weights import load_weights, save_slots
from dezero.tracing import watcher


class _NotForLayers:
    """`requires_grad` of a layer: a plain attribute, which warns if it seems meant to freeze."""

    def __set__(self, layer: "Layer", value: Any) -> None:
        vars(layer)["requires_grad"] = value
        if value is False and any(param.requires_grad for param in layer.params()):
            frames.warn(
                "Setting requires_grad on a Layer freezes nothing. Call layer.freeze(), or set it "
                "on the Parameters: `for param in layer.params(): param.requires_grad = False`."
            )

    def __get__(self, layer: Any, owner: type) -> Any:
        if layer is None or "requires_grad" not in vars(layer):
            raise AttributeError(f"{owner.__name__} has no requires_grad. Its Parameters have one.")
        return vars(layer)["requires_grad"]


class Layer(LayerBase):
    """A computation with parameters. Subclass it and define `forward`.

    Parameters and Layers are found among its attributes, also inside lists, tuples and dicts.
    After a call, `inputs` and `outputs` hold weak references to its arguments and results.
    """

    requires_grad = _NotForLayers()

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
        """Every Parameter, in the order of assignment. A shared one is yielded once."""
        for member in members(self):
            if isinstance(member, Parameter):
                yield member

    def cleargrads(self) -> None:
        """Remove every parameter's gradient."""
        for param in self.params():
            param.cleargrad()

    def reset_state(self) -> None:
        """Make the recurrent layers inside this one start a new sequence."""
        for member in members(self):
            if isinstance(member, Layer) and type(member).reset_state is not Layer.reset_state:
                member.reset_state()

    def freeze(self) -> Self:
        """Stop training this layer and those inside it, and return it.

        Its Parameters get no gradient, so the backward pass skips it unless something before it is
        trained. Each `BatchNorm` uses its running statistics and keeps them. Dropout stays on.
        """
        _set_frozen(self, True)
        return self

    def unfreeze(self) -> Self:
        """Train every Parameter inside this layer again, and return the layer."""
        _set_frozen(self, False)
        return self

    def astype(self, dtype: Any) -> Self:
        """Convert the floating Parameters and recurrent state in place, and return this layer.

        Weights that do not exist yet will be created in that dtype. Gradients are cleared.
        """
        convert_layers([self, *members(self, Variable)], dtype)
        return self

    def to_cpu(self) -> None:
        """Move to the host all that `to_gpu` moves."""
        _move(self, gpu=False)

    def to_gpu(self) -> None:
        """Move every parameter to the GPU, with its gradient and its optimizers' state.

        Other Variables among the attributes, such as a recurrent state, move too, and lose their
        graph. Weights that do not exist yet will be created there.
        """
        _move(self, gpu=True)

    def save_weights(self, path: StrPath) -> None:
        """Write every Parameter: as .safetensors by that suffix, or else as the book's .npz.

        A key is a path of attribute names, such as `l0/W`. A failed write leaves the old file.
        """
        save_slots(path, index(self)[0])

    def load_weights(self, path: StrPath, strict: bool = False) -> None:
        """Give every Parameter its values and dtype from a file, even before the first call.

        Keys that the layer lacks are ignored, or with `strict` refused. After an error, such as a
        missing key or a wrong shape, nothing has changed.
        """
        load_weights(path, self, strict)

    def state_dict(self) -> dict[str, Any]:
        """Copies of all Parameters as NumPy arrays, by the keys of `save_weights`.

        A Parameter without values gives None. The dict's attribute `metadata` holds what else a
        checkpoint stores: recurrent state, other arrays among the attributes, and the architecture.
        """
        return LayerState(self).state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Restore copies of what `state_dict` returned. A plain dict restores the Parameters only.

        After a missing key, an unknown key or a wrong shape, nothing has changed.
        """
        check_state_dict(state)
        LayerState(self, state).load_state_dict(state)

    def __getstate__(self) -> dict[str, Any]:
        # Weak references cannot be pickled, and a copy has not been called yet.
        calls = {name: vars(self).get(name) for name in ("inputs", "outputs")}
        weak = [name for name, value in calls.items() if pytree.leaves(value, weakref.ref)]
        return {name: value for name, value in vars(self).items() if name not in weak}


_PARTS = (Parameter, Layer)


def members(layer: Layer, kind: type = Parameter, seen: set[int] | None = None) -> Iterator[Any]:
    """The Layers and the instances of `kind` inside a layer, at any depth, each once."""
    seen = seen or {id(layer)}
    for member in pytree.leaves(layer._keyed_attributes(), (kind, Layer)):
        if id(member) not in seen:
            seen.add(id(member))
            yield member
            if isinstance(member, Layer):
                yield from members(member, kind, seen)


def _set_frozen(layer: Layer, frozen: bool) -> None:
    for member in (layer, *members(layer)):
        if isinstance(member, Layer):
            member._is_frozen = frozen
        else:
            member.requires_grad = not frozen


def _move(layer: Layer, gpu: bool) -> None:
    devices.array_module(gpu)  # an error even if there is nothing to move
    for x in members(layer, Variable):
        if isinstance(x, Variable):
            if extend.is_on_gpu(x) != gpu:
                x.unchain()  # its graph is on the other device
            extend.move(x, gpu)


def follow_first_input(layer: Layer, weight: Parameter, x: Variable) -> None:
    """Move a layer to the GPU if x is there and its `weight` has not been initialized yet."""
    if not extend.has_data(weight) and devices.on_gpu(extend.array_of(x)):
        with watcher.suspended():  # this happens once, and is not part of a step
            _move(layer, gpu=True)


def _references(values: Sequence[Any]) -> list[weakref.ref[Any]]:
    return [weakref.ref(x) for x in values if isinstance(x, Variable) or devices.is_array(x)]
