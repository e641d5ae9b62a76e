"""The Watcher: the one way for a tool to observe Function calls and backward passes."""

import copy
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, Self

from dezero.backend import Array
from dezero.core import Config, Function, Variable, autograd, extend, lift, using_config


class Watcher:
    """Inside `with watcher:`, this thread reports to the methods below. Watchers can be nested.

    A Watcher does not see the calls inside a `forward`, nor those that its own `apply` makes.
    """

    sees_every_gradient = False  # if so, the sweep does not collect the gradients of slices
    is_batching = False  # whether this is the Watcher of `vmap`
    has_variable_sizes = False  # if so, the calls that it records will run at other sizes too

    def __enter__(self) -> Self:
        self.outer: Watcher | None = Config._watcher
        Config._watcher = self
        return self

    def __exit__(self, *exception: Any) -> None:
        Config._watcher = self.outer

    def call(self, f: Function, operands: Sequence[Any]) -> Any:
        """The entry from `Function.__call__`. Most Watchers override `apply` instead."""
        if f.inputs:  # as Function.__call__ would, so that `apply` sees the instance that runs
            f = copy.copy(f)
        inputs = [x if isinstance(x, Variable) else lift(x, operands) for x in operands]
        Config._watcher = self.outer
        try:
            outputs = self.apply(f, inputs)
        finally:
            Config._watcher = self
        return outputs[0] if len(outputs) == 1 else outputs

    def apply(self, f: Function, inputs: list[Variable]) -> list[Variable]:
        """Run `f`, and return its outputs."""
        outputs = Function.__call__(f, *inputs)
        return outputs if isinstance(outputs, list) else [outputs]

    def backward(self, f: Function, gys: list[Any]) -> list[tuple[Variable, Variable]]:
        """Run the backward of the node `f`, and return pairs of an input and its gradient."""
        return self.outer.backward(f, gys) if self.outer else autograd.input_gradients(f, gys)

    def access_data(self, x: Variable) -> None:
        """The program is about to read or replace `x.data`."""
        if self.outer:
            self.outer.access_data(x)

    def convert(self, x: Variable) -> bool:
        """`float`, `math` or NumPy is converting x. Return whether a cut there will be reported."""
        return self.outer.convert(x) if self.outer else False

    def access_state(self, layer: Any, name: str, writes: bool) -> None:
        """The program is about to read or write a layer's `State`."""
        if self.outer:
            self.outer.access_state(layer, name, writes)

    def write_state(self, layer: Any, name: str, value: Variable | None) -> None:
        """After `access_state` for a write: the value that is about to be written."""
        if self.outer:
            self.outer.write_state(layer, name, value)

    def follows(self, x: Variable) -> bool:
        """Whether NumPy's functions must compute with x itself, even if it needs no gradient."""
        return self.outer.follows(x) if self.outer else False

    def read_counter(self, owner: Any, name: str) -> None:
        """The program is about to read a `Counter`, such as an optimizer's number of steps."""
        if self.outer:
            self.outer.read_counter(owner, name)

    def to_float(self, x: Variable) -> Any:
        """x as a float that library code returns to the program."""
        return self.outer.to_float(x) if self.outer else float(extend.array_of(x).item())

    def to_array(self, x: Variable) -> Any:
        """x as an array, or a NumPy scalar if it is 0-d, that library code returns."""
        return self.outer.to_array(x) if self.outer else x.data if x.ndim else x.data[()]


def current() -> Watcher | None:
    """This thread's innermost Watcher."""
    return Config._watcher  # type: ignore[no-any-return]


def _any_active(flag: str) -> bool:
    watcher = current()
    while watcher and not getattr(watcher, flag):
        watcher = watcher.outer
    return bool(watcher)


def in_vmap() -> bool:
    return _any_active("is_batching")


def sizes_may_vary() -> bool:
    """Whether an operation must not choose its calls by the sizes of its inputs."""
    return _any_active("has_variable_sizes")


def is_batched(x: Variable | None) -> bool:
    """Whether x stands for a batch, inside `vmap`."""
    return hasattr(x, "_batch")


def all_values(x: Variable) -> Array:
    """x's array, for a check that no Watcher needs to see. Inside `vmap`, the whole batch."""
    while hasattr(x, "_batch"):
        x = x._batch[1]
    return extend.array_of(x)


def suspended() -> AbstractContextManager[None]:
    """Hide a block from all Watchers."""
    return using_config("_watcher", None)
