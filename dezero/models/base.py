"""The base of whole networks, and the two simplest: a chain of layers and a perceptron."""

from collections.abc import Callable, Iterable
from typing import Any

from dezero.config import using_config
from dezero.core import Operand, Variable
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
    """Its `layers[i]` is also `l<i>`, the key in a file. Replace either to replace both."""

    layers: list[Any]

    def __setattr__(self, name: str, value: Any) -> None:
        old = vars(self).get(name)
        super().__setattr__(name, value)
        for i, layer in enumerate(vars(self).get("layers", ()) if old is not None else ()):
            if name == f"l{i}" and layer is old:
                self.layers[i] = value

    def _named(self) -> list[Any]:
        return [value for name, value in vars(self).items() if name[1:].isdigit()]

    def _chain(self) -> list[Any]:
        """The layers, after any that has been put in another's place has been given its name."""
        for i, layer in enumerate(self.layers):
            named = vars(self).get(f"l{i}", layer)
            if named is not layer and named not in self.layers and layer not in self._named():
                vars(self)[f"l{i}"] = layer
        return self.layers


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
