"""The only device transfer inside a training step: labels, ids and settings go to the GPU."""

from dezero.backend import Array, devices
from dezero.core import NonDifferentiable, Variable, extend


class Upload(NonDifferentiable, traceable=True):
    def forward(self, x: Array) -> Array:
        return devices.to_device(x, gpu=True)


def to_device_of(x: Variable, other: Variable) -> Variable:
    """x on the GPU if `other` is there, unless x requires a gradient, which the copy would lose."""
    if devices.on_gpu(extend.array_of(other)) and not (
        x.requires_grad or devices.on_gpu(extend.array_of(x))
    ):
        return Upload()(x)
    return x
