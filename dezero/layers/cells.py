"""One time step of a recurrent network, with the state passed in and out.

Each cell takes x of shape (batch, in). At the start of a sequence, pass None as the state.
"""

from typing import Any

import numpy as np

from dezero.backend import xp
from dezero.core import Operand, Variable, constant, extend, lift
from dezero.functions import concat, linear, sigmoid, swapaxes, tanh
from dezero.functions.recurrence import LSTMSequence, LSTMStep
from dezero.layers.base import Layer, follow_first_input
from dezero.layers.init import check_sizes
from dezero.layers.linear import Linear


def _checked_input(layer: Layer, x: Operand, x2h: Linear, *state: Any, ndim: int = 2) -> Variable:
    """Check that x fits the input layer `x2h` and the state, and return it as a Variable."""
    x, name, hidden = lift(x), type(layer).__name__, x2h.out_size
    if ndim == 2 and x.ndim != 2:
        raise ValueError(
            f"{name} takes one time step of shape (batch, features), not {x.shape}. "
            "Call it once for each time step."
        )
    if ndim == 3 and (x.ndim != 3 or x.shape[1] == 0):
        raise ValueError(f"{name}.sequence got shape {x.shape}. Give (batch, length, features).")
    if x2h.in_size not in (None, x.shape[-1]):
        raise ValueError(
            f"{name} got x of shape {x.shape}, but its weights are for {x2h.in_size} features. "
            "Give x of that width, or make a new layer."
        )
    for part in state:
        if isinstance(part, tuple | list):
            raise TypeError(f"{name}'s state is one Variable. Write h = cell(x, h).")
        if part is not None and part.shape != (len(x), hidden):  # broadcasting could hide this
            restart = "Start from None" if name.endswith("Cell") else "Call reset_state()"
            raise ValueError(
                f"{name} got a batch of shape {x.shape}, but its state has shape {part.shape}, "
                f"not {(len(x), hidden)}. {restart} before a new batch of sequences."
            )
    follow_first_input(layer, x2h.W, x)
    return x


def _zero_state(x: Variable, W: Variable) -> Variable:
    """The state at the start of a sequence, for a layer whose recurrent weight is W."""
    return constant(xp.zeros_like(extend.array_of(W), shape=(len(x), len(W))))


class RNNWeights(Layer):
    """The weights and computation that RNNCell and RNN share."""

    def __init__(
        self, hidden_size: int, in_size: int | None = None, *, dtype: Any = np.float32
    ) -> None:
        check_sizes(self, hidden_size=hidden_size)
        self.x2h = Linear(hidden_size, dtype=dtype, in_size=in_size)
        # If x2h is initialized lazily, so is h2h. This keeps the book's order of random numbers.
        self.h2h = Linear(hidden_size, True, dtype, None if in_size is None else hidden_size)

    def _step(self, x: Operand, h: Variable | None) -> Variable:
        z = self.x2h(_checked_input(self, x, self.x2h, h))
        return tanh(z if h is None else z + self.h2h(h))


class RNNCell(RNNWeights):
    """`h = cell(x, h)` is tanh(x2h(x) + h2h(h))."""

    def forward(self, x: Operand, h: Variable | None = None) -> Variable:
        return self._step(x, h)


class LSTMWeights(Layer):
    """The weights and computation that LSTMCell and LSTM share."""

    def __init__(
        self, hidden_size: int, in_size: int | None = None, *, dtype: Any = np.float32
    ) -> None:
        check_sizes(self, hidden_size=hidden_size)
        self.x2f, self.x2i, self.x2o, self.x2u = (
            Linear(hidden_size, dtype=dtype, in_size=in_size) for _ in range(4)
        )
        self.h2f, self.h2i, self.h2o, self.h2u = (
            Linear(hidden_size, nobias=True, dtype=dtype, in_size=hidden_size) for _ in range(4)
        )

    def _operands(self, x: Operand, h: Any, c: Any, ndim: int) -> tuple[Any, ...]:
        """x, h and c, and then the lists of Wx, b and Wh in the order f, i, o, u."""
        x = _checked_input(self, x, self.x2f, h, c, ndim=ndim)
        input_layers = self.x2f, self.x2i, self.x2o, self.x2u
        Wx = [layer._initialized_weight(x.shape[-1]) for layer in input_layers]
        b = [layer.b for layer in input_layers]
        Wh = [self.h2f.W, self.h2i.W, self.h2o.W, self.h2u.W]
        h = _zero_state(x, Wh[0]) if h is None else h
        c = _zero_state(x, Wh[0]) if c is None else c
        return x, h, c, Wx, b, Wh

    def _step(self, x: Operand, h: Any, c: Any) -> tuple[Variable, Variable]:
        x, h, c, Wx, b, Wh = self._operands(x, h, c, ndim=2)
        h, c = LSTMStep()(x, h, c, *Wx, *b, *Wh)
        return h, c

    def _sequence(self, xs: Operand, h: Any, c: Any) -> tuple[Variable, Variable, Variable]:
        xs, h, c, Wx, b, Wh = self._operands(xs, h, c, ndim=3)
        z = linear(swapaxes(xs, 0, 1), concat(Wx, 1), concat(b))  # for all time steps at once
        hs, c = LSTMSequence()(z, h, c, concat(Wh, 1))
        return swapaxes(hs, 0, 1), hs[-1], c


LSTMState = tuple[Variable, Variable]


class LSTMCell(LSTMWeights):
    """`h, c = cell(x, (h, c))`, by the formulas of `LSTM`."""

    def forward(self, x: Operand, state: LSTMState | None = None) -> LSTMState:
        return self._step(x, *self._checked_state(state))

    def sequence(self, xs: Operand, state: LSTMState | None = None) -> tuple[Variable, LSTMState]:
        """Every h for xs of shape (batch, length, in), as (batch, length, hidden), and the state.

        This is faster than a call for each time step, and gives the same result.
        """
        hs, h, c = self._sequence(xs, *self._checked_state(state))
        return hs, (h, c)

    def _checked_state(self, state: Any) -> Any:
        if state is not None and not (isinstance(state, tuple | list) and len(state) == 2):
            raise TypeError("LSTMCell's state is a pair. Write h, c = cell(x, (h, c)).")
        return (None, None) if state is None else state


class GRUCell(Layer):
    """`h = cell(x, h)` for a gated recurrent unit, in the form that PyTorch uses.

    Each gate g in r, z is sigmoid(x2g(x) + h2g(h)). The candidate state is
    n = tanh(x2n(x) + r * h2n(h)), and the new h is (1 - z) * n + z * h.
    """

    def __init__(
        self, hidden_size: int, in_size: int | None = None, *, dtype: Any = np.float32
    ) -> None:
        check_sizes(self, hidden_size=hidden_size)
        self.x2r, self.x2z, self.x2n = (
            Linear(hidden_size, dtype=dtype, in_size=in_size) for _ in range(3)
        )
        self.h2r, self.h2z, self.h2n = (
            Linear(hidden_size, nobias, dtype, hidden_size) for nobias in (True, True, False)
        )

    def forward(self, x: Operand, h: Variable | None = None) -> Variable:
        x = _checked_input(self, x, self.x2r, h)
        h = _zero_state(x, self.h2r.W) if h is None else h
        r = sigmoid(self.x2r(x) + self.h2r(h))
        z = sigmoid(self.x2z(x) + self.h2z(h))
        n = tanh(self.x2n(x) + r * self.h2n(h))
        return (1 - z) * n + z * h
