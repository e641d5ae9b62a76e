"""Layers that take one time step a call, and carry a state from each call to the next."""

from typing import Any

import numpy as np

from dezero.backend import xp
from dezero.core import Operand, Variable, constant, lift
from dezero.effects import State
from dezero.functions import tanh
from dezero.functions.recurrence import LSTMStep
from dezero.layers.base import Layer
from dezero.layers.linear import Linear


def _one_step(layer: Layer, x: Operand, h: Variable | None) -> Variable:
    """x, after a check that it is one time step of the batch that the state belongs to."""
    x, name = lift(x), type(layer).__name__
    if x.ndim != 2:
        raise ValueError(
            f"{name} takes one time step of shape (batch, features), not {x.shape}. "
            "Call it once for each time step."
        )
    if h is not None and h.shape[:-1] != x.shape[:1]:  # broadcasting would hide this for batch 1
        raise ValueError(
            f"{name} got a batch of shape {x.shape}, but its state has shape {h.shape}. "
            "Call reset_state() before a new batch of sequences."
        )
    return x


class RNN(Layer):
    """h = tanh(x2h(x) + h2h(h)). Each call takes x of shape (batch, in) and returns the new h."""

    h = State()

    def __init__(
        self, hidden_size: int, in_size: int | None = None, *, dtype: Any = np.float32
    ) -> None:
        self.x2h = Linear(hidden_size, dtype=dtype, in_size=in_size)
        # Drawn only when x2h is drawn already, to keep the book's order of random numbers.
        self.h2h = Linear(hidden_size, True, dtype, None if in_size is None else hidden_size)

    def reset_state(self) -> None:
        """Start a new sequence."""
        self.h = None

    def forward(self, x: Operand) -> Variable:
        z = self.x2h(_one_step(self, x, self.h))
        self.h = h = tanh(z if self.h is None else z + self.h2h(self.h))
        return h


class LSTM(Layer):
    """Long short-term memory. Each call takes x of shape (batch, in) and returns the new h.

    The gates f, i, o are sigmoids, and the update u a tanh, of x2g(x) + h2g(h) for g in f, i, o, u.
    Then c = f * c + i * u, and h = o * tanh(c).
    """

    h = State()
    c = State()

    def __init__(
        self, hidden_size: int, in_size: int | None = None, *, dtype: Any = np.float32
    ) -> None:
        self.x2f, self.x2i, self.x2o, self.x2u = (
            Linear(hidden_size, dtype=dtype, in_size=in_size) for _ in range(4)
        )
        self.h2f, self.h2i, self.h2o, self.h2u = (
            Linear(hidden_size, nobias=True, dtype=dtype, in_size=hidden_size) for _ in range(4)
        )

    def reset_state(self) -> None:
        """Start a new sequence."""
        self.h = self.c = None

    def forward(self, x: Operand) -> Variable:
        x = _one_step(self, x, self.h)
        from_x = self.x2f, self.x2i, self.x2o, self.x2u
        Wx, b = [layer._weights(x.shape[1]) for layer in from_x], [layer.b for layer in from_x]
        Wh = [self.h2f.W, self.h2i.W, self.h2o.W, self.h2u.W]
        h, c = self.h, self.c
        if h is None or c is None:
            zeros = constant(xp.zeros_like(Wh[0]._data, shape=(len(x), len(Wh[0]))))
            h, c = zeros if h is None else h, zeros if c is None else c
        h, c = LSTMStep()(x, h, c, *Wx, *b, *Wh)
        self.h, self.c = h, c
        return h
