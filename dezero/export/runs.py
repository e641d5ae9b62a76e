"""Running the computation on the example, and on variants of it with other batch sizes."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from dezero import backend, pytree
from dezero.backend import Array
from dezero.core import Parameter, Variable, constant, test_mode, using_config
from dezero.export import errors
from dezero.export.errors import ExportError
from dezero.export.recording import Recording, check_same_calls
from dezero.layers.base import Layer, members

# Two sizes determine how a number follows the batch size, and a third confirms it. A batch of one
# cannot serve, because it broadcasts, and so its backward pass makes fewer calls.
_SIZES = (2, 3, 5)
# One large run shows what the small ones hide, such as a band mask's edge or a loop over chunks.
_LARGE_SIZES = (1031, 257, 67, 17, 11)
_MAX_BYTES = 1 << 28  # of all the values in that run


class Example:
    """The example inputs, as a list of arrays, each with its batch axis or None."""

    def __init__(self, inputs: tuple[Any, ...], batch_axes: Any) -> None:
        self.tree, self.arrays = inputs, _arrays(inputs)
        if not self.arrays:
            raise TypeError(
                "export_onnx needs an example of each input: export_onnx(model, path, x)."
            )
        self.axes = _batch_axes(inputs, batch_axes)
        sizes = {x.shape[axis] for x, axis in zip(self.arrays, self.axes) if axis is not None}
        if len(sizes) > 1 or 0 in sizes:
            raise ValueError(
                f"export_onnx: the batch axes have the sizes {sorted(sizes)}. Give inputs with the "
                "same number of samples, at least one, and None in batch_axes for other inputs."
            )
        self.size = sizes.pop() if sizes else None

    def batch_sizes(self) -> list[int]:
        """Those of the runs. Without a batch axis, a second run shows constants that change."""
        if self.size is None:
            return [1, 1]
        return list(dict.fromkeys([*([self.size] if self.size > 1 else []), *_SIZES]))

    def variant(self, size: int, run: int) -> list[Variable]:
        """The inputs of a run. Floats shrink a little, so that a leaked value cannot seem fixed."""
        inputs = []
        for x, axis in zip(self.arrays, self.axes):
            if axis is not None:
                x = backend.xp.take(x, backend.arange_like(x, size) % x.shape[axis], axis)
            is_float = x.dtype.kind == "f"
            inputs.append(Variable(x * (1 - run / 256)) if is_float else constant(x.copy()))
        return inputs


def record(model: Callable[..., Any], example: Example) -> tuple[dict[Recording, int], Any]:
    """The recording of each run with its batch size, and the structure of the model's result."""
    structures = []

    def call(inputs: list[Variable]) -> list[Variable]:
        remaining = iter(inputs)
        result = model(*pytree.map(lambda x: None if x is None else next(remaining), example.tree))
        structures.append(pytree.map(lambda y: None if y is None else 0, result))
        if not (ys := _leaves(result, "a result")):
            raise TypeError("export_onnx: the function returns no Variable. Return its results.")
        return [y if isinstance(y, Variable) else constant(y) for y in ys]

    runs: dict[Recording, int] = {}

    def run(size: int) -> None:
        recording = Recording(earlier=next(reversed(runs), None))
        with np.errstate(all="ignore"):  # repeated samples may be at a distance of 0, for example
            recording.run_on(call, example.variant(size, len(runs)))
        runs[recording] = size
        check_same_calls([next(iter(runs)), recording])

    with test_mode(), using_config("enable_backprop", True), _keeping_state(model):
        for size in example.batch_sizes():
            try:
                run(size)
            except (ValueError, IndexError, TypeError) as error:
                if isinstance(error, ExportError) or example.size in (None, size):
                    raise
                where = f"with a batch of {size} instead of {example.size}"
                raise errors.refusal(where, errors.OTHER_SIZE.format(error)) from error
        for size in _large_sizes(runs) if example.size else ():
            try:
                run(size)
                break
            except (ValueError, IndexError) as error:  # it may have a limit, as a GPT's context
                if isinstance(error, ExportError):
                    raise
    return runs, structures[0]


def _large_sizes(runs: dict[Recording, int]) -> list[int]:
    """The sizes above those of the runs so far that need little memory, from the largest down."""
    by_size = {size: run for run, size in runs.items()}
    terms = []  # of each value: its bytes at size 5, and the power of the size with which they grow
    for small, large in zip(by_size[3].layouts.values(), by_size[5].layouts.values()):
        if small and large and math.prod(large[0]) > math.prod(small[0]) > 0:
            growth = math.log(math.prod(large[0]) / math.prod(small[0]), 5 / 3)
            terms.append((math.prod(large[0]) * large[1].itemsize, max(1, round(growth))))
    fitting = (n for n in _LARGE_SIZES if sum(b * (n / 5) ** k for b, k in terms) <= _MAX_BYTES)
    return [n for n in fitting if n > max(by_size)]


@contextmanager
def _keeping_state(model: Any) -> Iterator[None]:
    """Undo the model's changes to attributes that hold Variables, such as a state of the user's."""
    found = [model, *members(model)] if isinstance(model, Layer) else []
    layers = [x for x in found if isinstance(x, Layer)]
    saved = [dict(vars(layer)) for layer in layers]
    try:
        yield
    finally:
        for layer, before in zip(layers, saved):
            for name, value in before.items():
                if _is_state(value) or _is_state(vars(layer).get(name)):
                    vars(layer)[name] = value


def _is_state(value: Any) -> bool:
    return any(not isinstance(x, Parameter) for x in pytree.leaves(value, Variable))


def _leaves(tree: Any, what: str) -> list[Any]:
    leaves = [x for x in pytree.leaves(tree) if x is not None]
    for x in leaves:
        if not (isinstance(x, Variable | np.generic) or backend.is_array(x)):
            raise TypeError(
                f"export_onnx: {what} is a {type(x).__name__}. Give arrays or Variables, which may "
                "be in tuples, lists and dicts. Fix a setting with a lambda, and write "
                "np.float32(1) for an input that is one number."
            )
    return leaves


def _arrays(inputs: Any) -> list[Array]:
    return [constant(x).data for x in _leaves(inputs, "an example input")]


def _batch_axes(inputs: Sequence[Any], batch_axes: Any) -> list[int | None]:
    """The batch axis of each array."""
    groups = [_arrays(x) for x in inputs]
    if isinstance(batch_axes, int):  # it applies to the arrays that look like the first such one
        axis, arrays = batch_axes, [x for group in groups for x in group]
        sizes = [x.shape[axis] if -x.ndim <= axis < x.ndim else None for x in arrays]
        size = next((n for n in sizes if n is not None), -1)
        if size >= 0 or axis == 0:  # by default, the inputs may all be scalars
            return [axis % x.ndim if n == size else None for x, n in zip(arrays, sizes)]
    axes = [None] * len(inputs) if batch_axes is None else batch_axes
    if isinstance(axes, tuple | list) and len(axes) == len(inputs):
        pairs = [(x, axis) for group, axis in zip(groups, axes) for x in group]
        if all(a is None or (isinstance(a, int) and -x.ndim <= a < x.ndim) for x, a in pairs):
            return [None if axis is None else axis % x.ndim for x, axis in pairs]
    raise ValueError(
        f"export_onnx: batch_axes is {batch_axes!r}. Give an axis, None, or a tuple that has an "
        f"axis or None for each of the {len(inputs)} inputs."
    )
