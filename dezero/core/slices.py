"""An optimization of the backward sweep, for a Variable that is indexed many times.

The gradient of `x[t]` is an array of x's size. In a loop over t, adding these up one by one takes
quadratic time. So the sweep collects the gradients of the slices, and scatters many in one call.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from dezero import backend
from dezero.backend import Array, Shape, xp
from dezero.backend.accumulation import accumulator_dtype, cast
from dezero.backend.shapes import Index
from dezero.core.config import Config
from dezero.core.function import Function
from dezero.core.ops import GetItem, Grads
from dezero.core.variable import Variable

Visit: TypeAlias = tuple[Function, list[bool]]  # a node, and which inputs need a gradient
_MANY = 3  # slices of one Variable
_PENDING = 4  # times the Variable's size, in gradients that wait to be scattered


class ScatterMany(Function, traceable=True, kind="linear"):
    """The sum of several Scatters. The inputs are a value for each index, then all index arrays."""

    def __init__(self, indices: Sequence[Index], counts: Sequence[int], shape: Shape) -> None:
        self.indices, self.shape = indices, shape
        self.counts = counts  # of the arrays in each index
        self._host_inputs = slice(len(indices), None)

    def forward(self, *inputs: Array) -> Array:
        xs = inputs[: len(self.indices)]
        dtype = xp.result_type(*{x.dtype for x in xs})
        # Elements of an index array can repeat. A plain index selects each element once.
        terms = sum(x.size for x in inputs[len(xs) :]) + len(xs)
        y = backend.zeros(xs[0], self.shape, accumulator_dtype(dtype, terms))
        for x, (index, arrays) in zip(xs, self.keys(inputs)):
            if arrays:
                backend.add_at(y, index.join(arrays), cast(x, y.dtype))
            else:
                y[index.join(arrays)] += x
        return cast(y, dtype)

    def backward(self, gy: Variable) -> Grads:
        gxs = [GetItem(index)(gy, *arrays) for index, arrays in self.keys(self.inputs)]
        return *gxs, *[None] * sum(self.counts)

    def keys(self, inputs: Sequence[Any]) -> Iterator[tuple[Index, Sequence[Any]]]:
        start = len(self.indices)
        for index, count in zip(self.indices, self.counts):
            yield index, inputs[start : start + count]
            start += count


def newest_first(
    nodes: dict[Function, list[bool]], grads: dict[Variable, Variable]
) -> Iterable[Visit]:
    """The nodes in the order of the sweep. The gradients of many slices go straight to `grads`."""
    if GetItem not in map(type, nodes) or (Config._watcher and Config._watcher.sees_every_gradient):
        return reversed(nodes.items())
    by_input = defaultdict(list)
    for f, needs in nodes.items():
        if type(f) is GetItem and needs[0]:
            by_input[f.inputs[0]].append(f)
    groups = [group for group in by_input.values() if len(group) >= _MANY]
    oldest = {f: group[0] for group in groups for f in group}
    return _collecting(nodes, grads, oldest) if oldest else reversed(nodes.items())


def _collecting(
    nodes: dict[Function, list[bool]],
    grads: dict[Variable, Variable],
    oldest: Mapping[Any, Function],
) -> Iterator[Visit]:
    """`oldest` maps each slice to the oldest slice of the same Variable, which is visited last."""
    pending: dict[Variable, list[tuple[Any, Variable]]] = defaultdict(list)
    sizes: dict[Variable, int] = defaultdict(int)
    for f, needs in reversed(nodes.items()):
        if f not in oldest:
            yield f, needs
            continue
        x, y = f.inputs[0], f.outputs[0]()
        if y in grads:
            pending[x].append((f, grads[y]))
            sizes[x] += y.size
        yield f, [False] * len(needs)  # the sweep still reports y's gradient
        # Scattering whenever the slices add up to a few of x keeps time and memory linear.
        if x in pending and (f is oldest[f] or sizes[x] >= _PENDING * x.size):
            (fs, gys), sizes[x] = zip(*pending.pop(x)), 0
            scatter = ScatterMany([f.index for f in fs], [len(f.inputs) - 1 for f in fs], x.shape)
            gx = scatter(*gys, *(array for f in fs for array in f.inputs[1:]))
            grads[x] = grads[x] + gx if x in grads else gx
