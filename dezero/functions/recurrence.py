"""The arithmetic of one LSTM time step."""

from collections.abc import Sequence
from typing import Any

from dezero.backend import Array, product, xp
from dezero.core import Variable
from dezero.functions.activations import sigmoid
from dezero.functions.elementwise import tanh
from dezero.functions.fused import Fused
from dezero.functions.products import linear


class LSTMStep(Fused):
    """The next h and c. After x, h and c come four Wx, four b and four Wh, each for f, i, o, u.

    The weights stay apart: joining them would copy them all at every time step.
    """

    _saves = 2
    _remedy = "x must be (batch, in), and h and c (batch, hidden): change the layer's sizes, or x."

    def plain(self, x: Variable, h: Variable, c: Variable, *weights: Variable) -> Any:
        zf, zi, zo, zu = (linear(x, Wx, b) + h @ Wh for Wx, b, Wh in _by_gate(weights))
        c = sigmoid(zf) * c + sigmoid(zi) * tanh(zu)
        return sigmoid(zo) * tanh(c), c

    def forward(self, x: Array, h: Array, c: Array, *weights: Array) -> Any:
        z = xp.empty_like(h, xp.result_type(x, h, *weights), shape=(4, *h.shape), order="C")
        for part, (Wx, b, Wh) in zip(z, _by_gate(weights)):
            xp.matmul(h, Wh, out=part)
            part += product(x, Wx)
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
    gz = xp.ascontiguousarray(gz.transpose(0, 2, 1))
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
