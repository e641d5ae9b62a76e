"""The Layer: a callable that keeps track of its parameters."""

import weakref
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from dezero.backend import refuse_gpu, xp
from dezero.core import Parameter, Variable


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
        """Move every parameter to the host."""
        for param in self.params():
            param.to_cpu()

    def to_gpu(self) -> None:
        """Raise an error: this version computes on the CPU only."""
        refuse_gpu()

    def __getstate__(self) -> dict[str, Any]:
        # Weak references cannot be pickled, and a copy has not been called yet.
        return {name: v for name, v in vars(self).items() if name not in ("inputs", "outputs")}


_SEARCHED = (Parameter, Layer, list, tuple, dict)


def members(layer: Layer) -> Iterator[Layer | Parameter]:
    """The Layers and Parameters inside a layer, at any depth, each once."""
    return _search(vars(layer).values(), {id(layer)})


def _search(values: Iterable[Any], seen: set[int]) -> Iterator[Layer | Parameter]:
    for value in values:
        if not isinstance(value, _SEARCHED) or id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, Parameter):
            yield value
        elif isinstance(value, Layer):
            yield value
            yield from _search(vars(value).values(), seen)
        else:
            yield from _search(value.values() if isinstance(value, dict) else value, seen)


def _references(values: Sequence[Any]) -> list[weakref.ref[Any]]:
    return [weakref.ref(value) for value in values if isinstance(value, (Variable, xp.ndarray))]
