"""Operations that move elements. Each backward moves the gradients back."""

from .function import Function
from .variable import Variable


class Reshape(Function):
    def __init__(self, shape):
        self.shape = shape

    def forward(self, x):
        return x.reshape(self.shape)

    def backward(self, gy):
        return reshape(gy, self.inputs[0].shape)


class Transpose(Function):
    def __init__(self, axes):
        self.axes = axes

    def forward(self, x):
        return x.transpose(self.axes)

    def backward(self, gy):
        if self.axes is None:
            return transpose(gy)
        axes = [axis % gy.ndim for axis in self.axes]
        return transpose(gy, [axes.index(axis) for axis in range(gy.ndim)])


class GetItem(Function):
    def __init__(self, index):
        self.index = index

    def forward(self, x):
        return x[self.index]

    def backward(self, gy):
        return Scatter(self.index, self.inputs[0].shape)(gy)


class Scatter(Function):
    """Adds x at `index` to an array of zeros."""

    def __init__(self, index, shape):
        self.index, self.shape = index, shape

    def forward(self, x):
        y = self.xp.zeros(self.shape, x.dtype)
        self.xp.add.at(y, self.index, x)  # unlike +=, this counts a repeated index each time
        return y

    def backward(self, gy):
        return gy[self.index]


def reshape(x, shape):
    return Reshape(shape)(x)


def transpose(x, axes=None):
    return Transpose(axes)(x)


Variable.__getitem__ = lambda x, index: GetItem(index)(x)
