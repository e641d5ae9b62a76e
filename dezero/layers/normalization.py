"""Normalization layers."""

from typing import Any

import numpy as np

from dezero.backend import float_dtype
from dezero.backend.accumulation import accumulator_dtype
from dezero.core import Config, Operand, Parameter, Variable, extend, lift, using_config
from dezero.core.real_only import require_real
from dezero.functions import batch_norm, group_norm, layer_norm, rms_norm
from dezero.functions.convolution import check_groups
from dezero.layers.base import Layer, follow_first_input
from dezero.layers.init import check_sizes, initialize


def _fill(layer: Layer, params: dict[Parameter, float], size: int, dtype: Any) -> None:
    """Initialize each parameter that has no values yet with its constant."""
    for param, value in params.items():
        if not extend.has_data(param):
            check_sizes(layer, size=size)
            initialize(param, np.full(size, value, dtype))


def _width(layer: Layer, x: Variable) -> int:
    if x.ndim == 0:
        raise ValueError(f"{type(layer).__name__} got shape (). Give x of shape (..., width).")
    return x.shape[-1]


class BatchNorm(Layer):
    """`F.batch_norm` with its own `gamma`, `beta`, `avg_mean` and `avg_var`.

    The first call initializes them. The two running averages are Parameters, so that they are
    saved with the weights, but they get no gradient. After `freeze`, it works as in test mode.
    """

    _dtype: Any = None  # of the parameters, if `astype` has chosen it; otherwise the input's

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
        size, dtype = x.shape[1], np.dtype(self._dtype or float_dtype(extend.array_of(x)))
        _fill(self, {self.gamma: 1, self.beta: 0}, size, dtype)
        # In float16, a variance could overflow, and a small update would be rounded away.
        _fill(self, {self.avg_mean: 0, self.avg_var: 1}, size, accumulator_dtype(dtype))
        averages = self.avg_mean, self.avg_var
        with using_config("train", Config.train and not self._is_frozen):
            return batch_norm(x, self.gamma, self.beta, *averages, self.decay, self.eps)

    def _set_dtype(self, dtype: np.dtype[Any]) -> None:
        self._dtype = dtype

    def _dtypes(self, dtype: np.dtype[Any]) -> dict[Any, np.dtype[Any]]:
        return dict.fromkeys((self.avg_mean, self.avg_var), accumulator_dtype(dtype))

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
        follow_first_input(self, self.gain, x)
        _fill(self, {self.gain: 1, self.bias: 0}, _width(self, x), self.dtype)
        return layer_norm(x, self.gain, self.bias, self.eps)

    def _expected_shapes(self) -> dict[str, tuple[int | None, ...]]:
        return {"gain": (None,), "bias": (None,)}

    def _architecture(self) -> dict[str, int | float | str]:
        return {"eps": float(self.eps)}


class RMSNorm(Layer):
    """`F.rms_norm` with its own `gain`. Without `size`, the first call creates it."""

    def __init__(
        self, size: int | None = None, eps: float | None = None, *, dtype: Any = np.float32
    ) -> None:
        self.eps, self.dtype = eps, dtype
        self.gain = Parameter(None, name="gain")
        if size is not None:
            _fill(self, {self.gain: 1}, size, self.dtype)

    def forward(self, x: Operand) -> Variable:
        x = lift(x)
        follow_first_input(self, self.gain, x)
        _fill(self, {self.gain: 1}, _width(self, x), self.dtype)
        return rms_norm(x, self.gain, self.eps)

    def _expected_shapes(self) -> dict[str, tuple[int | None, ...]]:
        return {"gain": (None,)}

    def _architecture(self) -> dict[str, int | float | str]:
        return {"eps": "default" if self.eps is None else float(self.eps)}


class GroupNorm(Layer):
    """`F.group_norm` with its own `gain` and `bias`. Without `channels`, a call creates them."""

    def __init__(
        self,
        groups: int,
        channels: int | None = None,
        eps: float = 1e-5,
        *,
        dtype: Any = np.float32,
    ) -> None:
        check_sizes(self, groups=groups)
        self.groups, self.eps, self.dtype = groups, eps, dtype
        self.gain = Parameter(None, name="gain")
        self.bias = Parameter(None, name="bias")
        if channels is not None:
            self._initialize(channels)

    def _initialize(self, channels: int) -> None:
        check_sizes(self, channels=channels)
        check_groups("GroupNorm", self.groups, channels=channels)
        _fill(self, {self.gain: 1, self.bias: 0}, channels, self.dtype)

    def forward(self, x: Operand) -> Variable:
        x = lift(x)
        if x.ndim < 2:
            raise ValueError(f"GroupNorm got shape {x.shape}. Give (N, C, ...).")
        follow_first_input(self, self.gain, x)
        self._initialize(x.shape[1])
        return group_norm(x, self.groups, self.gain, self.bias, self.eps)

    def _expected_shapes(self) -> dict[str, tuple[int | None, ...]]:
        return {"gain": (None,), "bias": (None,)}

    def _architecture(self) -> dict[str, int | float | str]:
        return {"groups": int(self.groups), "eps": float(self.eps)}
