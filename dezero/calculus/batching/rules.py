"""Batching rules for everything but indexing. Most add 1 to an axis, and call the Function once."""

from typing import Any

from dezero import core, functions as F
from dezero.backend import shapes
from dezero.calculus.batching.call import Call, batches
from dezero.core import Variable, extend
from dezero.functions import convolution, factorization, fourier, shape, spectral, windows
from dezero.functions.attention import CausalMask, MaskedSoftmax
from dezero.functions.embedding import NaNIfInvalid
from dezero.functions.linalg import Norm, Solve
from dezero.functions.losses import OneHot
from dezero.functions.losses.metrics import WarnIf
from dezero.functions.pooling import (
    AveragePooling,
    AveragePoolingGrad,
    GatherAtArgmax,
    PoolArgmax,
    Pooling,
    Unpool,
)
from dezero.functions.softmax import LogSumExp
from dezero.functions.triangular import SolveTriangular
from dezero.numpy_rules import ordering, reductions
from dezero.tracing.partials import Alias


@batches("elementwise")
def _elementwise(c: Call) -> Any:
    xs = [c.aligned(i, c.ys[0].ndim) for i in range(len(c.xs))]
    if len(xs) > 1 and not extend.is_traceable(c.f):  # a user's backward may not undo broadcasting
        xs = [F.broadcast_to(x, (c.size, *c.ys[0].shape)) if extend.has_data(x) else x for x in xs]
    return c.f(*xs)


@batches(core.Copy)
def _copy(c: Call) -> Variable:
    return Alias()(c.batches[0])  # nothing can write to a batched value


@batches("stacked", spectral.Limit, spectral.RequireNoTie)
@batches(factorization.KeepAlive, factorization.WarnUnlessSmall, WarnIf)
def _with_leading_axis(c: Call) -> Any:
    if not c.f._broadcasts:
        return c.f(*map(c.full, range(len(c.xs))))
    return c.f(*[c.aligned(i, c.ys[0].ndim) for i in range(len(c.xs))])


@batches(Solve, SolveTriangular)
def _solve(c: Call) -> Any:
    A, b = c.xs
    if c.batches[0] is not None or A.ndim > 2 or b.ndim > 2:
        return _with_leading_axis(c)
    # With all the right sides as columns, A is factorized once.
    columns = c.batches[1].swapaxes(0, 1).reshape(len(b), c.size * b.shape[1])
    return c.f(A, columns).reshape(len(b), c.size, b.shape[1]).swapaxes(0, 1)


@batches(core.Reshape)
def _reshape(c: Call) -> Variable:
    return c.batches[0].reshape(c.size, *c.ys[0].shape)  # type: ignore[no-any-return]


@batches(core.Transpose)
def _transpose(c: Call) -> Variable:
    ndim = c.ys[0].ndim
    axes = reversed(range(ndim)) if c.f.axes is None else c.f.axes
    return F.transpose(c.batches[0], (0, *[axis % ndim + 1 for axis in axes]))


@batches(core.BroadcastTo)
def _broadcast_to(c: Call) -> Variable:
    return F.broadcast_to(c.aligned(0, c.ys[0].ndim), (c.size, *c.ys[0].shape))


@batches(core.SumTo)
def _sum_to(c: Call) -> Variable:
    x, y = c.xs[0], c.ys[0]
    return c.shaped(F.sum_to(c.batches[0], (c.size, *[1] * (x.ndim - y.ndim), *y.shape)))


@batches(core.Sum, core.Max, core.Min, Norm, LogSumExp, F.Softmax, F.LogSoftmax, MaskedSoftmax)
def _over_axes(c: Call) -> Any:
    c.f.axis = tuple(axis + 1 for axis in shapes.reduced_axes(c.f.axis, c.xs[0].ndim))
    return c.f(c.batches[0])


@batches(reductions.Query)
def _query(c: Call) -> Any:
    x = reductions.to_rows(
        c.batches[0], tuple(a + 1 for a in shapes.reduced_axes(c.f.axis, c.xs[0].ndim))
    )
    c.f.axis = -1  # argmax takes only one axis
    return c.shaped(c.f(x))


@batches(shape.Concat, shape.Split, shape.Stack, shape.Unstack, reductions.Cumsum)
@batches(
    fourier.FFT, fourier.IFFT, fourier.RFFT, fourier.IRFFT, ordering.SortOrder, ordering.Permute
)
def _along_axis(c: Call) -> Any:
    c.f.axis += c.f.axis >= 0
    return c.f(*map(c.full, range(len(c.xs))))


@batches(core.MatMul)
def _matmul(c: Call) -> Any:
    (x, W), (xs, Ws) = c.xs, c.batches
    # If one matrix is shared, fold the batch into the other's rows, for one large product.
    if Ws is None and W.ndim <= 2:
        return c.f(xs, W) if x.ndim == 1 else xs @ W
    if xs is None and x.ndim <= 2 and (W.ndim == 1 or W.shape[1:] == (1,)):
        return c.shaped(c.f(Ws if W.ndim == 1 else Ws[..., 0], x.T))
    if xs is None and x.ndim <= 2 and W.ndim == 2 and W.shape[1] < x.shape[0]:
        y = Ws.mT @ x.T
        return y.mT if x.ndim == 2 else y
    # Otherwise a vector becomes a row or a column, and the product is one of stacks.
    ndim = max(x.ndim, W.ndim, 2)
    left = c.aligned(0, ndim)
    right = c.aligned(1, ndim) if W.ndim > 1 else c.aligned(1, ndim - 1)[..., None]
    return c.shaped(c.f(left, right))


@batches(F.Linear)
def _linear(c: Call) -> Any:
    (_, W, b), xs = c.xs, c.batches[0]
    return F.linear(xs, W, b if extend.has_data(b) else None) if c.only_first() else None


def _folded(c: Call, count: int) -> Variable:
    """The call on all the images of all the examples, for its first `count` inputs."""
    images = c.size * len(c.xs[0])
    c.f.shape = c.f.shape and (images, *c.f.shape[1:])
    xs = [c.full(i).reshape(images, *c.xs[i].shape[1:]) for i in range(count)]
    return c.shaped(c.f(*xs, *c.xs[count:]))


@batches(windows.Im2col, windows.Col2im, AveragePooling, AveragePoolingGrad)
@batches(Pooling, PoolArgmax, Unpool, GatherAtArgmax)
def _windowed(c: Call) -> Variable:
    return _folded(c, len(c.xs))


@batches(convolution.Conv2d, convolution.Deconv2d)
def _convolution(c: Call) -> Any:
    return _folded(c, 1) if c.only_first() else None


@batches(ordering.Interval)
def _interval(c: Call) -> Any:
    if c.only_first():
        return c.f(c.batches[0], c.xs[1])
    # Each example has its own points. Count those that are not above x.
    points = c.full(1).reshape(c.size, *[1] * c.xs[0].ndim, -1)
    return ((c.full(0)[..., None] >= points).sum(-1) - 1).clip(0, len(c.xs[1]) - 2)


@batches(OneHot)
def _one_hot(c: Call) -> Any:
    return c.f(c.full(0), c.one(1))


@batches(CausalMask)
def _causal_mask(c: Call) -> Variable:
    return F.broadcast_to(c.f(c.one(0), c.one(1)), (c.size, *c.ys[0].shape))


@batches(NaNIfInvalid)
def _nan_if_invalid(c: Call) -> Variable:
    return F.broadcast_to(c.f(c.batches[0]), c.size)
