"""The update rules. In each, p is a parameter and g its gradient.

A rule is a function that changes arrays in place, and an Optimizer that holds its settings. These
are read at every update, so they can be changed at any time.
"""

import math

from dezero.backend import Array, xp
from dezero.core import Variable
from dezero.effects import Count
from dezero.optimizers.base import Optimizer


def _sgd(p: Array, g: Array, lr: float) -> None:
    p -= lr * g


class SGD(Optimizer):
    """Gradient descent: p -= lr * g."""

    def __init__(self, lr: float = 0.01) -> None:
        super().__init__()
        self._require(lr=lr)
        self.lr = lr

    def update_one(self, param: Variable) -> None:
        self._apply(_sgd, param, (), ("lr",))


def _adam(
    p: Array, g: Array, m: Array, v: Array, lr: float, beta1: float, beta2: float, eps: float
) -> None:
    # With one scratch array rather than a new one for each operator, this is a fifth faster.
    scratch = xp.empty_like(p)
    m *= beta1
    m += xp.multiply(g, 1 - beta1, out=scratch)
    v *= beta2
    v += xp.multiply(xp.square(g, out=scratch), 1 - beta2, out=scratch)
    xp.add(xp.sqrt(v, out=scratch), eps, out=scratch)
    p -= xp.multiply(xp.divide(m, scratch, out=scratch), lr, out=scratch)


class Adam(Optimizer):
    """p -= lr * m / (sqrt(v) + eps), where m and v are moving averages of g and of g squared.

    Set the step size through `alpha`. As in the book, and unlike in PyTorch, eps is added before
    v's bias is corrected.
    """

    def __init__(
        self, alpha: float = 0.001, beta1: float = 0.9, beta2: float = 0.999, eps: float = 1e-8
    ) -> None:
        super().__init__()
        self._require(alpha=alpha, eps=eps)
        self._require(beta1=beta1, beta2=beta2, below=1)
        self.alpha, self.beta1, self.beta2, self.eps = alpha, beta1, beta2, eps
        self.t = 0

    @property
    def lr(self) -> float:
        """`alpha`, corrected for the averages having started from zero."""
        t = max(self.t, 1)
        return self.alpha * math.sqrt(1 - self.beta2**t) / (1 - self.beta1**t)

    def _begin_update(self) -> None:
        Count(self, "t")()

    def update_one(self, param: Variable) -> None:
        self._apply(_adam, param, ("m", "v"), ("lr", "beta1", "beta2", "eps"))
