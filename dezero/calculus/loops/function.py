"""The Function behind `scan`. Its backward is a loop too, so it has derivatives of any order."""

from collections.abc import Sequence
from typing import Any

from dezero import pytree
from dezero.backend import Array
from dezero.calculus.evaluation import new_input
from dezero.calculus.loops.body import (
    dependents,
    is_holomorphic,
    needed_by_backward,
    parts,
    replay,
    results_among,
    with_ys,
)
from dezero.calculus.loops.derived import DerivedLoop, Outputs
from dezero.calculus.taylor_rules import Series
from dezero.core import Config, Grads, Variable, constant, using_config
from dezero.functions import stack
from dezero.functions.factorization import KeepAlive
from dezero.tape.loops import is_worth_compiling, run_compiled
from dezero.tracing.loop import Body, Loop
from dezero.tracing.partials import linked_outputs, vector_jacobian


def run_loop(body: Body, inputs: list[Variable], length: int, reverse: bool) -> list[Variable]:
    """The last carry and the stacked ys. For backward, the carry of each step is stacked too."""
    if not body.outputs:
        return []
    active = dependents(body, [x.requires_grad for x in inputs])
    flags = results_among(body, active)
    needed = needed_by_backward(body, active) if Config.enable_backprop and any(flags) else []
    extended, positions = with_ys(body, needed)
    outputs = pytree.leaves(Scan(extended, length, reverse)(*inputs))
    history = [outputs[i] for i in positions]  # the node refers to its outputs only weakly

    def result(y: Variable, is_active: bool) -> Variable:
        if not is_active:  # such as a counter
            return constant(y) if y.requires_grad else y
        return KeepAlive(0)(y, *history) if history else y

    return list(map(result, outputs, flags))


class Scan(Loop, traceable=True):
    """A differentiable Loop. Call it through `run_loop`."""

    _accepts_none = True

    @property
    def _holomorphic(self) -> bool:
        return is_holomorphic(self.body)

    def forward(self, *arrays: Array) -> Any:
        return run_compiled(self, arrays) if is_worth_compiling(self) else super().forward(*arrays)

    def backward(self, *gys: Variable | None) -> Grads:
        """Go through the steps in the opposite order. Repeat each, and take its gradient."""
        body, n = self.body, self.body.num_carried
        init, xs, shared = parts(body, self.inputs)
        if not self.length:
            return *gys[:n], *[None] * (len(xs) + len(shared))
        active = dependents(body, self.needs)
        history = self._history(active)

        def step(gcarry: Series, slices: Series) -> Outputs:
            # Where the gradient does not depend on a part of the carry, any value serves.
            carry = [first if x is None else x for x, first in zip(slices, init)]
            x, gy = slices[n : n + len(xs)], slices[n + len(xs) :]
            inputs, outputs = linked_step(body, [*carry, *x, *shared], active)  # type: ignore[list-item]
            seeds = [(y, g) for y, g in zip(outputs, [*gcarry, *gy]) if g is not None]
            targets = [x for x, number in zip(inputs, body.inputs) if number in active]
            found = vector_jacobian([y for y, _ in seeds], [g for _, g in seeds], targets)
            return Outputs(*parts(body, [found.get(x) for x in inputs]))

        loop = DerivedLoop(step, [*history, *xs, *gys[n:]], self.length, not self.reverse, run_loop)
        ginit, gxs, gshared = loop.run(list(gys[:n]))
        return *ginit, *gxs, *gshared

    def _history(self, active: set[int]) -> Series:
        """For each part of the carry, its values before each step, or None if they are not used."""
        needed = needed_by_backward(self.body, active)
        extended, positions = with_ys(self.body, needed)
        outputs = linked_outputs(self)
        if extended is not self.body or any(outputs[i] is None for i in positions):
            # They have been freed with the results, while a gradient's graph has kept this node.
            outputs = [*run_loop(extended, list(self.inputs), self.length, self.reverse)]
        found = {number: outputs[i] for number, i in zip(needed, positions)}
        return [found.get(number) for number in self.body.inputs[: self.body.num_carried]]

    def unrolled(self, inputs: Sequence[Variable]) -> list[Variable]:
        """The outputs, with a node for each call of each step. There must be at least one step."""
        (carry, xs, shared), n, steps = parts(self.body, inputs), self.body.num_carried, {}
        for t in range(self.length)[:: -1 if self.reverse else 1]:
            outputs = replay(self.body, [*carry, *[x[t] for x in xs], *shared])
            carry, steps[t] = outputs[:n], outputs[n:]
        return [*carry, *map(stack, zip(*[steps[t] for t in range(self.length)]))]


def linked_step(
    body: Body, inputs: Sequence[Variable], active: set[int]
) -> tuple[list[Variable], list[Variable]]:
    """One step with its graph. Return its inputs, of which the active ones are new, and outputs."""
    with using_config("enable_backprop", True):
        inputs = [new_input(x) if n in active else x for x, n in zip(inputs, body.inputs)]
        return inputs, replay(body, inputs)
