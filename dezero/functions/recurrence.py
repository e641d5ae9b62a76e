"""The LSTM, for one time step and for a whole sequence.

f, i and o are the forget, input and output gates, u is the update, and z is their pre-activation.
"""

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
    """The next h and c. The inputs are x, h, c, four Wx, four b and four Wh (for f, i, o, u).

    The weights are separate inputs, since concatenating them would copy them at every time step.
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
        x, h, c, *weights, gates, tanh_c = arrays
        gz, gc = lstm_cell_gradients(gh, gc, c, gates, tanh_c)
        gx = _input_gradient(gz, weights[:4]) if needs[0] else None
        gh_prev = _input_gradient(gz, weights[8:]) if needs[1] else None
        if not any(needs[3:]):
            return gx, gh_prev, gc
        # The bias is the weight of an input that is always 1, so one product gives all 12.
        n = x.shape[1]
        gW = xp.concatenate([x, xp.ones_like(x[:, :1]), h], 1).T @ gz
        return gx, gh_prev, gc, *gW[:, :n], *gW[:, n], *gW[:, n + 1 :]


def _by_gate(weights: Sequence[Any]) -> Any:
    return zip(weights[:4], weights[4:8], weights[8:])


def _input_gradient(gz: Array, Ws: Sequence[Array]) -> Any:
    """The sum of gz[i] @ Ws[i].T, computed as its transpose: BLAS is slow on a small W.T."""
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
    tanh_c = xp.tanh(c)
    return o * tanh_c, c, z, tanh_c


def lstm_cell_gradients(
    gh: Array, gc: Array, c: Array, gates: Array, tanh_c: Array
) -> tuple[Array, Array]:
    """The gradients of `lstm_cell`'s z and c."""
    f, i, o, u = gates
    gh = gh * o
    gc = gc + gh * (1 - tanh_c * tanh_c)
    gc_prev, gu = gc * f, gc * i
    gz = xp.subtract(1, gates, dtype=gc.dtype)
    gzf, gzi, gzo, gzu = gz
    gzf *= gc_prev * c
    gzi *= gu * u
    gzo *= gh * tanh_c
    gzu *= gu * (1 + u)
    return gz, gc_prev


class LSTMSequence(Fused, traceable=True):
    """Every h, and the last c, from z = x @ Wx + b, of shape (time, batch, 4 * hidden).

    Wh is the four matrices, concatenated. Its gradient is one product for the whole sequence.
    """

    _num_saved = 3

    def plain(self, z: Variable, h: Variable, c: Variable, Wh: Variable) -> Any:
        hs = []
        for z_t in unstack(z):
            h, c = _plain_cell(split(z_t + h @ Wh, 4, axis=1), c)
            hs.append(h)
        return stack(hs), c

    def forward(self, z: Array, h: Array, c: Array, Wh: Array) -> Any:
        shape = (len(z), 4, *h.shape)
        gates = xp.empty_like(z, xp.result_type(z, h, Wh), shape=shape, order="C")
        hs, cs, tanh_cs = [], [c], []
        for z_t, gates_t in zip(z, gates):
            xp.add(_split_gates(z_t), _split_gates(h @ Wh), out=gates_t)
            h, c, _, tanh_c = lstm_cell(gates_t, c)
            hs.append(h)
            cs.append(c)
            tanh_cs.append(tanh_c)
        return xp.stack(hs), c, gates, xp.stack(cs[:-1]), xp.stack(tanh_cs)

    def gradients(self, ghs: Array, gc: Array, *arrays: Array, needs: Sequence[bool]) -> Any:
        z, h, _, Wh, gates, cs, tanh_cs = arrays
        gz = xp.empty_like(z, xp.result_type(ghs, gc, gates, cs), order="C")
        gh, WhT = xp.zeros_like(gc), Wh.T.copy()
        for t in reversed(range(len(z))):
            gz_t, gc = lstm_cell_gradients(ghs[t] + gh, gc, cs[t], gates[t], tanh_cs[t])
            _split_gates(gz[t])[...] = gz_t
            gh = gz[t] @ WhT
        hs_prev = xp.concatenate([h[None], gates[:-1, 2] * tanh_cs[:-1]])  # each step's input h
        gWh = backend.matmul(hs_prev.reshape(-1, len(Wh)).T, gz.reshape(-1, 4 * len(Wh)))
        return gz, gh, gc, gWh


def _split_gates(z: Array) -> Array:
    """A view of (batch, 4 * hidden) as (4, batch, hidden)."""
    return z.reshape(len(z), 4, z.shape[1] // 4).transpose(1, 0, 2)
