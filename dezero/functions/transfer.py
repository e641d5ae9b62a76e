"""The only device transfers inside a training step: labels, settings and fixed tables."""

from typing import Any

import numpy as np

from dezero.backend import Array, devices
from dezero.core import NonDifferentiable, Variable, constant, extend


class Upload(NonDifferentiable, traceable=True, kind="elementwise"):
    def forward(self, x: Array) -> Array:
        return devices.to_device(x, gpu=True)


def to_device_of(x: Variable, other: Variable) -> Variable:
    """x on the GPU if `other` is there, unless x requires a gradient, which the copy would lose."""
    if devices.on_gpu(extend.array_of(other)) and not (
        x.requires_grad or devices.on_gpu(extend.array_of(x))
    ):
        return Upload()(x)
    return x


def constant_like(x: Variable, values: Any) -> Variable:
    """Fixed values as a constant on x's device. Floats take x's precision, and stay real."""
    array = np.asarray(values)
    if array.dtype.kind == "f" and x.dtype.kind in "fc":
        array = array.astype(np.finfo(x.dtype).dtype)
    return constant(devices.to_device(array, extend.is_on_gpu(x)))
