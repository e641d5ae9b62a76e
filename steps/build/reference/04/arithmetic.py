"""Arithmetic on two inputs."""

from .function import Function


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


def add(a, b):
    return Add()(a, b)


def mul(a, b):
    return Mul()(a, b)
