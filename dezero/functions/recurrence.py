"""The arithmetic of the LSTM, for one time step and for a whole sequence."""

from collections.abc import Sequence
from typing import Any

from dezero import backend
from dezero.backend import Array, xp
from dezero.core import Variable
from dezero.functions.activations import sigmoid
from dezero.functions.elementwise import tanh
from dezero.functions.fused import Fused
from dezero.functions.linear import linear
from dezero.functions.shape import split, stack, unstack


def _plain_cell(z: Sequence[Variable], c: Variable) -> tuple[Variable, Variable]:
    """The next h and c, from the z of f, i, o and u."""
    zf, zi, zo, zu = z
    c = sigmoid(zf) * c + sigmoid(zi) * tanh(zu)
    return sigmoid(zo) * tanh(c), c


class LSTMStep(Fused, traceable=True):
    """The next h and c. After x, h and c come four Wx, four b and four Wh, each for f, i, o, u.

    The weights stay apart: joining them would copy them all at every time step.
    """

    _num_saved = 2
    _remedy = "x must be (batch, in), and h and c (batch, hidden): change the layer's sizes, or x."

    def plain(self, x: Variable, h: Variable, c: Variable, *weights: Variable) -> Any:
        return _plain_cell([linear(x, Wx, b) + h @ Wh for Wx, b, Wh in _by_gate(weights)], c)

    def forward(self, x: Array, h: Array, c: Array, *weights: Array) -> Any:
        z = xp.empty_like(h, xp.result_type(x, h, *weights), shape=(4, *h.shape), order="C")
        for part, (Wx, b, Wh) in zip(z, _by_gate(weights)):
            xp.matmul(h, Wh, out=part)
            part += backend.matmul(x, Wx)
            part += b
        return lstm_cell(z, c)

    def gradients(self, gh: Array, gc: Array, *arrays: Array, needs: Sequence[bool]) -> Any:
        x, h, c, *weights, gates, squashed = arrays
        gz, gc = lstm_cell_gradients(gh, gc, c, gates, squashed)
        gx = _through(gz, weights[:4]) if needs[0] else None
        gh_before = _through(gz, weights[8:]) if needs[1] else None
        if not any(needs[3:]):
            return gx, gh_before, gc
        # The bias is the weight of an input that is always 1, so one product gives all twelve.
        n = x.shape[1]
        gW = xp.concatenate([x, xp.ones_like(x[:, :1]), h], 1).T @ gz
        return gx, gh_before, gc, *gW[:, :n], *gW[:, n], *gW[:, n + 1 :]


def _by_gate(weights: Sequence[Any]) -> Any:
    return zip(weights[:4], weights[4:8], weights[8:])


def _through(gz: Array, Ws: Sequence[Array]) -> Any:
    """The sum of gz[i] @ Ws[i].T, taken transposed: BLAS is slow on a small transposed W."""
    gz = gz.transpose(0, 2, 1).copy()
    return sum((W @ g for W, g in zip(Ws[1:], gz[1:])), Ws[0] @ gz[0]).T


def lstm_cell(z: Array, c: Array) -> tuple[Array, Array, Array, Array]:
    """The next h and c, the gates, and tanh(c), from the stacked z of f, i, o, u. Overwrites z."""
    sigmoids = z[:3]  # sigmoid(z) = tanh(z / 2) / 2 + 1 / 2, so one tanh serves all four
    sigmoids *= 0.5
    xp.tanh(z, out=z)
    sigmoids *= 0.5
    sigmoids += 0.5
    f, i, o, u = z
    c = f * c + i * u
    squashed = xp.tanh(c)
    return o * squashed, c, z, squashed


def lstm_cell_gradients(
    gh: Array, gc: Array, c: Array, gates: Array, squashed: Array
) -> tuple[Array, Array]:
    """The gradients of `lstm_cell`'s z and c."""
    f, i, o, u = gates
    gh = gh * o
    gc = gc + gh * (1 - squashed * squashed)
    gc_before, gu = gc * f, gc * i
    gz = xp.subtract(1, gates, dtype=gc.dtype)
    gzf, gzi, gzo, gzu = gz
    gzf *= gc_before * c
    gzi *= gu * u
    gzo *= gh * squashed
    gzu *= gu * (1 + u)
    return gz, gc_before


class LSTMSequence(Fused, traceable=True):
    """Every h, and the last c, from z (time, batch, 4 * hidden): the input's share of the gates.

    Wh is the four matrices side by side. Its gradient is one product for the whole sequence.
    """

    _num_saved = 3

    def plain(self, z: Variable, h: Variable, c: Variable, Wh: Variable) -> Any:
        hs = []
        for from_x in unstack(z):
            h, c = _plain_cell(split(from_x + h @ Wh, 4, axis=1), c)
            hs.append(h)
        return stack(hs), c

    def forward(self, z: Array, h: Array, c: Array, Wh: Array) -> Any:
        shape = (len(z), 4, *h.shape)
        gates = xp.empty_like(z, xp.result_type(z, h, Wh), shape=shape, order="C")
        hs, cs, squashed = [], [c], []
        for from_x, now in zip(z, gates):
            xp.add(_stacked(from_x), _stacked(h @ Wh), out=now)
            h, c, _, tanh_c = lstm_cell(now, c)
            hs.append(h)
            cs.append(c)
            squashed.append(tanh_c)
        return xp.stack(hs), c, gates, xp.stack(cs[:-1]), xp.stack(squashed)

    def gradients(self, ghs: Array, gc: Array, *arrays: Array, needs: Sequence[bool]) -> Any:
        z, h, _, Wh, gates, cs, squashed = arrays
        gz = xp.empty_like(z, xp.result_type(ghs, gc, gates, cs), order="C")
        gh, back = xp.zeros_like(gc), Wh.T.copy()
        for t in reversed(range(len(z))):
            now, gc = lstm_cell_gradients(ghs[t] + gh, gc, cs[t], gates[t], squashed[t])
            _stacked(gz[t])[...] = now
            gh = gz[t] @ back
        before = xp.concatenate([h[None], gates[:-1, 2] * squashed[:-1]])  # the h of each step
        return gz, gh, gc, before.reshape(-1, len(Wh)).T @ gz.reshape(-1, 4 * len(Wh))


def _stacked(z: Array) -> Array:
    """A view of (batch, 4 * hidden) as (4, batch, hidden)."""
    return z.reshape(len(z), 4, z.shape[1] // 4).transpose(1, 0, 2)
