"""Bind an operation to its arrays. The result is a runner: a function with no arguments."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from dezero.backend import Array, on_gpu, to_device
from dezero.tape.errors import TapeError
from dezero.tape.ir import addresses
from dezero.tape.ir.program import Op, View

Runner = Callable[[], object]


def make_runner(op: Op, array: Callable[[View, bool], Array]) -> Runner:
    """`array(view, gpu)` returns the array of a view. `gpu` selects the device for a constant."""
    outs: list[Any] = [None if view is None else array(view, False) for view in op.outs]
    if op.kind == "call":
        return _call(op, [array(view, view.buffer.gpu) for view in op.ins], outs)
    gpu, takes_numbers = on_gpu(outs[0]), op.kind in ("map", "kernel") and op.name != "where"
    ins = [array(view, gpu and not (takes_numbers and view.uniform)) for view in op.ins]
    bind = _on_gpu if gpu else _on_cpu
    return op.function.bind(outs, ins) if op.kind == "kernel" else bind(op, outs[0], ins)


def _on_cpu(op: Op, out: Array, ins: list[Array]) -> Runner:
    if op.kind == "product":
        # `dot` has half the overhead of `matmul`, but first fills its output with zeros.
        small = out.ndim == 2 and out.size <= 1 << 14 and all(x.flags.forc for x in ins)
        return partial(np.dot if small and out.flags.c_contiguous else np.matmul, *ins, out)
    if op.kind == "reduce":
        return partial(getattr(np, op.name).reduce, ins[0], _reduced_axes(out), None, out, True)
    if op.name == "copy":
        return partial(np.copyto, out, ins[0], "unsafe")
    if op.name == "where":
        return _where(op, out, *ins)
    # NumPy has a fast path for an operand that is a single number.
    ins = [x[(0,) * x.ndim + (...,)] if x.size and not any(x.strides) else x for x in ins]
    return partial(getattr(np, op.name), *ins, out=out)


def _on_gpu(op: Op, out: Array, ins: list[Array]) -> Runner:
    if op.kind == "reduce" and op.name == "minimum":  # CuPy's `min` fails if it is given `out`
        axes = _reduced_axes(out)
        return lambda: np.copyto(out, ins[0].min(axes, keepdims=True))
    if op.kind == "reduce":
        method = getattr(ins[0], {"add": "sum", "maximum": "max"}[op.name])
        return partial(method, _reduced_axes(out), out=out, keepdims=True)
    if op.name == "copy":
        return with_numbers(lambda x: np.copyto(out, x, "unsafe"), ins)
    if op.name == "where":
        return with_numbers(lambda *xs: np.copyto(out, np.where(*xs)), ins)
    # CuPy first copies an input that overlaps `out`, unless it is the same object.
    ins = [out if on_gpu(x) and _layout(x) == _layout(out) else x for x in ins]
    return with_numbers(partial(getattr(np, op.name), out=out), ins)


def _layout(x: Array) -> tuple[Any, ...]:
    strides = [stride for size, stride in zip(x.shape, x.strides) if size > 1]
    return addresses.address(x), x.dtype, x.shape, strides


def with_numbers(function: Callable[..., Any], arguments: Sequence[Any]) -> Runner:
    """A call on the GPU. A host array holds one number, which is passed as a kernel argument."""
    if not any(type(x) is np.ndarray for x in arguments):
        return partial(function, *arguments)
    return lambda: function(*[x.flat[0] if type(x) is np.ndarray else x for x in arguments])


def _reduced_axes(out: Array) -> tuple[int, ...]:
    return tuple(axis for axis, size in enumerate(out.shape) if size == 1)


def _where(op: Op, out: Array, condition: Array, x0: Array, x1: Array) -> Runner:
    if out.dtype.kind == "f" and out.itemsize <= 8 and op.ins[2].uniform and x1.flat[0] == 0:
        bits = f"i{out.itemsize}"  # as in backend.gate
        return partial(np.multiply, x0.view(bits), condition, out.view(bits))

    def run() -> None:
        np.copyto(out, x1)
        np.copyto(out, x0, where=condition)

    return run


def _call(op: Op, ins: list[Array], outs: list[Any]) -> Runner:
    function = partial(op.function, *ins)
    if all(out is None for out in outs):
        return function
    out, shape = outs[0], outs[0].shape if [*map(type, outs)] == [np.ndarray] else None

    def run() -> None:
        y = function()
        if type(y) is np.ndarray and y.shape == shape:  # the usual case, which is faster
            out[...] = y
        else:
            _store(op, outs, y)

    return run


def _store(op: Op, outs: list[Any], ys: Any) -> None:
    for out, y in zip(outs, ys if isinstance(ys, (tuple, list)) else (ys,)):
        if out is not None:
            if getattr(y, "shape", out.shape) != out.shape:
                raise TapeError(
                    f"{op.origin} gave a result of shape {y.shape}, but of shape {out.shape} when "
                    "the step was recorded, so the step has stopped part way. In a recording, "
                    "shapes must follow from the shapes of the arguments: use F.where to select."
                )
            out[...] = y if type(y) is type(out) else to_device(y, on_gpu(out))
