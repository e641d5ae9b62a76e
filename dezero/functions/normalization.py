"""Normalization. The batch, layer and group variants apply one formula over different axes."""

import math
from collections.abc import Sequence
from typing import Any

from dezero import backend
from dezero.backend import Array, Shape, is_array, xp
from dezero.backend.accumulation import cast, widened
from dezero.core import Config, Operand, Variable, constant, lift
from dezero.core.real_only import require_real
from dezero.functions.convolution import check_groups
from dezero.functions.elementwise import AsType, as_floating, sqrt
from dezero.functions.fused import Fused
from dezero.functions.reductions import var as variance
from dezero.tracing.effects import Update


class Normalization(Fused, traceable=True):
    """gain * (x - mean) / sqrt(variance + eps) + bias, with the statistics taken over `axes`."""

    _num_saved = 4

    def __init__(self, axes: Shape, eps: float) -> None:
        self.axes, self.eps = axes, float(eps)

    def plain(self, x: Variable, gain: Variable, bias: Variable) -> Variable:
        deviation = x - x.mean(self.axes, keepdims=True)
        return gain * deviation / sqrt(variance(x, self.axes, keepdims=True) + self.eps) + bias

    def forward(self, x: Array, gain: Array, bias: Array) -> tuple[Array, ...]:
        require_real(type(self).__name__, x)  # the gain and the bias may be complex
        mean = self._mean(x)
        z = x - mean  # center first: mean(x**2) - mean**2 suffers from catastrophic cancellation
        var = self._mean(z * z)
        scale = 1 / xp.sqrt(var + self.eps)
        z *= scale
        return z * gain + bias, z, scale, mean, var

    def gradients(self, gy: Array, *arrays: Array, needs: Sequence[bool]) -> Any:
        _, gain, bias, z, scale, _, _ = arrays
        gx = None
        if needs[0]:
            gz = widened(gy) * gain
            gx = gz - z * self._mean(gz * z)
            gx -= self._mean(gz)
            gx *= scale
        ggain = backend.sum_to(gy * z, gain.shape) if needs[1] else None
        gy = cast(gy, xp.promote_types(gy.dtype, bias.dtype))  # a float32 bias, but a float16 x
        return gx, ggain, backend.sum_to(gy, bias.shape) if needs[2] else None

    def _mean(self, x: Array) -> Any:
        return backend.sum(x, self.axes, True) / math.prod(x.shape[axis] for axis in self.axes)


class LayerNorm(Normalization, traceable=True):
    """Normalization over the last axis."""


def layer_norm(
    x: Operand, gain: Operand | None = None, bias: Operand | None = None, eps: float = 1e-5
) -> Variable:
    """Normalize x to mean 0 and variance 1 along its last axis. Multiply by `gain`, add `bias`."""
    x = as_floating(x)
    if x.dtype == xp.float16:  # in float16, the square of 256 already overflows
        return AsType(x.dtype)(layer_norm(AsType(xp.float32)(x), gain, bias, eps))
    gain, bias = lift(1 if gain is None else gain, [x]), lift(0 if bias is None else bias, [x])
    if x.ndim == 0 or not x.shape[-1] or not {gain.shape, bias.shape} <= {(), x.shape[-1:]}:
        raise ValueError(
            f"layer_norm: x has shape {x.shape}, the gain {gain.shape} and the bias {bias.shape}. "
            "Give x of shape (..., width), and a gain and a bias of shape (width,)."
        )
    return LayerNorm((x.ndim - 1,), _checked_eps("layer_norm", eps))(x, gain, bias)


def rms_norm(x: Operand, gain: Operand | None = None, eps: float | None = None) -> Variable:
    """gain * x / sqrt(mean(x**2) + eps), with the mean along the last axis.

    As in PyTorch, the default `eps` is the machine epsilon of the computation's dtype.
    """
    x = as_floating(x)
    if x.dtype == xp.float16:
        return AsType(x.dtype)(rms_norm(AsType(xp.float32)(x), gain, eps))
    require_real("rms_norm", x)
    gain = lift(1 if gain is None else gain, [x])
    if x.ndim == 0 or not x.shape[-1] or gain.shape not in ((), x.shape[-1:]):
        raise ValueError(
            f"rms_norm: x has shape {x.shape} and the gain {gain.shape}. "
            "Give x of shape (..., width), and a gain of shape (width,)."
        )
    eps = float(xp.finfo(x.dtype).eps) if eps is None else _checked_eps("rms_norm", eps)
    return x * (1 / sqrt((x**2).mean(-1, keepdims=True) + eps)) * gain


class GroupNorm(Normalization, traceable=True):
    """Normalization of each group of channels, in each item of the batch."""


def group_norm(
    x: Operand,
    groups: int,
    gain: Operand | None = None,
    bias: Operand | None = None,
    eps: float = 1e-5,
) -> Variable:
    """Normalize each group of the channels of x (N, C, ...). Apply `gain` and `bias`, both (C,).

    Unlike in batch norm, the items of a batch are independent, and test mode changes nothing.
    """
    x = as_floating(x)
    if x.dtype == xp.float16:
        return AsType(x.dtype)(group_norm(AsType(xp.float32)(x), groups, gain, bias, eps))
    gain, bias = lift(1 if gain is None else gain, [x]), lift(0 if bias is None else bias, [x])
    if x.ndim < 2 or 0 in x.shape[1:] or not {gain.shape, bias.shape} <= {(), x.shape[1:2]}:
        raise ValueError(
            f"group_norm: x has shape {x.shape}, the gain {gain.shape} and the bias {bias.shape}. "
            "Give x of shape (N, C, ...), and a gain and a bias of shape (C,)."
        )
    N, C, *pixels = x.shape
    check_groups("group_norm", groups, C=C)
    gain, bias = (a.reshape(groups, C // groups, 1) if a.ndim else a for a in (gain, bias))
    by_group = x.reshape(N, groups, C // groups, math.prod(pixels))
    return GroupNorm((2, 3), _checked_eps("group_norm", eps))(by_group, gain, bias).reshape(x.shape)


class BatchNorm(Normalization, traceable=True):
    """gamma * (x - mean) / sqrt(var + eps) + beta, with the batch's statistics for each channel."""


class UpdateRunningStat(Update, traceable=True):
    """average = decay * average + (1 - decay) * factor * value, in place."""

    def __init__(self, decay: float, factor: float = 1) -> None:
        self.decay, self.factor = float(decay), factor

    def forward(self, average: Array, value: Array) -> Array:
        share = (1 - self.decay) * self.factor * value.reshape(average.shape)
        new = cast(self.decay * widened(average) + share, average.dtype)
        # Skip values that are not finite: one NaN would stay in the average forever.
        average[...] = xp.where(xp.abs(new) < math.inf, new, average)
        return average


def batch_norm(
    x: Operand,
    gamma: Operand,
    beta: Operand,
    mean: Array | Variable,
    var: Array | Variable,
    decay: float = 0.9,
    eps: float = 2e-5,
) -> Variable:
    """Normalize each channel of x (N, C, ...) to mean 0 and variance 1. Apply gamma and beta.

    Training uses the batch's statistics, and updates the running averages `mean` and `var` in
    place, giving their old values the weight `decay`. Test mode uses those averages, as constants.
    """
    x, eps = as_floating(x), _checked_eps("batch_norm", eps)
    if x.dtype == xp.float16:  # sums overflow in float16
        wide = AsType(xp.float32)(x)
        return AsType(x.dtype)(batch_norm(wide, gamma, beta, mean, var, decay, eps))
    averages = [a for a in (mean, var) if isinstance(a, Variable) or is_array(a)]
    if [a.dtype.kind for a in averages] != ["f", "f"]:
        raise TypeError(
            "batch_norm updates mean and var in place, so they must be arrays of floats, and not "
            "complex. Start from np.zeros(C) and np.ones(C)."
        )
    gamma, beta, mean, var = per_channel = [lift(a) for a in (gamma, beta, mean, var)]
    if x.ndim < 2 or any(a.shape != x.shape[1:2] for a in per_channel):
        raise ValueError(
            f"batch_norm: x has shape {x.shape}, and gamma, beta, mean and var have "
            f"{[a.shape for a in per_channel]}. Give x of shape (N, C, ...), and the rest (C,)."
        )
    shape = (-1,) + (1,) * (x.ndim - 2)  # to broadcast against x
    gamma, beta = gamma.reshape(shape), beta.reshape(shape)
    if not Config.train:
        mean, var = (AsType(x.dtype)(constant(a)).reshape(shape) for a in (mean, var))
        return (x - mean) * (gamma / sqrt(var + eps)) + beta

    if x.size == 0 or not 0 <= decay <= 1:
        raise ValueError(
            f"batch_norm: x has shape {x.shape} and decay is {decay}. Give a batch that is not "
            "empty, and a decay from 0 to 1."
        )
    normalize = BatchNorm((0, *range(2, x.ndim)), eps)
    y = normalize(x, gamma, beta)
    *_, batch_mean, batch_var = normalize._saved
    count = x.size // x.shape[1]
    UpdateRunningStat(decay)(mean, batch_mean)
    UpdateRunningStat(decay, count / max(count - 1, 1))(var, batch_var)  # the unbiased variance
    return y


def _checked_eps(operation: str, eps: float) -> float:
    if isinstance(eps, Variable) or not eps >= 0:  # a Variable would get no gradient
        raise ValueError(f"{operation}: eps is {eps}. Give a small positive number, such as 1e-5.")
    return eps
