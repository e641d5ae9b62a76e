"""Trading time for memory: forget what a function computed on the way, and compute it again.

What runs again is the list of Function calls that f made, not f's Python. So it does not matter
what has happened since to a loop variable in f's closure, a layer's state or the train switch.
"""

import copy
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from dezero import graph
from dezero.backend import Array
from dezero.config import Config, using_config
from dezero.core import Constant, Copy, Function, Grads, Variable, constant
from dezero.effects import Source, Update
from dezero.functions.fused import Alias
from dezero.watcher import Watcher


def recompute(f: Callable[..., Any], /, *inputs: Any, **options: Any) -> Any:
    """`f(*inputs)`, without keeping its intermediate results: backward computes them again.

    Derivatives of every order are the same, also for the Parameters that f uses. Dropout keeps its
    masks, and running statistics are updated once. Wrap each of several stretches of a network:
    the memory needed is then that of one stretch, plus the values between them.
    """
    if not Config.enable_backprop:
        return f(*inputs, **options)
    # With a graph, since f may take derivatives itself. The graph is freed when we return.
    with Recorder() as recorder:
        result = f(*inputs, **options)
    states = [getattr(layer, name) for layer, name in recorder.written]

    found: list[Variable] = []
    _mapped([result, states], found.append)
    ys = [y for y in dict.fromkeys(found) if y.creator and y in recorder.made]
    if not ys:
        return result
    outputs = Recomputed(recorder.program(ys))(*map(constant, ys), *recorder.kept)
    new = dict(zip(ys, outputs if isinstance(outputs, list) else [outputs]))
    for (layer, name), state in zip(recorder.written, states):
        setattr(layer, name, _mapped(state, lambda y: new.get(y, y)))
    return _mapped(result, lambda y: new.get(y, y))


def _mapped(value: Any, change: Callable[[Variable], Any]) -> Any:
    """`value`, with `change` applied to each Variable in it."""
    if isinstance(value, Variable):
        return change(value)
    if type(value) is dict:
        return {key: _mapped(item, change) for key, item in value.items()}
    if type(value) is list:
        return [_mapped(item, change) for item in value]
    if isinstance(value, tuple):
        return tuple.__new__(type(value), [_mapped(item, change) for item in value])
    return value


class Step(NamedTuple):
    """One Function call. Values go by numbers, so that a Step keeps none of them alive."""

    function: Function  # as it was before the call
    inputs: list[int]
    outputs: list[int]
    surroundings: tuple[bool, Any] | None  # Config.train and the random state, if they may matter

    def run(self, xs: list[Variable]) -> list[Variable]:
        f = copy.copy(self.function)
        if self.surroundings is None:
            ys = f(*xs)
        else:
            (train, then), now = self.surroundings, np.random.get_state(legacy=False)
            np.random.set_state(then)
            try:
                with using_config("train", train):
                    ys = f(*xs)
            finally:
                np.random.set_state(now)
        return ys if isinstance(ys, list) else [ys]


class Program(NamedTuple):
    """How to get from the values that were kept to the results."""

    steps: list[Step]
    kept: list[int]
    results: list[int]
    cut: set[int]  # values that let no gradient through: made under no_grad, or unchained
    edited: dict[int, Variable]  # values whose `.data` f has used, and so may have changed

    def run(self, kept: Sequence[Variable]) -> list[Variable]:
        values = dict(zip(self.kept, kept))
        last_use = {number: step for step in self.steps for number in step.inputs}
        for step in self.steps:
            for number, y in zip(step.outputs, step.run([values[n] for n in step.inputs])):
                values[number] = y
                if number in self.cut:
                    y.unchain()
                if number in self.edited:
                    y.data = self.edited[number].data
            for number in step.inputs:  # let go, or a `recompute` inside f would save nothing
                if last_use[number] is step and number not in self.results:
                    values.pop(number, None)
        return [values[number] for number in self.results]


class Recorder(Watcher):
    """Notes Function calls. Any value that no noted call has made is kept."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.kept: dict[Variable, int] = {}
        self.made: WeakKeyDictionary[Variable, int] = WeakKeyDictionary()
        self.touched: dict[int, Variable] = {}
        self.written: list[tuple[Any, str]] = []
        self.numbers = itertools.count()

    def apply(self, f: Function, inputs: list[Variable]) -> list[Variable]:
        if isinstance(f, Source | Update):  # these happen once, so their outputs are kept
            return super().apply(f, inputs)
        if isinstance(f, Constant) and inputs[0] not in self.made:
            # This is how a running average is read, and it may be updated before backward.
            (y,) = super().apply(f, inputs)
            self.made[y] = self._number(Copy()(y))
            return [y]

        # A user's forward may draw random numbers without being a Source, as in the book.
        ours = type(f).__module__.startswith("dezero.")
        surroundings = None if ours else (Config.train, np.random.get_state(legacy=False))
        step = Step(copy.copy(f), [self._number(x) for x in inputs], [], surroundings)
        outputs = super().apply(f, inputs)
        for y in outputs:
            self.made[y] = next(self.numbers)
            step.outputs.append(self.made[y])
        self.steps.append(step)
        return outputs

    def _number(self, x: Variable) -> int:
        return self.made[x] if x in self.made else self.kept.setdefault(x, next(self.numbers))

    def touch(self, x: Variable) -> None:
        if x in self.made:
            self.touched[self.made[x]] = x
        super().touch(x)

    def state(self, layer: Any, name: str, writes: bool) -> None:
        if writes:
            self.written.append((layer, name))
        super().state(layer, name, writes)

    def program(self, ys: list[Variable]) -> Program:
        cut = {number for y, number in self.made.items() if y.creator is None}
        edited = {number: constant(y._data) for number, y in self.touched.items()}
        results = [self.made[y] for y in ys]
        return Program(self.steps, list(self.kept.values()), results, cut, edited)


class Recomputed(Function):
    """One node in place of f's graph. Its inputs are f's results, as constants, then the kept."""

    def __init__(self, program: Program) -> None:
        self.program, self.count = program, len(program.results)

    def __getstate__(self) -> dict[str, Any]:
        # Tools compare calls by this. The program is no setting: its work is calls of its own.
        return {"count": self.count}

    def __copy__(self) -> "Recomputed":
        return Recomputed(self.program)

    def forward(self, *arrays: Array) -> tuple[Array, ...]:
        return arrays[: self.count]

    def backward(self, *gys: Variable) -> Grads:
        with using_config("enable_backprop", True):
            # Stand-ins keep the derivatives partial, when one input comes from another.
            xs = [Alias()(x) if needed else x for x, needed in zip(self.inputs, self.needs)]
            y = Seeds()(*self.program.run(xs[self.count :]), *gys)
        targets = {x for x, needed in zip(xs, self.needs) if needed}
        # Not `grad`, which would give zeros to a Parameter that should get no gradient at all.
        found = {x: gx for x, gx in graph.sweep(y, y, targets) if x in targets}
        return tuple(found.get(x) for x in xs)


class Seeds(Function):
    """A root from which one sweep starts at several results: its inputs are ys, then their gys."""

    def forward(self, *arrays: Array) -> Array:
        return arrays[0]

    def backward(self, _: Variable) -> Grads:
        gys = self.inputs[len(self.inputs) // 2 :]
        return *gys, *(None for _ in gys)
