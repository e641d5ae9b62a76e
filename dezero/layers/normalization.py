"""Batch normalization and layer normalization."""

from typing import Any

import numpy as np

from dezero.backend import float_dtype
from dezero.backend.accumulation import accumulator_dtype
from dezero.core import Operand, Parameter, Variable, extend, lift
from dezero.core.real_only import require_real
from dezero.functions import batch_norm, layer_norm
from dezero.layers.base import Layer, follow_first_input
from dezero.layers.init import check_sizes, initialize


def _fill(layer: Layer, params: dict[Parameter, float], size: int, dtype: Any) -> None:
    """Initialize each parameter that has no values yet with its constant."""
    for param, value in params.items():
        if not extend.has_data(param):
            check_sizes(layer, size=size)
            initialize(param, np.full(size, value, dtype))


class BatchNorm(Layer):
    """`F.batch_norm` with its own `gamma`, `beta`, `avg_mean` and `avg_var`.

    The first call initializes them. The two running averages are Parameters, so that they are
    saved with the weights, but they get no gradient.
    """

    def __init__(self, *, decay: float = 0.9, eps: float = 2e-5) -> None:
        self.decay, self.eps = decay, eps
        self.gamma = Parameter(None, name="gamma")
        self.beta = Parameter(None, name="beta")
        self.avg_mean = Parameter(None, name="avg_mean")
        self.avg_var = Parameter(None, name="avg_var")

    def forward(self, x: Operand) -> Variable:
        x = lift(x)
        if x.ndim < 2:
            raise ValueError(f"BatchNorm got shape {x.shape}. Give (N, C) or (N, C, H, W).")
        follow_first_input(self, self.gamma, x)
        require_real("BatchNorm", x)  # before the parameters take its dtype
        size, dtype = x.shape[1], float_dtype(extend.array_of(x))
        _fill(self, {self.gamma: 1, self.beta: 0}, size, dtype)
        # In float16, a variance could overflow, and a small update would be rounded away.
        _fill(self, {self.avg_mean: 0, self.avg_var: 1}, size, accumulator_dtype(dtype))
        averages = self.avg_mean, self.avg_var
        return batch_norm(x, self.gamma, self.beta, *averages, self.decay, self.eps)

    def _expected_shapes(self) -> dict[str, tuple[int | None, ...]]:
        return dict.fromkeys(("gamma", "beta", "avg_mean", "avg_var"), (None,))

    def _architecture(self) -> dict[str, int | float | str]:
        return {"eps": float(self.eps)}


class LayerNorm(Layer):
    """`F.layer_norm` with its own `gain` and `bias`. Without `size`, they are created lazily."""

    def __init__(
        self, size: int | None = None, eps: float = 1e-5, *, dtype: Any = np.float32
    ) -> None:
        self.eps, self.dtype = eps, dtype
        self.gain = Parameter(None, name="gain")
        self.bias = Parameter(None, name="bias")
        if size is not None:
            _fill(self, {self.gain: 1, self.bias: 0}, size, self.dtype)

    def forward(self, x: Operand) -> Variable:
        x = lift(x)
        if x.ndim:  # for a scalar, layer_norm raises the error
            follow_first_input(self, self.gain, x)
            _fill(self, {self.gain: 1, self.bias: 0}, x.shape[-1], self.dtype)
        return layer_norm(x, self.gain, self.bias, self.eps)

    def _expected_shapes(self) -> dict[str, tuple[int | None, ...]]:
        return {"gain": (None,), "bias": (None,)}

    def _architecture(self) -> dict[str, int | float | str]:
        return {"eps": float(self.eps)}
