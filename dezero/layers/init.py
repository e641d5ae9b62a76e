"""Weight initialization, and checks on the arguments of layers."""

import math
from typing import Any

import numpy as np

from dezero.backend import Array, Shape, devices
from dezero.core import Parameter, extend


def check_sizes(layer: object, **sizes: Any) -> None:
    """Raise an error if a size is not a positive integer."""
    for name, size in sizes.items():
        if isinstance(size, bool) or not isinstance(size, int | np.integer) or size < 1:
            raise ValueError(
                f"{type(layer).__name__}: {name} is {size!r}. Give a positive whole number."
            )


def check_nobias(layer: object, nobias: Any) -> None:
    """Reject `Linear(784, 10)`, PyTorch's order, which would mean 784 outputs and no bias."""
    if nobias not in (True, False, None) or (type(nobias) is int and nobias):
        raise TypeError(
            f"{type(layer).__name__}: nobias is {nobias!r}, not True or False. The output size "
            "comes first; the input size is found at the first call, or given by keyword."
        )


def random_weights(shape: Shape, fan_in: int, dtype: Any) -> Array:
    """LeCun initialization: normal with variance 1 / fan_in, which preserves the input's scale.

    The weights are drawn on the CPU, so that `np.random.seed` gives the same ones on any device.
    """
    return np.asarray(np.random.randn(*shape).astype(dtype) * math.sqrt(1 / fan_in))


def initialize(param: Parameter, values: Array) -> None:
    """Give a Parameter its initial values, on the device that it is assigned to."""
    param.data = devices.to_device(values, extend.is_on_gpu(param))
