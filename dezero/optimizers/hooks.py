"""Hooks, which change the gradients before an update. Add one with `optimizer.add_hook`.

They give each parameter a new gradient, and never modify the old one in place. The new gradient
is at least float32, because a small factor or a small product would be lost in float16.
"""

import math
from typing import Any

from dezero.backend import Array, xp
from dezero.core import NonDifferentiable, Variable, no_grad
from dezero.core.complex_parts import conj
from dezero.functions import minimum, where
from dezero.functions.elementwise import AsType
from dezero.functions.transfer import to_device_of
from dezero.layers import Layer
from dezero.optimizers.arguments import Selection, check_range
from dezero.optimizers.gradients import real_arrays, update_dtype, with_gradients
from dezero.tracing.effects import Read


class WeightDecay:
    """g += rate * p for every parameter, biases included. For a complex p it is rate * conj(p).

    This is the gradient of the penalty rate * |p|**2 / 2.
    """

    def __init__(self, rate: float) -> None:
        check_range(self, rate=rate)
        self.rate = rate

    @no_grad()
    def __call__(self, params: list[Any]) -> None:
        rate = Read(self, "rate")()[0]
        for param in with_gradients(params):
            cast = AsType(update_dtype(param.dtype))
            param.grad = param.grad + to_device_of(cast(rate), param) * conj(param)


class GlobalNorm(NonDifferentiable, traceable=True):
    """The L2 norm of all the inputs together, in float64."""

    def forward(self, *xs: Array) -> Any:
        # The squares of an exploding float32 gradient would overflow, exactly when we must clip.
        flat = (x.astype(xp.float64).ravel("K") for x in real_arrays(xs))
        return xp.sqrt(sum(xp.dot(x, x) for x in flat))


class ClipGrad:
    """Scale all the gradients by one factor, so that their global L2 norm is at most `max_norm`.

    If the norm is NaN or infinite, the factor is 0, so the finite elements stay finite.
    """

    def __init__(self, max_norm: float) -> None:
        check_range(self, max_norm=max_norm)
        self.max_norm = max_norm

    @no_grad()
    def __call__(self, params: list[Any]) -> None:
        params = with_gradients(params)
        if not params:
            return
        norm = GlobalNorm()(*[param.grad for param in params])
        factor = minimum(to_device_of(Read(self, "max_norm")()[0], norm) / (norm + 1e-6), 1)
        factor = where(norm < math.inf, factor, 0)  # an error would have to wait for the GPU
        for param in params:
            param.grad = param.grad * AsType(update_dtype(param.grad.dtype))(factor)


class FreezeParam:
    """Exclude some Layers and Parameters from updates, by clearing their gradients."""

    def __init__(self, *layers: Layer | Variable) -> None:
        self._frozen = Selection(self, layers)

    def __call__(self, params: list[Variable]) -> None:
        for param in self._frozen.all():
            param.cleargrad()
