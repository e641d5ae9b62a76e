"""A sparse Jacobian from a few batched passes, each for all the columns or rows of one color."""

import numpy as np
from scipy import sparse

from dezero import backend
from dezero.backend import Array
from dezero.calculus import passes
from dezero.calculus.batching.seeds import chunks
from dezero.calculus.evaluation import Evaluation
from dezero.calculus.products import joined
from dezero.calculus.sparse.coloring import color
from dezero.calculus.sparse.pattern import find_pattern
from dezero.calculus.sparse.structure import Structure
from dezero.core import Variable, constant, extend


class Plan:
    """The pattern of a structure, with the pass and the place that give each of its entries."""

    def __init__(self, structure: Structure, by_columns: bool) -> None:
        self.structure, self.pattern = structure, find_pattern(structure)
        self.coloring = color(self.pattern, by_columns)
        rows, columns = self.pattern.tocoo().coords
        has_color = self.coloring.of_rows[rows] >= 0
        # For the columns and for the rows: the entries, their colors, and their places in a pass.
        self.entries = [
            (np.flatnonzero(chosen), colors[own[chosen]], other[chosen])
            for chosen, colors, own, other in zip(
                (~has_color, has_color), self.coloring, (columns, rows), (rows, columns)
            )
        ]

    def evaluate(self, call: Evaluation, is_symmetric: bool) -> sparse.csr_array:
        """The Jacobian of the call. If it is symmetric, backward passes give its columns too."""
        y = joined(call.ys)

        def by_rows(seeds: Array) -> list[Variable]:
            return passes.rows(call, y, _like(y, seeds))

        def by_columns(seeds: Array) -> list[Variable]:
            parts = np.split(seeds, np.cumsum([x.size for x in call.xs[:-1]], dtype=int), axis=1)
            return passes.columns(call, {x: _like(x, part) for x, part in zip(call.xs, parts)})

        values = np.zeros(
            self.pattern.nnz, np.result_type(*[x.dtype for x in (*call.xs, *call.ys)])
        )
        functions = by_rows if is_symmetric else by_columns, by_rows
        for run, colors, (entries, own, places) in zip(functions, self.coloring, self.entries):
            for part in chunks(call, colors.max(initial=-1) + 1):
                results = run(colors == np.array(part)[:, None])
                compressed = np.hstack(
                    [backend.to_host(r.data).reshape(len(part), -1) for r in results]
                )
                chosen = (part.start <= own) & (own < part.stop)
                values[entries[chosen]] = compressed[own[chosen] - part.start, places[chosen]]
        layout = self.pattern.indices.copy(), self.pattern.indptr.copy()
        return sparse.csr_array((values, *layout), shape=self.pattern.shape)


def _like(x: Variable, seeds: Array) -> Variable:
    array = seeds.astype(x.dtype).reshape(len(seeds), *x.shape)
    return constant(backend.to_device(array, extend.is_on_gpu(x)))
