"""Layers, which own the parameters of a model."""

import numpy as np

from .backend import to_cpu, to_gpu
from .matrices import matmul
from .variable import Variable


class Parameter(Variable):
    """A Variable that training changes."""


class Layer:
    def __call__(self, *inputs):
        return self.forward(*inputs)

    def forward(self, *inputs):
        raise NotImplementedError

    def params(self):
        """Every Parameter in this layer and in the layers inside it, once each."""
        pending, seen = [self], set()
        while pending:
            item = pending.pop()
            if id(item) in seen:
                continue
            seen.add(id(item))
            if isinstance(item, Parameter):
                yield item
            elif isinstance(item, Layer):
                pending.extend(vars(item).values())
            elif isinstance(item, list | tuple):
                pending.extend(item)

    def cleargrads(self):
        for p in self.params():
            p.cleargrad()

    def to_gpu(self):
        for p in self.params():
            p.data = to_gpu(p.data)

    def to_cpu(self):
        for p in self.params():
            p.data = to_cpu(p.data)


class Linear(Layer):
    def __init__(self, in_size, out_size):
        self.W = random_weights(in_size, out_size)
        self.b = Parameter(np.zeros(out_size))

    def forward(self, x):
        return matmul(x, self.W) + self.b


def random_weights(in_size, out_size):
    """At this scale, the outputs have about the same variance as the inputs."""
    return Parameter(np.random.randn(in_size, out_size) / np.sqrt(in_size))
