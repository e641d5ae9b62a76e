"""Derivatives of any order, checked against finite differences."""

import numpy as np
from numpy.testing import assert_allclose

import dezero
import dezero.functions as F
from dezero import Variable


def outputs(y):
    return list(y) if isinstance(y, list | tuple) else [y]


def weights_like(arrays, seed):
    rng = np.random.RandomState(seed)
    return [np.asarray(rng.randn(*a.shape)) for a in arrays]


def scalar(f, xs, sin=F.sin):
    """One number from all of f's outputs. The sine gives a linear f higher derivatives to get
    right, and the weights keep errors in different elements from cancelling."""
    np.random.seed(1)  # the same dropout mask at every point
    ys = outputs(f(*xs))
    return sum((sin(y) * float(i + 1) * w).sum() for i, (y, w) in enumerate(zip(ys, like(ys))))


def like(ys, seed=2):
    """Random weights of the same shapes, dtypes and library as ys."""
    weights = weights_like(ys, seed)
    if isinstance(ys[0], Variable):
        return [w.astype(y.dtype if y.dtype.kind == "f" else float) for y, w in zip(ys, weights)]
    return [y.new_tensor(w) for y, w in zip(ys, weights)]


def directional(f, xs, order):
    """The `order`-th derivative of `scalar`, along a fixed random direction each time."""
    s = scalar(f, xs)
    for k in range(order):
        gxs = dezero.grad(s, xs, create_graph=True)
        s = sum((gx * w).sum() for gx, w in zip(gxs, like(gxs, seed=10 + k)))
    return s


def check_derivatives(f, arrays, order=3, h=1e-6):
    """Compare each order up to `order` with a central difference of the order below it."""

    def at(point, k):
        xs = [Variable(np.array(a)) for a in point]
        return directional(f, xs, k), xs

    for k in range(order):
        for create_graph in (False, True):  # an operation may take a short cut without a graph
            gxs = dezero.grad(*at(arrays, k), create_graph=create_graph)
            for i, (gx, d) in enumerate(zip(gxs, weights_like(arrays, seed=3))):
                up, down = list(arrays), list(arrays)
                up[i], down[i] = arrays[i] + h * d, arrays[i] - h * d
                slope = (float(at(up, k)[0]) - float(at(down, k)[0])) / (2 * h)
                where = f"order {k + 1}, input {i}, create_graph={create_graph}"
                assert gx.shape == arrays[i].shape, where
                assert_allclose(
                    (gx.data * d).sum(), slope, 1e-5, 1e-6, equal_nan=False, err_msg=where
                )
