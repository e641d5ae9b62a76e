"""The program that the passes rewrite: array operations on strided views of buffers.

Reshaping, transposing, slicing and broadcasting are not operations here. They only make new views.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from dezero.backend import Array, Shape, on_gpu, to_host
from dezero.tape.ir import addresses

COMMUTATIVE = ("add", "multiply")


@dataclass(eq=False, slots=True)
class Buffer:
    """A range of memory: a constant, a persistent array such as a weight, or a temporary."""

    nbytes: int
    memory: Any = None  # an array of uint8, or None for a temporary, which is allocated later
    constant: bool = False  # a constant's memory is on the host, and is uploaded where needed
    gpu: bool = False

    @property
    def persistent(self) -> bool:
        """Whether this is persistent: memory of the model, which a replay uses in place."""
        return self.memory is not None and not self.constant


class View(NamedTuple):
    """An array in a buffer. The offset and strides are in bytes."""

    buffer: Buffer
    offset: int
    shape: Shape
    strides: Shape
    dtype: np.dtype[Any]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def whole(self) -> bool:
        """Whether writing to this view overwrites all of its buffer."""
        return self.size * self.dtype.itemsize == self.buffer.nbytes

    @property
    def uniform(self) -> bool:
        """Whether this is one constant number, perhaps broadcast."""
        return self.buffer.constant and self.size > 0 and not any(self.steps)

    @property
    def steps(self) -> Shape:
        """The strides, with 0 for axes of length 1, whose stride means nothing."""
        if 1 not in self.shape:
            return self.strides
        return tuple([s * (n != 1) for n, s in zip(self.shape, self.strides)])

    def array(self, memory: Array | None = None, start: int = 0) -> Array:
        """The view as a real array, on its buffer's own memory or on `memory[start:]`."""
        memory = self.buffer.memory if memory is None else memory
        offset = start + self.offset if 0 not in self.shape else 0
        return addresses.view(memory, offset, self.shape, self.strides, self.dtype)

    def broadcast(self, shape: Shape) -> "View":
        if shape == self.shape:
            return self
        strides = (0,) * (len(shape) - len(self.shape)) + self.steps
        return View(self.buffer, self.offset, shape, strides, self.dtype)


def temporary(shape: Shape, dtype: Any, gpu: bool, order: Sequence[int] | None = None) -> View:
    """A new temporary. `order` lists its axes from the slowest in memory to the fastest."""
    dtype = np.dtype(dtype)
    strides, nbytes = [0] * len(shape), dtype.itemsize
    for axis in reversed(range(len(shape)) if order is None else order):
        strides[axis] = nbytes
        nbytes *= shape[axis]
    return View(Buffer(nbytes, gpu=gpu), 0, shape, tuple(strides), dtype)


def memory_order(view: View) -> list[int]:
    """The view's axes from the slowest to the fastest. A broadcast view counts as C order."""
    axes = list(range(len(view.shape)))
    if any(n > 1 and not s for n, s in zip(view.shape, view.strides)):
        return axes
    return sorted(axes, key=lambda axis: -abs(view.strides[axis]))


def constant(value: Any, dtype: Any = None, gpu: bool = False) -> View:
    """A view on a copy of `value`. If all elements are equal, only one is stored."""
    array = np.array(to_host(value) if on_gpu(value) else value, dtype, order="C")
    memory = array.reshape(-1).view(np.uint8)
    elements = memory.reshape(-1, array.itemsize)
    if array.size and (elements == elements[0]).all():
        buffer = Buffer(array.itemsize, elements[0].copy(), True, gpu)
        return View(buffer, 0, array.shape, (0,) * array.ndim, array.dtype)
    return View(Buffer(array.nbytes, memory, True, gpu), 0, array.shape, array.strides, array.dtype)


@dataclass(eq=False, slots=True)
class Op:
    """One operation, of one of six kinds.

    map       out = name(*ins), element by element: a ufunc, "where", or "copy", which also casts.
              The inputs have the output's shape, and the dtypes that `name` computes in.
    reduce    out = name.reduce(ins[0]) over the axes where out has length 1
    product   out = ins[0] @ ins[1]. Once it has a compiled `function`, that knows the layouts.
    call      outs = function(*ins), for anything else; an output that nothing reads is None
    kernel    a compiled loop, `function`, that replaces several maps and reductions.
              It may also read its outputs, so passes that follow reads must run before fusion.
    loop      the steps of a `scan`. Its `function` is the Loop, and later its compiled Steps.
    """

    kind: Literal["map", "reduce", "product", "call", "kernel", "loop"]
    name: str
    outs: tuple[Any, ...]
    ins: tuple[View, ...]
    origin: str = ""  # the Function that it comes from
    function: Any = None
    key: Any = None  # calls with equal keys and inputs give equal results
    effect: bool = False  # whether it must run, in order, even if nothing reads its outputs
    updates: bool = False  # whether a call may write to its inputs
    impure: bool = False  # whether a call may read more than its inputs: a Source, or user code
    update: int = 0  # the number of the Update call that it belongs to, or 0
    concurrent: bool = False  # whether it may run at the same time as the operations before it

    @property
    def is_kernel_for_cpu(self) -> bool:
        is_compiled = self.kind in ("kernel", "product") and self.function is not None
        return is_compiled and not self.outs[0].buffer.gpu

    @property
    def writes(self) -> list[View]:
        written = [view for view in self.outs if view is not None]
        return [*written, *self.ins] if self.updates else written


def copy_op(out: View, source: View, origin: str) -> Op:
    return Op("map", "copy", (out,), (source,), origin)


@dataclass
class Program:
    """Operations in order. The `inputs` are filled before they run, the `outputs` read after."""

    ops: list[Op] = field(default_factory=list)
    inputs: list[View] = field(default_factory=list)
    outputs: list[View] = field(default_factory=list)
    opaque: list[str] = field(default_factory=list)  # the Functions that could not be lowered

    def write_counts(self) -> Counter[Buffer]:
        counts = Counter(view.buffer for op in self.ops for view in op.writes)
        counts.update(view.buffer for view in self.inputs)
        return counts

    def last_writes(self) -> dict[Buffer, int]:
        """For each buffer that an operation writes, the position of the last that does."""
        return {view.buffer: i for i, op in enumerate(self.ops) for view in op.writes}


class Substitutions(dict[Buffer, tuple[Buffer, int | None]]):
    """Maps a buffer to its replacement and an offset. None means one number, broadcast."""

    def apply(self, views: Iterable[View]) -> tuple[View, ...]:
        return tuple([self._replace(view) if view.buffer in self else view for view in views])

    def _replace(self, view: View) -> View:
        buffer, offset = self[view.buffer]
        if offset is None:
            return View(buffer, 0, view.shape, (0,) * len(view.shape), view.dtype)
        return View(buffer, view.offset + offset, view.shape, view.strides, view.dtype)
