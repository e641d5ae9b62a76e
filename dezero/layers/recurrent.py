"""Stateful recurrent layers. Each call is one time step, and the layer keeps the state."""

from dezero.core import Operand, Variable
from dezero.layers.cells import LSTMWeights, RNNWeights
from dezero.tracing.effects import State


class RNN(RNNWeights):
    """h = tanh(x2h(x) + h2h(h)). Each call takes x of shape (batch, in) and returns the new h."""

    h = State()

    def reset_state(self) -> None:
        """Start a new sequence."""
        self.h = None

    def forward(self, x: Operand) -> Variable:
        self.h = h = self._step(x, self.h)
        return h


class LSTM(LSTMWeights):
    """Long short-term memory. Each call takes x of shape (batch, in) and returns the new h.

    For g in f, i, o, u, let z_g = x2g(x) + h2g(h). The gates f, i, o are sigmoid(z_g), and the
    update u is tanh(z_u). Then c = f * c + i * u, and h = o * tanh(c).
    """

    h = State()
    c = State()

    def reset_state(self) -> None:
        """Start a new sequence."""
        self.h = self.c = None

    def forward(self, x: Operand) -> Variable:
        h, self.c = self._step(x, self.h, self.c)
        self.h = h
        return h

    def sequence(self, xs: Operand) -> Variable:
        """Every h for xs of shape (batch, length, in), as (batch, length, hidden).

        This is faster than a call for each time step, and gives the same result and state.
        """
        hs, self.h, self.c = self._sequence(xs, self.h, self.c)
        return hs
