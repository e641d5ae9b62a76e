"""Function: one use of an operation, which links its inputs to its outputs."""

from .variable import Variable


class Function:
    def __call__(self, x):
        self.input = x
        return Variable(self.forward(x.data), creator=self)

    def forward(self, x):
        raise NotImplementedError

    def backward(self, gy):
        raise NotImplementedError
