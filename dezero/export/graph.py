"""An ONNX graph under construction. Nothing here needs the `onnx` library."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from dezero.backend import Array
from dezero.export.errors import ExportError
from dezero.export.sizes import Sizes, Varying, fit


@dataclass(frozen=True, eq=False)
class Value:
    """A tensor of the graph. Only the inputs and outputs of Function calls know their shape."""

    name: str
    dtype: np.dtype[Any]
    shape: Sizes = ()
    known: Array | None = None  # its elements, if they are the same in every run


class Node(NamedTuple):
    operator: str
    inputs: list[str]
    outputs: list[str]
    attributes: dict[str, Any]
    dtype: np.dtype[Any]  # of the first output

    def uses(self) -> Iterator[str]:
        """The names that it reads, also from inside a subgraph."""
        yield from self.inputs
        for body in self.attributes.values():
            for node in body.live_nodes() if isinstance(body, Scope) else ():
                yield from node.uses()


@dataclass
class Scope:
    """The main graph, or the body of a loop."""

    nodes: list[Node] = field(default_factory=list)
    inputs: list[Value] = field(default_factory=list)
    outputs: list[Value] = field(default_factory=list)

    def live_nodes(self) -> list[Node]:
        """Dead-code elimination."""
        used, live = {y.name for y in self.outputs}, []
        for node in reversed(self.nodes):
            if not used.isdisjoint(node.outputs):
                used.update(node.uses())
                live.append(node)
        return live[::-1]


class Graph:
    """Adds nodes to the present `scope`. `batch_sizes` has the batch size of each recorded run."""

    def __init__(self, batch_sizes: Sequence[int]) -> None:
        self.batch_sizes, self.scope = batch_sizes, Scope()
        self.initializers: dict[str, Array] = {}
        self.batch_size: Value | None = None  # of shape (), as the exported model finds it
        self._names: set[str] = set()
        self._counter = itertools.count()
        self._small: dict[Any, Value] = {}

    def new_name(self, wanted: str) -> str:
        name = wanted
        while name in self._names:
            name = f"{wanted}_{next(self._counter)}"
        self._names.add(name)
        return name

    @contextmanager
    def subgraph(self) -> Iterator[Scope]:
        outer, self.scope = self.scope, Scope()
        try:
            yield self.scope
        finally:
            self.scope = outer

    def node(self, operator: str, inputs: Any, outputs: Sequence[Value], **attributes: Any) -> None:
        names = ["" if x is None else x.name for x in inputs]
        results = [y.name for y in outputs]
        self.scope.nodes.append(Node(operator, names, results, attributes, outputs[0].dtype))

    def op(
        self, operator: str, *inputs: Value | None, dtype: Any = None, **attributes: Any
    ) -> Value:
        """Add a node with one output, which has the dtype of the first input by default."""
        y = self.value(operator.lower(), dtype or inputs[0].dtype)  # type: ignore[union-attr]
        self.node(operator, inputs, [y], **attributes)
        return y

    def value(self, name: str, dtype: Any, shape: Sizes = ()) -> Value:
        return Value(self.new_name(name), checked_dtype(dtype), shape)

    def cast(self, x: Value, dtype: Any) -> Value:
        if x.dtype == dtype:
            return x
        return Value(
            self.op("Cast", x, dtype=dtype, to=np.dtype(dtype)).name, np.dtype(dtype), x.shape
        )

    def constant(self, values: Any, dtype: Any = None, name: str = "constant") -> Value:
        array = np.asarray(values, dtype)
        is_shared = array.size <= 16 and name == "constant"
        key = (array.dtype, array.shape, array.tobytes()) if is_shared else None
        if key in self._small:
            return self._small[key]
        x = Value(self.new_name(name), checked_dtype(array.dtype), array.shape, array)
        self.initializers[x.name] = array
        return self._small.setdefault(key, x) if is_shared else x

    def number(self, x: Any, dtype: Any) -> Value:
        """A number as a tensor of shape (). A Varying is computed from the batch size."""
        if not isinstance(x, Varying):
            return self.constant(x, dtype)
        formula = fit(x, self.batch_sizes)
        assert self.batch_size is not None
        y = self.cast(self.batch_size, np.int64 if formula.is_integral else np.float64)
        steps = zip(
            ("Pow", "Mul", "Add"), (formula.power, formula.factor, formula.offset), (1, 1, 0)
        )
        for operator, operand, neutral in steps:
            if operand != neutral:
                y = self.op(operator, y, self.constant(operand, y.dtype))
        if np.dtype(dtype).kind != "f" and y.dtype.kind == "f":  # such as N * (N - 1) / 2
            y = self.op("Round", y)
        return self.cast(y, dtype)

    def integers(self, numbers: Sequence[Any]) -> Value:
        """A shape, or a list of axes or positions, as a vector."""
        if not any(isinstance(x, Varying) for x in numbers):
            return self.constant(numbers, np.int64)
        parts = [
            self.op("Unsqueeze", self.number(x, np.int64), self.integers([0]))
            if isinstance(x, Varying)
            else self.integers([x])
            for x in numbers
        ]
        return self.op("Concat", *parts, axis=0)

    def reshape(self, x: Value, shape: Sequence[Any]) -> Value:
        if sum(isinstance(n, Varying) for n in shape) == 1 and 0 not in shape:
            shape = [-1 if isinstance(n, Varying) else n for n in shape]
        return self.op("Reshape", x, self.integers(shape), allowzero=int(0 in shape))

    def expand(self, x: Value, shape: Sequence[Any]) -> Value:
        return self.op("Expand", x, self.integers(shape))

    def arange(self, count: Any) -> Value:
        return self.op("Range", *[self.number(n, np.int64) for n in (0, count, 1)])

    def where(self, condition: Value, x0: Value, x1: Value) -> Value:
        if x0.dtype != bool:
            return self.op("Where", condition, x0, x1, dtype=x0.dtype)
        otherwise = self.op("And", self.op("Not", condition), x1)  # runtimes lack a boolean Where
        return self.op("Or", self.op("And", condition, x0), otherwise)


def checked_dtype(dtype: Any) -> np.dtype[Any]:
    result: np.dtype[Any] = np.dtype(dtype)
    if result.kind not in "biuf" or result.itemsize > 8:
        raise ExportError(
            f"ONNX does not compute with {result}. Keep to real numbers of at most 64 bits, with "
            "the real and imaginary parts of a complex number in two arrays."
        )
    return result
