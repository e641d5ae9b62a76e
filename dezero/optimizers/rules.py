"""The update rules. In each, p is a parameter and g its gradient.

Each rule has a function that updates arrays in place, and an Optimizer that holds the settings
(hyperparameters). The settings are read at every update, so you can change them at any time.
"""

import functools
import math
from collections.abc import Callable, Iterable
from typing import Any

from dezero.backend import Array, xp
from dezero.core import Variable
from dezero.layers import Layer
from dezero.optimizers.arguments import Selection, check_range
from dezero.optimizers.base import Optimizer
from dezero.tracing.effects import Count, Counter

_ALPHA = 0.001  # Adam's default step size. Its identity tells that the caller has given none.


def _positive(eps: float, x: Array) -> float:
    """eps plus a negligible number of x's dtype, so that eps = 0 and g = 0 do not give 0 / 0."""
    return eps + _negligible(x.dtype)


@functools.cache
def _negligible(dtype: Any) -> float:
    return math.sqrt(xp.finfo(dtype).smallest_normal)  # a smaller g squares to 0


def _sgd(p: Array, g: Array, lr: float) -> None:
    p -= lr * g


class SGD(Optimizer):
    """Gradient descent: p -= lr * g."""

    def __init__(self, lr: float = 0.01) -> None:
        super().__init__()
        check_range(self, lr=lr)
        self.lr = lr

    def update_one(self, param: Variable) -> None:
        self._apply(_sgd, param, (), ("lr",))


def _momentum(p: Array, g: Array, v: Array, lr: float, momentum: float) -> None:
    v *= momentum
    v -= lr * g
    p += v


def _nesterov(p: Array, g: Array, v: Array, lr: float, momentum: float) -> None:
    step = lr * g
    v *= momentum
    v -= step
    p += momentum * v - step


class MomentumSGD(Optimizer):
    """Gradient descent with momentum: v = momentum * v - lr * g, then p += v.

    With `nesterov`, the step looks ahead: p += momentum * v - lr * g, for the new v.
    """

    _nesterov = False  # for older pickles; private, because a user's subclass may have the name

    def __init__(self, lr: float = 0.01, momentum: float = 0.9, *, nesterov: bool = False) -> None:
        super().__init__()
        check_range(self, lr=lr, momentum=momentum)
        self.lr, self.momentum, self._nesterov = lr, momentum, nesterov

    def _optional_state(self) -> dict[str, Any]:
        return super()._optional_state() | {"_nesterov": False}

    def update_one(self, param: Variable) -> None:
        self._apply(_nesterov if self._nesterov else _momentum, param, ("v",), ("lr", "momentum"))


def _adagrad(p: Array, g: Array, h: Array, lr: float, eps: float) -> None:
    h += g * g
    p -= lr * g / (xp.sqrt(h) + _positive(eps, h))


class AdaGrad(Optimizer):
    """p -= lr * g / (sqrt(h) + eps), where h is the sum of g squared so far."""

    _squares_gradients = True

    def __init__(self, lr: float = 0.001, eps: float = 1e-8) -> None:
        super().__init__()
        check_range(self, lr=lr, eps=eps)
        self.lr, self.eps = lr, eps

    def update_one(self, param: Variable) -> None:
        self._apply(_adagrad, param, ("h",), ("lr", "eps"))


def _rmsprop(p: Array, g: Array, v: Array, lr: float, alpha: float, eps: float) -> None:
    v *= alpha
    v += (1 - alpha) * g * g
    p -= lr * g / (xp.sqrt(v) + _positive(eps, v))


class RMSprop(Optimizer):
    """p -= lr * g / (sqrt(v) + eps), where v = alpha * v + (1 - alpha) * g**2."""

    _squares_gradients = True

    def __init__(self, lr: float = 0.01, alpha: float = 0.99, eps: float = 1e-8) -> None:
        super().__init__()
        check_range(self, lr=lr, eps=eps)
        check_range(self, alpha=alpha, below=1)
        self.lr, self.alpha, self.eps = lr, alpha, eps

    def update_one(self, param: Variable) -> None:
        self._apply(_rmsprop, param, ("v",), ("lr", "alpha", "eps"))


def _adadelta(p: Array, g: Array, a: Array, s: Array, rho: float, eps: float) -> None:
    a *= rho
    a += (1 - rho) * g * g
    d = g * xp.sqrt((s + eps) / (a + _positive(eps, a)))
    s *= rho
    s += (1 - rho) * d * d
    p -= d


class AdaDelta(Optimizer):
    """p -= g * RMS(recent steps) / RMS(recent gradients). It has no learning rate."""

    _squares_gradients = True

    def __init__(self, rho: float = 0.95, eps: float = 1e-6) -> None:
        super().__init__()
        check_range(self, rho=rho, below=1)
        check_range(self, eps=eps)
        self.rho, self.eps = rho, eps

    def update_one(self, param: Variable) -> None:
        self._apply(_adadelta, param, ("a", "s"), ("rho", "eps"))


def _adam(
    p: Array, g: Array, m: Array, v: Array, lr: float, beta1: float, beta2: float, eps: float
) -> None:
    # Reusing one scratch array, instead of allocating for each operator, is a fifth faster.
    scratch = xp.empty_like(p)
    m *= beta1
    m += xp.multiply(g, 1 - beta1, out=scratch)
    v *= beta2
    v += xp.multiply(xp.square(g, out=scratch), 1 - beta2, out=scratch)
    xp.add(xp.sqrt(v, out=scratch), _positive(eps, v), out=scratch)
    p -= xp.multiply(xp.divide(m, scratch, out=scratch), lr, out=scratch)


class Adam(Optimizer):
    """p -= lr * m / (sqrt(v) + eps), where m and v are moving averages of g and of g squared.

    The step size is the attribute `alpha`, which the constructor also takes as `lr`. As in the
    book, and unlike in PyTorch, eps is added before the bias correction of v.
    """

    t = Counter()  # of updates
    _rate = "alpha"
    _squares_gradients = True

    def __init__(
        self,
        alpha: float = _ALPHA,
        beta1: float = 0.9,
        beta2: float = 0.999,
        eps: float = 1e-8,
        *,
        lr: float | None = None,
    ) -> None:
        super().__init__()
        if lr is not None and alpha is not _ALPHA:
            raise TypeError(f"{type(self).__name__}: lr is another name for alpha. Give only one.")
        check_range(self, eps=eps, **({"alpha": alpha} if lr is None else {"lr": lr}))
        alpha = alpha if lr is None else lr
        check_range(self, beta1=beta1, beta2=beta2, below=1)
        self.alpha, self.beta1, self.beta2, self.eps = alpha, beta1, beta2, eps
        self.t = 0

    @property
    def lr(self) -> float:
        """`alpha` with the bias correction, which is needed because m and v start from zero."""
        t = max(self.t, 1)
        return self.alpha * math.sqrt(1 - self.beta2**t) / (1 - self.beta1**t)

    @lr.setter
    def lr(self, value: float) -> None:
        raise AttributeError(
            f"{type(self).__name__}'s lr includes the bias correction, and is read-only. To change "
            "the step size, assign to optimizer.alpha."
        )

    def _begin_update(self) -> None:
        Count(self, "t")()

    def update_one(self, param: Variable) -> None:
        self._apply(_adam, param, ("m", "v"), ("lr", "beta1", "beta2", "eps"))


def _decay(p: Array, g: Array, alpha: float, weight_decay: float) -> None:
    p *= 1 - alpha * weight_decay


class AdamW(Adam):
    """Adam with decoupled weight decay: p *= 1 - alpha * weight_decay, before the Adam step.

    `exempt` excludes some parameters from the decay. It is a list of Parameters and Layers, or a
    predicate: `exempt=lambda p: p.ndim < 2` excludes biases and gains.
    """

    def __init__(
        self,
        alpha: float = _ALPHA,
        beta1: float = 0.9,
        beta2: float = 0.999,
        eps: float = 1e-8,
        weight_decay: float = 0.01,
        exempt: Iterable[Variable | Layer] | Callable[[Variable], bool] = (),
        *,
        lr: float | None = None,
    ) -> None:
        super().__init__(alpha, beta1, beta2, eps, lr=lr)
        check_range(self, weight_decay=weight_decay)
        self.weight_decay = weight_decay
        is_predicate = callable(exempt) and not isinstance(exempt, Layer)
        self._is_exempt: Any = exempt if is_predicate else Selection(self, exempt)

    def update_one(self, param: Variable) -> None:
        if not self._is_exempt(param):
            self._apply(_decay, param, (), ("alpha", "weight_decay"))
        super().update_one(param)
