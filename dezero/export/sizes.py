"""Numbers that depend on the batch size, found by comparing runs at several sizes."""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn, TypeAlias

import numpy as np

from dezero.backend.shapes import Index
from dezero.export import errors
from dezero.export.errors import ExportError
from dezero.tracing.static import ContainsArray, static_key

_POWERS = (1, 2, -1, 0.5, -0.5)  # a count, a count of pairs, and the factors in means and norms


@dataclass(frozen=True)
class Varying:
    """A number that has another value in each run."""

    values: tuple[Any, ...]

    def __mul__(self, other: Any) -> Any:
        return each(operator.mul, self, other)

    __rmul__ = __mul__

    def __bool__(self) -> NoReturn:
        raise ExportError(f"a setting depends on the batch size. {errors.FIXED_BATCH}")

    __index__ = __int__ = __float__ = __bool__


Size: TypeAlias = int | Varying
Sizes: TypeAlias = tuple[Size, ...]


def each(function: Callable[..., Any], *numbers: Any) -> Any:
    """A function of some numbers, for each run."""
    runs = max((len(x.values) for x in numbers if isinstance(x, Varying)), default=1)
    columns = [x.values if isinstance(x, Varying) else [x] * runs for x in numbers]
    return merge(list(map(function, *columns)))


def merge(values: Sequence[Any]) -> Any:
    """One value for all the runs, with a Varying for each number in it that differs."""
    first = values[0]
    if all(isinstance(x, int | float | np.integer | np.floating) for x in values):
        is_fixed = all(x == first or (x != x and first != first) for x in values)
        return first if is_fixed else Varying(tuple(values))
    if all(type(x) is type(first) for x in values):
        if isinstance(first, tuple | list) and len(set(map(len, values))) == 1:
            return tuple(map(merge, zip(*values)))
        if isinstance(first, slice):
            return slice(*merge([(x.start, x.stop, x.step) for x in values]))
        if isinstance(first, Index):
            return Index(merge([x._parts for x in values]))
    try:
        if len(set(map(static_key, values))) == 1:
            return first
    except ContainsArray:  # such as the bound of a slice
        raise ExportError(errors.READS_VALUE) from None
    raise ExportError(errors.OTHER_CONSTANT.format("a setting or a number of axes"))


class Formula(NamedTuple):
    """factor * N**power + offset, for the batch size N."""

    factor: float
    power: float
    offset: float

    @property
    def is_integral(self) -> bool:
        return self.power >= 1 and not (self.factor % 1 or self.offset % 1)


def fit(number: Varying, batch_sizes: Sequence[int]) -> Formula:
    """The formula that two runs determine, and that the others confirm."""
    ys = list(map(float, number.values))
    is_exact = all(y % 1 == 0 for y in ys)  # other numbers may have been rounded to float32
    for power in _POWERS if len(set(batch_sizes)) > 2 else ():
        xs = [float(n) ** power for n in batch_sizes]
        slope = (ys[1] - ys[0]) / (xs[1] - xs[0])
        # Try without an offset first: rounding errors would give it one, which a large N magnifies.
        for factor, offset in ((ys[0] / xs[0], 0.0), (slope, ys[0] - slope * xs[0])):
            formula, found = Formula(factor, power, offset), [factor * x + offset for x in xs]
            tolerance = 1e-12 if is_exact else 1e-6
            if all(math.isclose(a, b, rel_tol=tolerance) for a, b in zip(found, ys)):
                return formula
    raise ExportError(errors.OTHER_CONSTANT.format(f"a number, which is {number.values},"))
