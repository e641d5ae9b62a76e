"""1b (implement): Softplus

Softplus is y = log(1 + exp(x)). Write its forward and its backward. It must work for x = 1000,
and have a second derivative.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.

import numpy as np

import dezero.functions as F
from dezero import Function


class Softplus(Function):
    def forward(self, x):
        raise NotImplementedError

    def backward(self, gy):
        raise NotImplementedError
