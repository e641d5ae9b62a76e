"""Batched backward and forward passes, which give many rows or columns of a Jacobian at once."""

from dezero.calculus.batching.watcher import over_batch
from dezero.calculus.evaluation import Evaluation
from dezero.calculus.forward import coefficients
from dezero.calculus.products import complex_vjp
from dezero.core import Variable


def rows(call: Evaluation, y: Variable, seeds: Variable) -> list[Variable]:
    """For each input of the call, u @ J for each u in `seeds`, a batch of arrays like y."""

    def backward(u: Variable) -> list[Variable]:
        return complex_vjp(y, call.xs, u, call.create_graph)

    return over_batch(backward, len(seeds), [seeds], [True])  # type: ignore[no-any-return]


def columns(call: Evaluation, seeds: dict[Variable, Variable]) -> list[Variable]:
    """For each result, J @ v for each v in `seeds`, a batch for some of the inputs."""

    def forward(*vs: Variable) -> list[Variable]:
        return next(coefficients(call, [*map(dict(zip(seeds, vs)).get, call.xs)]))

    batches = list(seeds.values())
    return over_batch(forward, len(batches[0]), batches, [True] * len(batches))  # type: ignore[no-any-return]
