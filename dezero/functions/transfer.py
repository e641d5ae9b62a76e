"""The one crossing inside a step: labels, ids and settings go to the GPU where they are used."""

from dezero.backend import Array, devices
from dezero.core import NonDifferentiable, Variable
from dezero.core.extend import array_of


class Upload(NonDifferentiable, traceable=True):
    def forward(self, x: Array) -> Array:
        return devices.to_device(x, gpu=True)


def to_device_of(x: Variable, partner: Variable) -> Variable:
    """x, on the GPU if `partner` is there. One that wants a gradient stays, or it would lose it."""
    if devices.on_gpu(array_of(partner)) and not (x.requires_grad or devices.on_gpu(array_of(x))):
        return Upload()(x)
    return x
