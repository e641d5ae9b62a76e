"""The base of whole networks, and the two simplest: a chain of layers and a perceptron."""

from collections.abc import Callable, Iterable
from typing import Any

from dezero.core import Operand, Variable, using_config
from dezero.debug.book_graph import plot_dot_graph
from dezero.debug.summary import summarize
from dezero.files import StrPath
from dezero.functions import sigmoid
from dezero.layers import Layer, Linear


class Model(Layer):
    """A Layer that is a whole network."""

    def plot(self, *inputs: Any, to_file: StrPath = "model.png") -> Any:
        """Run the model, and draw its graph as `utils.plot_dot_graph` does."""
        with using_config("enable_backprop", True):
            return plot_dot_graph(self(*inputs), verbose=True, to_file=to_file)

    def summary(self, *inputs: Any, **options: Any) -> None:
        """Print each layer with the shape of its output for these inputs, and its parameter count.

        The run is in test mode. Weights, statistics, state and `np.random` are left as they were.
        """
        print(summarize(self, *inputs, **options))


class _Chain(Model):
    """A model that applies the list `layers`, which also decides what `l0`, `l1`, ... refer to.

    A name is a key in weight files, so it must follow its layer when the list is edited. For that,
    the attributes hold the names as of the last call. A layer that replaces another gets its name.
    """

    layers: list[Any]

    def _replacements(self, is_stored: Callable[[str], bool] | None = None) -> dict[str, Any]:
        """The layers that have replaced others in the list since the last call, by name."""
        attributes = vars(self)
        found: dict[str, Any] = {}
        layers = attributes.get("layers", ())
        for i, layer in enumerate(layers):
            old = attributes.get(f"l{i}", layer)
            if old is layer or any(old is other for other in layers):
                continue
            has_name = any(_is_name(k) and x is layer for k, x in (attributes | found).items())
            # The first release stored a replacement by its position until the next call.
            if not (has_name or (is_stored and is_stored(f"layers/{i}/"))):
                found[f"l{i}"] = layer
        return found

    def _chain(self) -> list[Any]:
        """The layers to apply. From here on, their names follow them."""
        if replacements := self._replacements():
            vars(self).update(replacements)
        return self.layers

    def _keyed_attributes(self, is_stored: Callable[[str], bool] | None = None) -> dict[str, Any]:
        return vars(self) | self._replacements(is_stored)

    def __getattribute__(self, name: str) -> Any:
        value = object.__getattribute__(self, name)
        # This runs for every attribute, so the cheapest tests come first.
        if name[-1:].isdecimal() and id(value) not in map(id, vars(self).get("layers", ())):
            return self._replacements().get(name, value)
        return value

    def __setattr__(self, name: str, value: Any) -> None:
        if _is_name(name) and name in vars(self):
            layers, i = vars(self).get("layers", ()), int(name[1:])
            if i < len(layers) and layers[i] is getattr(self, name):
                layers[i] = value
        super().__setattr__(name, value)


def _is_name(name: str) -> bool:
    return name[:1] == "l" and name[1:].isdecimal()


class Sequential(_Chain):
    """Layers, or any other callables, applied one after another. The i-th is also named `l<i>`."""

    def __init__(self, *layers: Callable[..., Any]) -> None:
        for i, layer in enumerate(layers):
            if not callable(layer):
                raise TypeError(
                    f"Sequential: argument {i} is a {type(layer).__name__}, not a callable. "
                    "Give the layers one by one, as in Sequential(*layers)."
                )
            setattr(self, f"l{i}", layer)
        self.layers = list(layers)

    def forward(self, x: Any) -> Any:
        for layer in self._chain():
            x = layer(x)
        return x


class MLP(_Chain):
    """Linear layers `l0`, `l1`, ... of the given output sizes, with an activation between them."""

    def __init__(
        self,
        fc_output_sizes: Iterable[int],
        activation: Callable[[Variable], Variable] = sigmoid,
    ) -> None:
        self.activation = activation
        self.layers = [Linear(size) for size in fc_output_sizes]
        if not self.layers:
            raise ValueError("MLP was given no sizes. List each layer's outputs, as in (100, 10).")
        for i, layer in enumerate(self.layers):
            setattr(self, f"l{i}", layer)

    def forward(self, x: Operand) -> Variable:
        for layer in self._chain()[:-1]:
            x = self.activation(layer(x))
        y: Variable = self.layers[-1](x)
        return y
