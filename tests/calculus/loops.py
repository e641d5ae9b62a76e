"""The Python loop that `scan` must equal, and some steps to compare them on."""

import numpy as np
from numpy.testing import assert_allclose

import dezero
import dezero.functions as F
from dezero import Variable, cuda, pytree


def python_scan(f, init, xs=None, length=None):
    carry, ys = init, []
    arrays = [x for x in pytree.leaves(xs) if x is not None]
    for t in range(len(arrays[0]) if arrays else length):
        carry, y = f(carry, pytree.map(lambda x, t=t: x if x is None else x[t], xs))
        ys.append(y)
    columns = zip(*map(pytree.leaves, ys))
    stacked = [None if column[0] is None else np.stack(column) for column in columns]
    return carry, pytree.with_leaves(ys[0], stacked)


def assert_same(found, expected, rtol=1e-9):
    found, expected = pytree.leaves(found), pytree.leaves(expected)
    assert len(found) == len(expected)
    for pair in zip(found, expected):
        if pair[1] is None:
            assert pair[0] is None
            continue
        a, b = (cuda.as_numpy(x.data if isinstance(x, Variable) else x) for x in pair)
        assert np.shape(a) == np.shape(b)
        assert_allclose(a, b, rtol, rtol / 100, equal_nan=False)


class Softsign(dezero.Function):
    def forward(self, x):
        return x / (1 + x * x) ** 0.5

    def backward(self, gy):
        return gy * (1 + self.inputs[0] ** 2) ** -1.5


# Each is a scalar function of v, with shape (3,), and uses the loop that it is given.


def recurrent(scan, v):
    W, xs = np.outer(v, v[::-1]), np.sin(np.arange(1.0, 5.0)[:, None] * v)
    h, hs = scan(lambda h, x: (np.tanh(h @ W + x),) * 2, v, xs)
    return np.sum(h**2) + np.sum(np.cos(hs))


def only_ys(scan, v):
    def step(h, x):
        h = np.tanh(h * v + x)
        return h, h

    return np.sum(scan(step, v.detach() * 0 + 0.3, np.outer([1.0, 2, 3], v))[1] ** 2)


def ys_of_the_old_carry(scan, v):
    return np.sum(scan(lambda h, _: (np.sin(h * v), np.exp(h)), v, length=4)[1])


def containers(scan, v):
    def step(carry, x):
        (a, b), i = carry["pair"], carry["i"]
        new = {"i": i + 1, "pair": (np.sin(a + x["u"]) * v[i], b + a.sum() * x["w"]), "no": None}
        return new, [a * b, None, {"i": i}]

    init = {"pair": (v, 0.5), "no": None, "i": 0}
    carry, ys = scan(step, init, {"u": np.outer(v, v), "w": v})
    return carry["pair"][1] + np.sum(ys[0] * ys[2]["i"])


def swapping(scan, v):
    (a, _), _ = scan(lambda c, _: ((np.sin(c[1]), c[0] * v), None), (v, v**2), length=7)
    return np.sum(a)


def delay_line(scan, v):
    def step(c, _):
        return (np.cos(c[-1] + v), *map(np.sin, c[:-1])), None

    return np.sum(scan(step, (v.detach() * 0 + 1,) * 6, length=8)[0][-1])


def nested(scan, v):
    def outer(h, x):
        h, ys = scan(lambda g, u: (np.sin(g * u + x), g * v), h, v[:2])
        return h, ys.sum(0)

    h, ys = scan(outer, v, np.outer(v, v))
    return np.sum(h) + np.sum(ys**2)


def fused(scan, v):
    def step(h, x):
        h = F.gelu(F.layer_norm(h + x, v))
        return h, F.softmax_cross_entropy(h[None], np.argmax(x)[None])

    h, losses = scan(step, v, np.sin(np.outer([1.0, 4, 9], v)))
    return np.sum(h) + np.sum(losses)


def inner_gradient(scan, v):
    def energy(q):
        return np.sum(F.gelu(q * v)) + F.softmax_cross_entropy(q[None], np.argmax(v)[None])

    return np.sum(scan(lambda q, _: (q - 0.3 * dezero.gradient(energy)(q), None), v, length=3)[0])


def inner_transformations(scan, v):
    def step(h, _):
        curvature = dezero.jet(lambda u: np.sin(u * v), h, v, 2)[2]
        return dezero.vmap(lambda a, b: np.cos(a * b))(h, v) + curvature, None

    return np.sum(scan(step, v, length=2)[0])


def recomputed(scan, v):
    def step(h, _):
        return dezero.recompute(lambda u: np.sin(u * v), h), h

    return np.sum(dezero.recompute(lambda u: scan(step, u, length=3)[1] ** 2, v))


def own_function(scan, v):
    return np.sum(scan(lambda h, x: (Softsign()(h * x + v), None), v, v)[0])


def branches(scan, v):
    def step(h, x):
        return np.where(h > x, h * v, F.relu(h + x) ** 2), np.linalg.solve(np.diag(h**2 + 1), v)

    h, ys = scan(step, v, v)
    return np.sum(h) + np.sum(ys)


def complex_carry(scan, v):
    z, ys = scan(lambda z, x: (np.exp(1j * z * x) * v, abs(z)), v + 0.5j, v)
    return np.sum(z.real) + np.sum(ys)


def decomposition(scan, v):
    def step(h, _):
        w, Q = np.linalg.eigh(np.diag(np.arange(3.0)) + np.outer(h, h))
        return np.sin((Q * np.exp(-w)) @ Q.T @ v), None

    return np.sum(scan(step, v, length=2)[0])


def indexed_updates(scan, v):
    def step(h, i):
        return F.sin(h.at[i].add(h.sum()) * v), h[i]

    h, ys = scan(step, v, np.array([2, 0, 1, 2]))
    return np.sum(h) + np.sum(ys**2)


def one_step(scan, v):
    h, ys = scan(lambda h, x: (np.sin(h * x), h * v), v, v[:1])
    return np.sum(h * ys)


PROGRAMS = [
    recurrent,
    only_ys,
    ys_of_the_old_carry,
    containers,
    swapping,
    delay_line,
    nested,
    fused,
    inner_gradient,
    inner_transformations,
    recomputed,
    own_function,
    branches,
    complex_carry,
    decomposition,
    indexed_updates,
    one_step,
]
