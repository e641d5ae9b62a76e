"""Plain definitions of the operations that have a faster `forward` of their own.

A transformation that has no rule for such an operation transforms its definition instead. Each
takes the Function and its inputs.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from dezero import functions as F, pytree
from dezero.backend import shapes
from dezero.calculus.evaluation import new_input
from dezero.core import Function, Mask, Scatter, Variable, extend, using_config
from dezero.core.slices import ScatterMany
from dezero.functions import convolution, embedding, losses, windows
from dezero.functions.elementwise import AsType, as_floating
from dezero.functions.fused import Fused, FusedBackward
from dezero.functions.linear import Linear
from dezero.numpy_rules.differences import Convolve
from dezero.numpy_rules.indexing import take_along_axis
from dezero.numpy_rules.joining import pad
from dezero.tracing.partials import vector_jacobian

_DEFINITIONS: dict[type, Callable[..., Any]] = {}


def has_definition(f: Function) -> bool:
    return isinstance(f, Fused) or type(f) in _DEFINITIONS


def by_definition(f: Function, xs: Any) -> list[Variable]:
    """The outputs of f for the inputs xs, computed with simpler operations."""
    return pytree.leaves(f.plain(*xs) if isinstance(f, Fused) else _DEFINITIONS[type(f)](f, *xs))


def _defines(kind: type) -> Callable[[Callable[..., Any]], Any]:
    return lambda definition: _DEFINITIONS.setdefault(kind, definition)


@_defines(FusedBackward)
def _fused_backward(f: FusedBackward, *inputs: Variable) -> list[Variable]:
    gys, xs = inputs[: f.num_outputs], inputs[f.num_outputs :]  # xs ends with the saved results
    with using_config("enable_backprop", True):
        xs = tuple(new_input(x) if needed else x for x, needed in zip(xs, f.needed_inputs))
        ys = pytree.leaves(f.formula(*xs))
    targets = [x for x, needed in zip(xs, f.needed_inputs) if needed]
    gxs = vector_jacobian(ys, gys, targets)
    return [gxs[x] for x in targets]


@_defines(Linear)
def _linear(f: Linear, x: Variable, W: Variable, b: Variable) -> Variable:
    return x @ W + b if extend.has_data(b) else x @ W


@_defines(ScatterMany)
def _scatter_many(f: ScatterMany, *inputs: Variable) -> Variable:
    first, *others = (
        Scatter(i, f.shape)(x, *arrays) for x, (i, arrays) in zip(inputs, f.keys(inputs))
    )
    return sum(others, first)


@_defines(embedding.EmbedID)
def _embed_id(f: Function, ids: Variable, W: Variable) -> Variable:
    return W[ids]


@_defines(embedding.ScatterAddRows)
def _scatter_add_rows(f: embedding.ScatterAddRows, ids: Variable, x: Variable) -> Variable:
    return Scatter(shapes.Index.split(ids)[0], f.shape)(x, ids)


def _patches(f: convolution.Convolution, x: Variable) -> Variable:
    """(N, G, C / G * KH * KW, OH * OW), for G groups."""
    N, C, KH, KW, OH, OW = (y := windows.Im2col(f.windows)(x)).shape
    return y.reshape(N, f._groups, C // f._groups * KH * KW, OH * OW)


def _pixels(f: convolution.Convolution, x: Variable) -> Variable:
    """(N, G, C / G, H * W)."""
    N, C, H, W = x.shape
    return x.reshape(N, f._groups, C // f._groups, H * W)


def _with_bias(y: Variable, bias: tuple[Variable, ...]) -> Variable:
    return y + bias[0][:, None, None] if bias and extend.has_data(bias[0]) else y


@_defines(convolution.Conv2d)
def _conv2d(f: convolution.Convolution, x: Variable, W: Variable, *bias: Variable) -> Variable:
    y = W.reshape(f._groups, len(W) // f._groups, -1) @ _patches(f, x)
    return _with_bias(y.reshape(len(x), len(W), *f.windows.count(x.shape)), bias)


@_defines(convolution.Deconv2d)
def _deconv2d(f: convolution.Convolution, x: Variable, W: Variable, *bias: Variable) -> Variable:
    patches = W.reshape(f._groups, len(W) // f._groups, -1).mT @ _pixels(f, x)
    patches = patches.reshape(*f.shape[:2], *W.shape[2:], *x.shape[2:])
    return _with_bias(windows.Col2im(f.windows, f.shape)(patches), bias)


@_defines(convolution.Conv2dGradW)
def _conv2d_grad_w(f: convolution.Convolution, x: Variable, gy: Variable) -> Variable:
    gW = F.einsum("ngop,ngkp->gok", _pixels(f, gy), _patches(f, x))
    return gW.reshape(gy.shape[1], x.shape[1] // f._groups, *f.windows.kernel)


@_defines(Convolve)
def _convolve(f: Convolve, a: Variable, v: Variable) -> Variable:
    a, v = (a, v) if len(a) >= len(v) else (v, a)
    a = pad(a, len(v) - 1) if f.full else a
    return a[np.add.outer(np.arange(len(v) - 1, len(a)), -np.arange(len(v)))] @ v


@_defines(losses.BatchMean)
def _batch_mean(f: losses.BatchMean, x: Variable) -> Variable:
    if x.dtype == np.float16:  # the sum could overflow
        return AsType(x.dtype)(AsType(np.float32)(x).sum() / f.N)
    return x.sum() / f.N


@_defines(losses.MeanSquaredError)
def _mean_squared_error(f: Function, x0: Variable, x1: Variable) -> Variable:
    error = x0 - x1
    return losses.BatchMean(losses.batch_size(error))(error**2)


def _mean_over_labels(values: Variable, valid: Variable | None) -> Variable:
    if valid is None:
        return losses.BatchMean(values.size)(values)
    return F.where(valid, values, 0).sum() / as_floating(F.maximum(valid.sum(), 1), values)


@_defines(losses.SoftmaxCrossEntropy)
def _softmax_cross_entropy(f: losses.SoftmaxCrossEntropy, x: Variable, t: Variable) -> Variable:
    valid = None if f.ignore_label is None else Mask("not_equal")(t, f.ignore_label)
    if valid is not None:  # an ignored row may hold anything
        x, t = F.where(valid[..., None], x, 0), t * valid
    return -_mean_over_labels(take_along_axis(F.log_softmax(x, -1), t[..., None])[..., 0], valid)


@_defines(losses.Accuracy)
def _accuracy(f: losses.Accuracy, y: Variable, t: Variable) -> Variable:
    t = t.argmax(-1) if t.shape == y.shape else t
    correct = Mask("equal")(y.argmax(-1), t) & ~Mask("isnan")(y).any(-1)
    valid = None if f.ignore_label is None else Mask("not_equal")(t, f.ignore_label)
    return _mean_over_labels(as_floating(correct), valid)
