"""The loop of a derivative, in which None stands for a value that is known to be zero.

A Python loop skips the derivative of whatever gets no gradient in a step. A recorded body is the
same for all steps, so it would use zeros there, and 0 times an infinite slope is NaN. Where the
first steps differ from the others in this way, they run one by one. This is loop peeling.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from dezero import backend
from dezero.calculus.loops.recording import BodyTrace, Recorded, layout
from dezero.calculus.taylor_rules import Series, Term, shaped, sum_of
from dezero.core import Config, Variable, convert, extend
from dezero.functions import concat
from dezero.tracing.loop import Body, Layout

MAX_PEELED = 4  # steps. In a carry that swaps its parts, the zeros never come to rest.


class Outputs(NamedTuple):
    """What one step returns, or the whole loop."""

    carry: Series
    ys: Series  # the loop stacks these
    sums: Series  # and adds these up


Step: TypeAlias = Callable[[Series, Series], Outputs]  # takes the carry, and a slice of each xs
RunLoop: TypeAlias = Callable[[Body, list[Variable], int, bool], list[Variable]]


class _Traced(NamedTuple):
    """A step for a carry with certain dtypes and Nones. Its body's carry ends with the sums."""

    recorded: Recorded
    outputs: Outputs  # for their layouts

    def nonlinear_calls(self) -> Counter[Any]:
        body = self.recorded.body
        calls = zip(body.calls, body.keys)
        return Counter(key for call, key in calls if "linear" not in extend.kinds(call.function))


class DerivedLoop:
    """A loop over `step`, with at least one step. `run_loop` calls the Function for a Body."""

    def __init__(
        self, step: Step, xs: Series, length: int, reverse: bool, run_loop: RunLoop
    ) -> None:
        self.step, self.xs, self.run_loop = step, xs, run_loop
        self.length, self.reverse = length, reverse
        self._traced: dict[Any, _Traced] = {}

    def run(self, carry: Series) -> Outputs:
        pieces: list[Outputs] = []
        steps = range(self.length)[:: -1 if self.reverse else 1]
        while steps:
            padded = self._padded(carry, must=len(pieces) == MAX_PEELED)
            if padded is None:
                t, steps = steps[0], steps[1:]
                carry, ys, sums = self.step(carry, [x if x is None else x[t] for x in self.xs])
                pieces.append(Outputs(carry, [y if y is None else y[None] for y in ys], sums))
            else:
                pieces.append(self._loop(padded, steps))
                break
        in_order = pieces[::-1] if self.reverse else pieces
        lengths = [1] * (len(pieces) - 1) + [self.length - len(pieces) + 1]
        lengths = lengths[::-1] if self.reverse else lengths
        ys = [_joined(column, lengths) for column in zip(*[piece.ys for piece in in_order])]
        sums = [sum_of(column) for column in zip(*[piece.sums for piece in pieces])]
        return Outputs(pieces[-1].carry, ys, sums)

    def _padded(self, carry: Series, must: bool) -> Series | None:
        """The carry in a form that all further steps keep, or None if one should be peeled."""
        first = self._trace(carry)
        wide = _widened(carry, first.outputs.carry)
        if must:
            while _form(wide) != _form(carry):
                carry, wide = wide, _widened(wide, self._trace(wide).outputs.carry)
            return wide
        # Zeros do no harm if they only pass through linear operations, as when they are added.
        second = self._trace(wide)
        is_kept = _form(second.outputs.carry) == _form(wide)
        is_harmless = second is first or first.nonlinear_calls() == second.nonlinear_calls()
        return wide if is_kept and is_harmless else None

    def _trace(self, carry: Series) -> _Traced:
        if _form(carry) in self._traced:
            return self._traced[_form(carry)]
        trace = BodyTrace()

        def carried(x: Variable) -> Variable:
            may_need_gradient = x.requires_grad or x.dtype.kind in "fc"
            return trace.carried(extend.array_of(x), may_need_gradient and Config.enable_backprop)

        before = [None if x is None else carried(x) for x in carry]
        slices = [None if x is None else trace.sliced(x, self.reverse) for x in self.xs]
        with trace:
            outputs = self.step(before, slices)
            after = [_like(x, new) for x, new in zip(before, outputs.carry) if x is not None]
            after += [carried(convert.zeros_like(x)) + x for x in _present(outputs.sums)]
        # A body that has any of these never runs, but `nonlinear_calls` must count their calls.
        appearing = [new for x, new in zip(before, outputs.carry) if x is None]
        traced = _Traced(trace.recorded(_present([*after, *outputs.ys, *appearing])), outputs)
        return self._traced.setdefault(_form(carry), traced)

    def _loop(self, carry: Series, steps: range) -> Outputs:
        (body, sliced, shared), outputs = self._trace(carry)
        xs = [_present(self.xs)[i] for i in sliced]
        if len(steps) < self.length:
            xs = [x[: len(steps)] if self.reverse else x[-len(steps) :] for x in xs]
        inputs = [*_present(carry), *map(convert.zeros_like, _present(outputs.sums)), *xs, *shared]
        results = iter(self.run_loop(body, inputs, len(steps), self.reverse))
        carry, sums, ys = (
            [None if x is None else next(results) for x in group]
            for group in (carry, outputs.sums, outputs.ys)
        )
        return Outputs(carry, ys, sums)


def _present(terms: Sequence[Term]) -> list[Variable]:
    return [x for x in terms if x is not None]


def _form(carry: Series) -> tuple[Layout | None, ...]:
    return tuple(None if x is None else layout(x) for x in carry)


def _like(like: Variable, x: Term) -> Variable:
    """x with at least the dtype of `like`, or zeros for None."""
    if x is None:
        return convert.new_constant(backend.zeros(extend.array_of(like), like.shape))
    return shaped(x, like)


def _widened(carry: Series, following: Series) -> Series:
    return [x if new is None else _like(new, x) for x, new in zip(carry, following)]


def _joined(pieces: Sequence[Term], lengths: list[int]) -> Term:
    if len(pieces) == 1 or not _present(pieces):
        return pieces[0]
    like = extend.array_of(_present(pieces)[0])
    return concat(
        [
            convert.new_constant(backend.zeros(like, (n, *like.shape[1:]))) if y is None else y
            for y, n in zip(pieces, lengths)
        ],
        0,
    )
