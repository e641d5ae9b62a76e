"""The rules of Scan for `vmap` and for Taylor mode. Each is a loop over the transformed step."""

import itertools
from typing import Any

from dezero.calculus.batching.call import Call, batches
from dezero.calculus.batching.watcher import Batching
from dezero.calculus.loops.body import dependents, parts, replay, results_among
from dezero.calculus.loops.derived import DerivedLoop, Outputs
from dezero.calculus.loops.function import Scan, linked_step, run_loop
from dezero.calculus.loops.recording import BodyTrace, Cut
from dezero.calculus.taylor import Expansion
from dezero.calculus.taylor_rules import SPECIAL_RULES, Rule, Series, Terms
from dezero.core import Variable, broadcast_to, extend
from dezero.tracing.partials import linked_outputs


@batches(Cut)
def _cut(c: Call) -> Any:
    return c.f(c.batches[0])


@batches(Scan)
def _batched(c: Call) -> list[Variable]:
    """Inside the loop the step axis comes first, and the batch axis second."""
    body, n = c.f.body, c.f.body.num_carried
    varying = dependents(body, [batch is not None for batch in c.batches], by_gradient=False)
    batched = [number in varying for number in body.inputs]
    init, xs, shared = parts(body, [c.full(i) if b else c.xs[i] for i, b in enumerate(batched)])
    xs = [x.swapaxes(0, 1) if b else x for x, b in zip(xs, batched[n:])]

    trace, level, flags = BodyTrace(), Batching(c.size), results_among(body, varying)
    inputs = [
        *[trace.carried(extend.array_of(x), x.requires_grad or x.dtype.kind in "fc") for x in init],
        *[trace.sliced(x, c.f.reverse) for x in xs],
        *shared,
    ]
    try:
        with trace:
            with level:
                ys = replay(body, [level.example(x) if b else x for x, b in zip(inputs, batched)])
            ys = [level.collect(y) if b else y for y, b in zip(ys, flags)]
    finally:
        level.close()
    new, sliced, shared = trace.recorded(ys)

    ys = run_loop(new, [*init, *[xs[i] for i in sliced], *shared], c.f.length, c.f.reverse)
    return [
        broadcast_to(y, (c.size, *y.shape)) if not b else y if i < n else y.swapaxes(0, 1)
        for i, (y, b) in enumerate(zip(ys, flags))
    ]


def _taylor(t: Terms, _: Variable) -> Rule:
    """One loop gives all the coefficients up to the order that the inputs have reached."""
    done = 0
    while True:
        order = max(done + 1, t.expansion.order)
        series = _coefficients(t, order)
        for k in range(done + 1, order + 1):
            terms = [own[k - 1] for own in series]
            # For a Laplacian, the loop carries coefficient 2 for each direction.
            yield terms if k == 1 else list(map(t.expansion.combine, terms))
        done = order


def _coefficients(t: Terms, order: int) -> list[Series]:
    """Coefficient 1 to `order` of each output. The loop carries them beside the carry itself."""
    f: Any = t.f
    body, n = f.body, f.body.num_carried
    init, xs, shared = parts(
        body, [[t.of(i, k) for k in range(order + 1)] for i in range(len(f.inputs))]
    )
    if not f.length:
        return [own[1:] for own in init] + [[None] * order] * (len(body.outputs) - n)
    is_used = [y is not None for y in linked_outputs(f)]

    def step(carry: Series, slices: Series) -> Outputs:
        start = extend.next_serial()
        given = [*_grouped(carry, order + 1), *_grouped(slices, order + 1), *shared]
        moving = {i for i, own in zip(body.inputs, given) if any(x is not None for x in own[1:])}
        inputs, outputs = linked_step(body, [own[0] for own in given], moving)  # type: ignore[misc]
        expansion = Expansion()
        for x, number, own in zip(inputs, body.inputs, given):
            if number in moving:
                expansion.add_source(x, own[1:])
        wanted = outputs[:n] + [y for y, used in zip(outputs[n:], is_used[n:]) if used]
        terms = list(itertools.islice(expansion.expand(wanted, start, order), order))
        expansion.clear()
        series = list(zip(wanted, *terms))
        return Outputs(_flat(series[:n]), _flat([own[1:] for own in series[n:]]), [])

    carry, ys, _ = DerivedLoop(step, _flat(xs), f.length, f.reverse, run_loop).run(_flat(init))
    stacked = iter(_grouped(ys, order))
    return [own[1:] for own in _grouped(carry, order + 1)] + [
        next(stacked) if used else [None] * order for used in is_used[n:]
    ]


def _flat(groups: list[Any]) -> Series:
    return [x for group in groups for x in group]


def _grouped(terms: Series, size: int) -> list[Series]:
    return [terms[i : i + size] for i in range(0, len(terms), size)]


SPECIAL_RULES[Scan] = _taylor
