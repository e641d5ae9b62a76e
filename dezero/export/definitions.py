"""The operations that are exported as simpler ones, besides those of `calculus.definitions`."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from dezero import functions as F
from dezero.calculus import definitions
from dezero.core import Function, Mask, Variable
from dezero.functions import losses
from dezero.functions.attention import MaskedSoftmax
from dezero.functions.book import SoftmaxShift
from dezero.functions.elementwise import as_floating
from dezero.functions.pooling import AveragePoolingGrad, GatherAtArgmax, PoolArgmax, Unpool
from dezero.functions.selection import Gate
from dezero.functions.transfer import constant_like
from dezero.functions.windows import Col2im, Im2col, Windowed


def has_definition(f: Function) -> bool:
    return type(f) in _DEFINITIONS or definitions.has_definition(f)


def by_definition(f: Function, xs: list[Variable]) -> list[Variable]:
    """The outputs of f, and then those saved results that its `backward` computes with."""
    if type(f) not in _DEFINITIONS:
        return definitions.by_definition(f, xs)
    ys = _DEFINITIONS[type(f)](f, *xs)
    return ys if isinstance(ys, list) else [ys]


def _positions(f: Windowed, like: Variable) -> Variable:
    """The number of each position in the kernel, to broadcast against (N, C, KH, KW, OH, OW)."""
    count = math.prod(f.windows.kernel)
    return constant_like(like, np.arange(count).reshape(*f.windows.kernel, 1, 1))


def _is_argmax(f: Windowed, argmax: Variable) -> Variable:
    return Mask("equal")(argmax[:, :, None, None], _positions(f, argmax))


def _pool_argmax(f: Windowed, x: Variable, y: Variable) -> Variable:
    inside = Im2col(f.windows)(constant_like(x, np.ones((1, 1, *x.shape[2:])))) > 0
    is_max = Mask("equal")(Im2col(f.windows)(x), y[:, :, None, None]) & inside
    return F.where(is_max, _positions(f, x), math.prod(f.windows.kernel) - 1).min((2, 3))


def _unpool(f: Windowed, x: Variable, argmax: Variable) -> Variable:
    return Col2im(f.windows, f.shape)(Gate()(x[:, :, None, None], _is_argmax(f, argmax)))


def _gather_at_argmax(f: Windowed, x: Variable, argmax: Variable) -> Variable:
    return Gate()(Im2col(f.windows)(x), _is_argmax(f, argmax)).sum((2, 3))


def _average_pooling_grad(f: Windowed, x: Variable) -> Variable:
    shape = (*x.shape[:2], *f.windows.kernel, *x.shape[2:])
    shares = x[:, :, None, None] / math.prod(f.windows.kernel)
    return Col2im(f.windows, f.shape)(F.broadcast_to(shares, shape))


def _masked_softmax(f: MaskedSoftmax, x: Variable) -> Variable:
    has_keys = Mask("not_equal")(x.max(f.axis, keepdims=True), -math.inf)
    return Gate()(F.softmax(Gate()(x, has_keys), f.axis), has_keys)


def _one_hot(f: Function, t: Variable, x: Variable) -> Variable:
    return as_floating(Mask("equal")(t[..., None], constant_like(x, np.arange(x.shape[-1]))), x)


def _softmax_cross_entropy(f: losses.SoftmaxCrossEntropy, x: Variable, t: Variable) -> Any:
    valid = Mask("not_equal")(t, -1 if f.ignore_label is None else f.ignore_label)[..., None]
    weight = as_floating(valid, x) / F.maximum(as_floating(valid, x).sum(), 1)
    return [*definitions.by_definition(f, [x, t]), F.softmax(Gate()(x, valid), -1), weight]


_DEFINITIONS: dict[type, Callable[..., Any]] = {
    PoolArgmax: _pool_argmax,
    Unpool: _unpool,
    GatherAtArgmax: _gather_at_argmax,
    AveragePoolingGrad: _average_pooling_grad,
    MaskedSoftmax: _masked_softmax,
    SoftmaxShift: lambda f, x: x.max(f.axis, keepdims=True),
    losses.OneHot: _one_hot,
    losses.SoftmaxCrossEntropy: _softmax_cross_entropy,
}
