"""Calling the user's step until its recording is valid for all the steps."""

from typing import Any, NamedTuple

import numpy as np

from dezero import backend, pytree
from dezero.backend import Array
from dezero.calculus.containers import lift_leaf, lift_tree
from dezero.calculus.evaluation import AnyFunction
from dezero.calculus.loops import errors
from dezero.calculus.loops.checking import StepTrace
from dezero.calculus.loops.recording import Recorded, layout, same_values
from dezero.core import Config, Variable, checks, convert, extend, lift
from dezero.tape.guards.reachability import Snapshot
from dezero.tape.guards.references import generator_state
from dezero.tracing.loop import Layout
from dezero.tracing.watcher import suspended

_NUMBERS = (bool, int, float, complex)


class Recording(NamedTuple):
    """One call of f. The Variables that it has computed can no longer be used."""

    trace: StepTrace
    recorded: Recorded
    paths: list[str]  # of the parts of the carry, for messages
    ys: Any  # for their structure
    flags: list[bool]  # whether each output requires a gradient
    without_graph: list[int]  # the outputs that f has computed under no_grad

    def layouts(self) -> list[Layout]:
        return [self.recorded.body.layouts[number] for number in self.recorded.body.outputs]


class Step:
    """The user's f. `init` is the structure of the carry, and `carry` its first values."""

    def __init__(self, f: AnyFunction, init: Any, xs: Any) -> None:
        self.f, self.xs = f, xs
        self.init = lift_tree(init, "scan: init", join_numbers=False)
        self.carry: list[Variable] = pytree.leaves(self.init, Variable)
        self._given = [*self.carry, *pytree.leaves(xs, Variable)]
        leaves = [x for x in pytree.leaves(init) if x is not None]
        for i, x in enumerate(leaves):
            if isinstance(x, (np.generic, *_NUMBERS)):
                self._set(i, np.asarray(x), any(map(extend.is_on_gpu, self._given)))
        self._numbers = {i: x for i, x in enumerate(leaves) if type(x) in _NUMBERS}

    def _set(self, i: int, array: Array, gpu: bool) -> None:
        self.carry[i] = convert.new_constant(backend.to_device(array, gpu))

    def record(self) -> Recording:
        step_file = getattr(getattr(self.f, "__code__", None), "co_filename", "")
        with suspended():
            reachable = Snapshot([("f", self.f)], step_file, (), in_forward=True)
        flags = [x.requires_grad for x in self.carry]
        if any(x.requires_grad for x in (*self._given, *reachable.variables)):
            flags = self._for_later_steps(flags)

        # One call alone cannot show what changes. It may also draw the weights of a layer.
        first = self._call(flags)
        states = list(map(generator_state, reachable.generators))
        recording = self._call(flags)
        if list(map(generator_state, reachable.generators)) != states:
            raise RuntimeError(errors.RANDOM)
        _check_same(first, recording)

        if self._numbers:  # they take the dtype and the device that f gives them
            gpu = any(gpu for _, _, gpu in recording.recorded.body.layouts)
            while self._numbers:
                i, number = self._numbers.popitem()
                self._set(
                    i, np.asarray(number, np.result_type(recording.layouts()[i][1], number)), gpu
                )
            recording = self._call(flags)
        while Config.enable_backprop and any(b and not a for a, b in zip(flags, recording.flags)):
            flags = self._for_later_steps([a or b for a, b in zip(flags, recording.flags)])
            recording = self._call(flags)
        for path, new, old in zip(recording.paths, recording.layouts(), self.carry):
            _check_layout(path, new, layout(old))
        return recording

    def _for_later_steps(self, flags: list[bool]) -> list[bool]:
        """A float that starts as a constant may require a gradient in a later step."""
        if not Config.enable_backprop:
            return flags
        return [flag or x.dtype.kind in "fc" for flag, x in zip(flags, self.carry)]

    def _call(self, flags: list[bool]) -> Recording:
        trace = StepTrace()
        carry = [trace.carried(extend.array_of(x), flag) for x, flag in zip(self.carry, flags)]
        trace.numbers.update((carry[i], number) for i, number in self._numbers.items())
        x = pytree.map(trace.sliced, self.xs, Variable)
        try:
            with trace:
                result = self.f(pytree.with_leaves(self.init, carry, Variable), x)
                if not isinstance(result, tuple | list) or len(result) != 2:
                    raise TypeError(
                        f"scan: what f returned is {pytree.summary(result)}. Return a pair "
                        "(carry, y), with None for y if there is nothing to stack."
                    )
                found = [*pytree.match(self.init, result[0], "scan: the carry that f returned")]
                outputs = [_carry_part(path, x, old) for (path, _, x), old in zip(found, carry)]
                ys = lift_tree(result[1], "scan: y", join_numbers=False)
            outputs += pytree.leaves(ys, Variable)
            paths, flags = [path for path, _, _ in found], [y.requires_grad for y in outputs]
            lost = [i for i, y in enumerate(outputs) if extend.missing_graph(y) is checks.NO_GRAD]
            return Recording(trace, trace.recorded(outputs), paths, ys, flags, lost)
        finally:
            trace.close()


def _carry_part(path: str, x: Any, old: Variable) -> Variable:
    if x is None or isinstance(x, pytree.CONTAINERS):
        raise ValueError(
            f"{path} is {pytree.summary(x)}, but init has one array there. Give init the structure "
            "that f returns."
        )
    return lift(x, [old]) if type(x) in _NUMBERS else lift_leaf(x, path)


def _check_layout(path: str, new: Layout, old: Layout) -> None:
    if new[0] != old[0]:
        raise ValueError(
            f"{path} has shape {new[0]}, but init has {old[0]} there. The carry must keep its "
            "shape: start from that shape, or return what grows in y."
        )
    if new[1] != old[1]:
        raise TypeError(
            f"{path} has dtype {new[1]}, but init has {old[1]} there. The carry must keep its "
            "dtype: convert init, or the result, with astype."
        )
    if new != old:
        raise TypeError(f"{path} is on another device than init. {checks.MOVING}")


def _check_same(first: Recording, second: Recording) -> None:
    a, b = first.recorded, second.recorded
    if (a.body.key, a.sliced) != (b.body.key, b.sliced):
        raise RuntimeError(errors.DIFFERS.format("made different operations"))
    for x, y in zip(a.shared, b.shared):
        is_same = first.trace.checksums.get(x) == second.trace.checksums.get(y)
        if not (is_same and same_values(extend.array_of(x), extend.array_of(y))):
            raise RuntimeError(errors.DIFFERS.format("used different numbers"))
