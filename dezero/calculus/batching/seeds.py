"""Batches of unit vectors, in chunks whose passes fit in a bounded amount of memory."""

from dezero import backend
from dezero.calculus.evaluation import Evaluation
from dezero.core import Variable, constant, extend
from dezero.tracing.partials import between

MAX_BYTES = 1 << 27  # for the batched copies of all the values of a graph


def chunks(call: Evaluation, count: int, ys: list[Variable] | None = None) -> list[range]:
    """range(count) in parts, for passes between the inputs and `ys`, by default the results."""
    nodes = between(call.xs, call.ys if ys is None else ys)
    values = [*call.xs, *(y for f in nodes for output in f.outputs if (y := output()) is not None)]
    step = max(1, MAX_BYTES // max(1, sum(extend.array_of(y).nbytes for y in values)))
    return [range(start, min(start + step, count)) for start in range(0, count, step)]


def unit_vectors(x: Variable, elements: range) -> Variable:
    """A batch of arrays like x, each with a 1 at one of the elements, and zeros elsewhere."""
    units = backend.zeros(extend.array_of(x), (len(elements), x.size))
    units.reshape(-1)[elements.start :: x.size + 1][: len(elements)] = 1
    return constant(units.reshape(len(elements), *x.shape))
