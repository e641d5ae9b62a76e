"""The ONNX nodes for each Function that is neither elementwise nor exported by its definition.

A rule takes the graph, the Function and its inputs, and returns one Value for each output. The
Function's settings may hold Varying numbers, and `f.results` has the layouts of its outputs.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from dezero import core, functions as F
from dezero.backend import shapes
from dezero.calculus.loops.recording import Cut
from dezero.calculus.recomputation import Recomputed
from dezero.core.indexed import SetItem
from dezero.export import errors, indexing
from dezero.export.errors import ExportError
from dezero.export.graph import Graph, Value
from dezero.export.sizes import Varying
from dezero.export.symbols import Symbol
from dezero.functions import convolution, embedding, shape, special, windows
from dezero.functions.determinant import Det
from dezero.functions.factorization import KeepAlive
from dezero.functions.linalg import Norm
from dezero.functions.losses.metrics import WarnIf
from dezero.functions.losses.targets import CheckProbabilities, CheckWeights
from dezero.functions.pooling import AveragePooling, Pooling
from dezero.functions.softmax import LogSumExp
from dezero.functions.transfer import Upload
from dezero.numpy_rules.ordering import Permute, SortOrder
from dezero.numpy_rules.reductions import Cumsum, Query

Rule = Callable[..., Any]
RULES: dict[type, Rule] = {}


def _rule(*kinds: type) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        RULES.update(dict.fromkeys(kinds, rule))
        return rule

    return register


def _promoted(g: Graph, f: Any, *xs: Value | None) -> list[Any]:
    """The inputs in one dtype, as ONNX needs: the result's, or int64 for any integers."""
    dtype = f.results[0].dtype
    return [x and g.cast(x, np.int64 if dtype.kind in "iu" else dtype) for x in xs]


@_rule(embedding.CheckRange, CheckProbabilities, CheckWeights, WarnIf, Upload, Cut)
def _identity(g: Graph, f: Any, x: Value) -> Value:
    return x


RULES[Recomputed] = lambda g, f, *xs: xs[: f.count]
RULES[KeepAlive] = lambda g, f, *xs: xs[f.position]
RULES[embedding.NaNIfInvalid] = lambda g, f, ids: g.constant(1, f.dtype)

# Sigmoid and Softplus are not here. Runtimes approximate them, and lose the small values whose
# logarithms a loss needs.
_SAME_OPERATOR = {
    special.Erf: "Erf",
    core.MatMul: "MatMul",
    Det: "Det",
}


@_rule(*_SAME_OPERATOR)
def _same_operator(g: Graph, f: Any, *xs: Value) -> Value:
    return g.op(_SAME_OPERATOR[type(f)], *_promoted(g, f, *xs))


@_rule(F.ReLU)
def _relu(g: Graph, f: Any, x: Value) -> Value:
    return g.op("Relu", x) if x.dtype.kind == "f" else f.forward(Symbol(g, x)).value


@_rule(special.Erfc)
def _erfc(g: Graph, f: Any, x: Value) -> Value:
    (x,) = _promoted(g, f, x)
    return g.op("Sub", g.constant(1, x.dtype), g.op("Erf", x))


@_rule(F.Linear)
def _linear(g: Graph, f: Any, *xs: Value | None) -> Value:
    x, W, b = _promoted(g, f, *xs)
    y = g.op("MatMul", x, W)
    return y if b is None else g.op("Add", y, b)


# Shapes and indices.


@_rule(core.Reshape)
def _reshape(g: Graph, f: Any, x: Value) -> Value:
    return g.reshape(x, f.results[0].shape)


@_rule(core.Transpose)
def _transpose(g: Graph, f: Any, x: Value) -> Value:
    ndim = len(x.shape)
    axes = reversed(range(ndim)) if f.axes is None else f.axes
    return g.op("Transpose", x, perm=[axis % ndim for axis in axes]) if ndim > 1 else x


@_rule(core.BroadcastTo)
def _broadcast_to(g: Graph, f: Any, x: Value) -> Value:
    return g.expand(x, f.results[0].shape)


@_rule(shape.Concat)
def _concat(g: Graph, f: Any, *xs: Value) -> Value:
    return g.op("Concat", *_promoted(g, f, *xs), axis=f.axis)


@_rule(shape.Stack)
def _stack(g: Graph, f: Any, *xs: Value) -> Value:
    return _concat(g, f, *[g.op("Unsqueeze", x, g.integers([f.axis])) for x in xs])  # type: ignore[no-any-return]


@_rule(shape.Split, shape.Unstack)
def _split(g: Graph, f: Any, x: Value) -> list[Value]:
    parts = [g.value("split", x.dtype) for _ in f.results]
    if isinstance(x.shape[f.axis], Varying):
        raise ExportError(f"{type(f).__name__} divides the batch. {errors.FIXED_BATCH}")
    is_split = isinstance(f, shape.Split)
    sizes = [y.shape[f.axis] if is_split else 1 for y in f.results]
    g.node("Split", [x, g.integers(sizes)], parts, axis=f.axis)
    return parts if is_split else [g.op("Squeeze", y, g.integers([f.axis])) for y in parts]


@_rule(core.GetItem)
def _get_item(g: Graph, f: Any, x: Value, *arrays: Value) -> Value:
    return g.reshape(indexing.get_item(g, x, f.index, arrays), f.results[0].shape)


@_rule(embedding.EmbedID)
def _embed_id(g: Graph, f: Any, ids: Value, W: Value) -> Value:
    return g.op("Gather", W, g.cast(ids, np.int64))


@_rule(core.Scatter)
def _scatter(g: Graph, f: Any, x: Value, *arrays: Value) -> Value:
    zeros = g.expand(g.constant(0, x.dtype), f.shape)
    return g.reshape(indexing.scatter(g, zeros, f.shape, f.index, arrays, x, "add"), f.shape)


@_rule(SetItem)
def _set_item(g: Graph, f: Any, x: Value, v: Value, *arrays: Value) -> Value:
    (x, v), key = _promoted(g, f, x, v), f.index.join(arrays)
    if len(key) == len(arrays) == 1 and key[0].dtype == bool and not v.shape:
        mask = g.reshape(key[0], (*key[0].shape, *[1] * (len(x.shape) - len(key[0].shape))))
        return g.where(mask, v, x)
    return g.reshape(indexing.scatter(g, x, x.shape, f.index, arrays, v, "none"), x.shape)


@_rule(SortOrder)
def _sort_order(g: Graph, f: Any, x: Value) -> Value:
    if f.kth is not None:
        raise ExportError(errors.NO_OPERATOR.format("np.partition"))
    return _argsort(g, x, f.axis)


def _argsort(g: Graph, x: Value, axis: int) -> Value:
    ys = [g.value("sorted", x.dtype), g.value("order", np.int64)]
    g.node("TopK", [x, g.integers([x.shape[axis]])], ys, axis=axis, largest=0)
    return ys[1]


@_rule(Permute)
def _permute(g: Graph, f: Any, x: Value, order: Value) -> Value:
    return g.op(
        "GatherElements", x, _argsort(g, order, f.axis) if f.inverse else order, axis=f.axis
    )


# Reductions.


def _reduced(g: Graph, operator: str, x: Value, axes: Any, keepdims: bool) -> Value:
    axes = g.integers(axes)
    return g.op(operator, x, axes, keepdims=int(keepdims), noop_with_empty_axes=1)


def _axes(f: Any, x: Value) -> tuple[int, ...]:
    return shapes.reduced_axes(f.axis, len(x.shape))


_REDUCTIONS = {core.Sum: "ReduceSum", core.Max: "ReduceMax", core.Min: "ReduceMin"}


@_rule(*_REDUCTIONS)
def _reduction(g: Graph, f: Any, x: Value) -> Value:
    dtype = f.results[0].dtype
    wide = g.cast(x, dtype if dtype.kind == "f" else np.int64)
    return _reduced(g, _REDUCTIONS[type(f)], wide, _axes(f, x), f.keepdims)


@_rule(core.SumTo)
def _sum_to(g: Graph, f: Any, x: Value) -> Value:
    added = len(x.shape) - len(f.shape)
    axes = [i for i, n in enumerate(x.shape) if i < added or f.shape[i - added] != n]
    return g.reshape(_reduced(g, "ReduceSum", _promoted(g, f, x)[0], axes, True), f.shape)


@_rule(Norm)
def _norm(g: Graph, f: Any, x: Value) -> Value:
    (x,) = _promoted(g, f, x)
    largest = Symbol(g, _reduced(g, "ReduceMax", g.op("Abs", x), _axes(f, x), True))
    scale: Any = np.where((largest == 0) | np.isinf(largest), 1, largest)  # or squares overflow
    total = _reduced(g, "ReduceSum", ((Symbol(g, x) / scale) ** 2).value, _axes(f, x), True)
    return g.reshape(g.op("Mul", g.op("Sqrt", total), scale.value), f.results[0].shape)


def _shifted_exp(g: Graph, x: Value, axes: Any) -> tuple[Any, Any, Any]:
    """The maximum m, exp(x - m) and the sum of that. An infinite m is replaced by 0."""
    m = Symbol(g, _reduced(g, "ReduceMax", x, axes, True))
    m = np.where(np.isfinite(m), m, 0)  # type: ignore[assignment]
    e: Any = np.exp(Symbol(g, x) - m)
    return m, e, Symbol(g, _reduced(g, "ReduceSum", e.value, axes, True))


@_rule(F.Softmax, F.LogSoftmax)
def _softmax(g: Graph, f: Any, x: Value) -> Any:
    (x,), axes = _promoted(g, f, x), _axes(f, x)
    if len(axes) == 1:
        return g.op(type(f).__name__, x, axis=axes[0])
    m, e, total = _shifted_exp(g, x, axes)
    return (e / total if type(f) is F.Softmax else Symbol(g, x) - m - np.log(total)).value


@_rule(LogSumExp)
def _logsumexp(g: Graph, f: Any, x: Value) -> Value:
    m, _, total = _shifted_exp(g, g.cast(x, f.results[0].dtype), _axes(f, x))
    return g.reshape((m + np.log(total)).value, f.results[0].shape)


@_rule(Cumsum)
def _cumsum(g: Graph, f: Any, x: Value) -> Value:
    axis = g.constant(f.axis, np.int64)
    return g.op("CumSum", *_promoted(g, f, x), axis, reverse=int(f.reverse))


@_rule(Query)
def _query(g: Graph, f: Any, x: Value) -> Value:
    name, axes = f._operation, _axes(f, x)
    if name in ("any", "all"):
        flags = g.cast(g.cast(x, bool), np.int32)
        return _reduced(g, "ReduceMax" if name == "any" else "ReduceMin", flags, axes, f.keepdims)
    x = x if x.dtype.kind == "f" else g.cast(x, np.int64)
    x, axis = (x, axes[0]) if len(axes) == 1 else (g.reshape(x, [-1]), 0)
    y = g.op("ArgMax" if name == "argmax" else "ArgMin", x, axis=axis, dtype=np.int64)
    return g.reshape(y, f.results[0].shape)


# Images.


def _geometry(w: windows.Windows) -> dict[str, Any]:
    return {"kernel_shape": w.kernel, "strides": w.stride, "pads": [*w.pad, *w.pad]}


@_rule(convolution.Conv2d)
def _conv2d(g: Graph, f: Any, *xs: Value | None) -> Value:
    options = _geometry(f.windows) | {"dilations": f.windows.dilation, "group": f._groups}
    return g.op("Conv", *_promoted(g, f, *xs), **options)


@_rule(convolution.Deconv2d)
def _deconv2d(g: Graph, f: Any, x: Value, *rest: Value | None) -> Value:
    w = f.windows
    least = map(shapes.get_deconv_outsize, map(int, x.shape[2:]), w.span, w.stride, w.pad)
    extra = [int(n) - m for n, m in zip(f.shape[2:], least)]
    options = _geometry(w) | {"dilations": w.dilation, "group": f._groups, "output_padding": extra}
    return g.op("ConvTranspose", *_promoted(g, f, x, *rest), **options)


@_rule(Pooling)
def _max_pooling(g: Graph, f: Any, x: Value) -> Value:
    return g.op(
        "MaxPool", x if x.dtype.kind == "f" else g.cast(x, np.float64), **_geometry(f.windows)
    )


@_rule(AveragePooling)
def _average_pooling(g: Graph, f: Any, x: Value) -> Value:
    w = f.windows
    (x,) = _promoted(g, f, x)
    padded = _padded(g, x, w)  # runtimes refuse a padding as large as the kernel
    return g.op("AveragePool", padded, kernel_shape=w.kernel, strides=w.stride)


def _padded(g: Graph, x: Value, w: windows.Windows) -> Value:
    return g.op("Pad", x, g.integers([0, 0, *w.pad] * 2)) if any(w.pad) else x


@_rule(windows.Im2col)
def _im2col(g: Graph, f: Any, x: Value) -> Value:
    w, counts = f.windows, f.results[0].shape[4:]
    y = _padded(g, g.cast(x, np.uint8) if x.dtype == bool else x, w)
    for i in (1, 0):  # the columns first, which leaves the rows on axis 2
        taps, steps = (
            np.arange(w.kernel[i]) * w.dilation[i],
            np.arange(int(counts[i])) * w.stride[i],
        )
        y = g.op("Gather", y, g.constant(np.add.outer(taps, steps), np.int64), axis=2 + i)
    return g.op("Transpose", y, perm=[0, 1, 2, 4, 3, 5])


@_rule(windows.Col2im)
def _col2im(g: Graph, f: Any, x: Value) -> Value:
    w, (N, *rows, OH, OW) = f.windows, x.shape
    columns = g.reshape(x, [N, math.prod(rows), OH * OW])
    options = {"dilations": w.dilation, "strides": w.stride, "pads": [*w.pad, *w.pad]}
    return g.op("Col2Im", columns, g.integers(f.shape[2:]), g.integers(w.kernel), **options)
