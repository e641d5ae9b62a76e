"""Indexed updates: `x.at[index].set(v)` and `x.at[index].add(v)`, which return a changed copy."""

from typing import Any

from dezero import backend
from dezero.backend import Array, xp
from dezero.backend.shapes import Index
from dezero.core import checks, convert
from dezero.core.function import Function
from dezero.core.ops import GetItem, Grads, NonDifferentiable, Scatter, broadcast_to
from dezero.core.variable import Operand, Variable

NO_ASSIGNMENT = (
    "A Variable cannot be changed in place, because the backward pass needs its values. Write "
    "x = x.at[index].set(v) for x[index] = v, and x = x.at[index].add(v) for x[index] += v. To "
    "change the values of a weight outside any graph, write x.data[index] = v."
)


class SetItem(Function, traceable=True, kind="linear"):
    """A copy of x with v at an index. Where the index repeats, v must be a constant number."""

    _broadcasts = True
    _remedy = checks.INDEXING
    _host_inputs = slice(2, None)

    def __init__(self, index: Index) -> None:
        self.index = index

    def forward(self, x: Array, v: Array, *arrays: Array) -> Array:
        y = x.astype(xp.promote_types(x.dtype, v.dtype))
        y[self.index.join(arrays)] = v
        return y

    def backward(self, gy: Variable) -> Grads:
        arrays = self.inputs[2:]
        gx = _cleared(gy, self.index, arrays) if self.needs[0] else None
        gv = GetItem(self.index)(gy, *arrays) if self.needs[1] else None
        return gx, gv, *(None for _ in arrays)


def _cleared(x: Variable, index: Index, arrays: Any) -> Variable:
    return SetItem(index)(x, convert.new_constant(backend.zeros(x._data, ())), *arrays)


class Overwritten(NonDifferentiable, traceable=True):
    """For each element of v in x[index] = v, whether a later one is written to the same place."""

    _host_inputs = slice(2, None)

    def __init__(self, index: Index) -> None:
        self.index = index

    def forward(self, x: Array, v: Array, *arrays: Array) -> Any:
        # A GPU writes repeated indices in any order, so find the last of each by a stable sort.
        places = backend.arange_like(x, x.size).reshape(x.shape)[self.index.join(arrays)].ravel()
        order = xp.argsort(places, 0, "stable")
        overwritten = backend.zeros(places, places.shape, bool)
        overwritten[order[:-1]] = places[order[:-1]] == places[order[1:]]
        return overwritten.reshape(v.shape)


class At:
    """`x.at[index]`. The index is any that NumPy takes, and v broadcasts to `x[index]`."""

    __iter__ = None  # or Python would iterate by indexing, without end

    def __init__(self, x: Variable, key: Any = ...) -> None:
        self._x = x
        self._index, self._arrays = Index.split(key)

    def __getitem__(self, key: Any) -> "At":
        return At(self._x, key)

    def set(self, v: Operand) -> Variable:
        """x with v at the index. If the index repeats, the last value counts, as in NumPy."""
        x, index, arrays = self._x, self._index, self._arrays
        v = convert.lift(v, [x])
        if self._has_no_repeats():
            return SetItem(index)(x, self._broadcast(v) if v.ndim else v, *arrays)
        v = self._broadcast(v)
        v = _cleared(v, *Index.split(Overwritten(index)(x, v, *arrays)))
        return _cleared(x, index, arrays) + Scatter(index, x.shape)(v, *arrays)

    def add(self, v: Operand) -> Variable:
        """x with v added at the index. If the index repeats, all its values are added."""
        x, v = self._x, convert.lift(v, [self._x])
        if not v.ndim and self._has_no_repeats():  # then no shape depends on a mask's values
            return x + SetItem(self._index)(convert.zeros_like(x), v, *self._arrays)
        return x + Scatter(self._index, x.shape)(self._broadcast(v), *self._arrays)

    def _has_no_repeats(self) -> bool:
        return all(array.dtype == bool for array in self._arrays)

    def _broadcast(self, v: Variable) -> Variable:
        shape = GetItem(self._index)(self._x, *self._arrays).shape
        while v.ndim > len(shape) > 0 and len(v) == 1:  # NumPy's assignment drops these axes too
            v = v[0]
        return broadcast_to(v, shape)
