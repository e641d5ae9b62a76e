"""Arithmetic, and the operators of Variable."""

from .function import Function
from .variable import Variable


class Add(Function):
    def forward(self, a, b):
        return a + b

    def backward(self, gy):
        return gy, gy


class Mul(Function):
    def forward(self, a, b):
        return a * b

    def backward(self, gy):
        a, b = self.inputs
        return gy * b.data, gy * a.data


class Neg(Function):
    def forward(self, x):
        return -x

    def backward(self, gy):
        return -gy


class Div(Function):
    def forward(self, a, b):
        return a / b

    def backward(self, gy):
        a, b = self.inputs
        return gy / b.data, -gy * a.data / b.data**2


class Pow(Function):
    def __init__(self, c):
        self.c = c

    def forward(self, x):
        return x**self.c

    def backward(self, gy):
        if self.c == 0:  # the formula would give 0 * inf at x = 0
            return gy * 0
        return gy * self.c * self.inputs[0].data ** (self.c - 1)


def add(a, b):
    return Add()(a, b)


def mul(a, b):
    return Mul()(a, b)


Variable.__add__ = Variable.__radd__ = add
Variable.__mul__ = Variable.__rmul__ = mul
Variable.__neg__ = lambda x: Neg()(x)
Variable.__sub__ = lambda x, other: add(x, mul(-1.0, other))  # unsigned data has no -other
Variable.__rsub__ = lambda x, other: add(other, mul(-1.0, x))
Variable.__truediv__ = lambda x, other: Div()(x, other)
Variable.__rtruediv__ = lambda x, other: Div()(other, x)
Variable.__pow__ = lambda x, c: Pow(c)(x)
