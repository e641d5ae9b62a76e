"""The one crossing inside a step: labels, ids and settings go to the GPU where they are used."""

from dezero import devices
from dezero.backend import Array
from dezero.core import Flat, Variable


class Upload(Flat):
    def forward(self, x: Array) -> Array:
        return devices.placed(x, gpu=True)


def beside(x: Variable, partner: Variable) -> Variable:
    """x, on the GPU if `partner` is there. One that wants a gradient stays, or it would lose it."""
    if devices.on_gpu(partner._data) and not (x._wants_grad or devices.on_gpu(x._data)):
        return Upload()(x)
    return x
