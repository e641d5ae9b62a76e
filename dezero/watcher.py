"""The one place where a tool can come between a program and its Function calls."""

import copy
from collections.abc import Sequence
from typing import Any, Self

from dezero.config import Config
from dezero.core import Function, Variable, lift


class Watcher:
    """Inside `with watcher:`, this thread's Function calls go to `apply`. Watchers nest.

    What a `forward` does inside is not seen, and neither is what `apply` itself calls.
    """

    def __enter__(self) -> Self:
        self.outer: Watcher | None = Config._watcher
        Config._watcher = self
        return self

    def __exit__(self, *exception: Any) -> None:
        Config._watcher = self.outer

    def call(self, f: Function, operands: Sequence[Any]) -> Any:
        if f.inputs:  # as Function.__call__ would, so that `apply` sees the instance that runs
            f = copy.copy(f)
        inputs = [lift(x, operands) for x in operands]
        Config._watcher = self.outer
        try:
            outputs = self.apply(f, inputs)
        finally:
            Config._watcher = self
        return outputs[0] if len(outputs) == 1 else outputs

    def apply(self, f: Function, inputs: list[Variable]) -> list[Variable]:
        """Run `f`, and return its outputs. What it saves besides is then in `f._saved`."""
        outputs = Function.__call__(f, *inputs)
        return outputs if isinstance(outputs, list) else [outputs]

    def touch(self, x: Variable) -> None:
        """The program is about to read or replace `x.data`."""
        if self.outer:
            self.outer.touch(x)

    def number(self, x: Variable) -> Any:
        """x as the float that library code hands to the program."""
        return self.outer.number(x) if self.outer else float(x._data.item())

    def state(self, layer: Any, name: str, writes: bool) -> None:
        """The program is about to read or write a layer's `State`."""
        if self.outer:
            self.outer.state(layer, name, writes)
