"""The check that stops a step before it applies a loss or a gradient that is not finite."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from dezero.backend import Array, on_gpu, to_host, xp
from dezero.core import NonDifferentiable, Variable, extend
from dezero.optimizers import Optimizer
from dezero.optimizers.gradients import real_arrays, update_dtype
from dezero.storage.arrays import some
from dezero.storage.keys import index
from dezero.tracing.effects import Source

_FLOAT32_MAX = float(np.finfo(np.float32).max)


class SumOfSquares(NonDifferentiable, traceable=True):
    """The sum of the squared magnitudes of all the elements of some host arrays."""

    def forward(self, *xs: Array) -> Any:
        flat = [x.ravel("K") for x in xs]
        sums = [np.vdot(x, x) for x in flat]  # one pass, with no temporary
        with np.errstate(over="ignore"):
            return sum([abs(total) for total in sums], np.float64(0))


class CheckFinite(Source, traceable=True):
    """Check a loss and some gradients, and copy the loss to the host.

    The second input is the SumOfSquares of those gradients that are on the host.

    As a Source, it precedes the update on a tape too. A tape allows no Variable among the settings,
    so the gradients' parameters are given by their `ids`.
    """

    _host_inputs = slice(None)

    def __init__(self, optimizer: Optimizer, ids: Sequence[int] = ()) -> None:
        self.optimizer, self.ids = optimizer, ids

    def forward(self, loss: Array, on_host: Any = 0.0, *gradients: Array) -> Array:
        value, squares = _loss_and_sum_of_squares(loss, gradients)
        squares += float(on_host)
        if not math.isfinite(value):
            raise FloatingPointError(
                f"The loss is {value}, so no update was made. Check the data for NaN and "
                "infinity, or lower the learning rate."
            )
        if not squares < _FLOAT32_MAX:  # a NaN, an infinity, or only very large values
            self._check_each(dict(zip(self.ids, gradients)))
        return np.array(value, np.float64)

    def _check_each(self, gradients: dict[int, Array]) -> None:
        params = [p for p in self.optimizer._params() if id(p) in gradients and p.size]
        largest = {p: _largest(gradients[id(p)]) for p in params}
        if bad := [p for p in params if not math.isfinite(largest[p])]:
            raise FloatingPointError(
                f"The gradient of {self._names(bad)} is not finite (NaN or infinity), so no update "
                "was made. Run the forward pass and the step inside dezero.detect_anomaly() to "
                "find the operation that causes it."
            )
        power = 0.5 if self.optimizer._squares_gradients else 1
        limits = {p: float(np.finfo(update_dtype(p.dtype)).max) ** power for p in params}
        if bad := [p for p in params if largest[p] > limits[p]]:
            raise FloatingPointError(
                f"The gradient of {self._names(bad)} reaches {largest[bad[0]]:.3g}, which would "
                f"overflow in {type(self.optimizer).__name__}, so no update was made. Add the hook "
                "ClipGrad, or scale the data or the loss down."
            )

    def _names(self, params: list[Variable]) -> str:
        target = self.optimizer.target
        keys = {slot.param: slot.keys[0] for slot in index(target)[0]}
        if not isinstance(target, list):
            return some([keys.get(p, str(p.name)) for p in params])
        return some([f"parameter {keys[p]}" + (f" ({p.name})" if p.name else "") for p in params])


def _largest(g: Array) -> float:
    """The largest magnitude of a real or an imaginary part, or NaN if there is one."""
    return float(np.max([float(xp.abs(part).max()) for part in real_arrays([g])]))


def _loss_and_sum_of_squares(loss: Array, gradients: Sequence[Array]) -> tuple[Any, Any]:
    """The loss, and the sum of the squares of the gradients that are on the GPU."""
    parts = real_arrays([g for g in gradients if type(g) is not np.ndarray])
    sums = [xp.square(x, dtype=update_dtype(x.dtype)).sum() for x in parts]
    if on_gpu(loss):  # the only point at which a step waits for the device
        value, *sums = to_host(xp.stack([loss.reshape(()), *sums])).tolist()
        return value, sum(sums)
    return loss.item(), float(sum(sums))


class CheckedUpdate:
    """One update, which is made only if the loss and the gradients are finite.

    The check is the optimizer's last hook, so it sees the gradients that would be applied. In
    distributed training these have been averaged, and so all ranks reach the same decision.
    """

    _has_state = False

    def __init__(self, optimizer: Optimizer, loss: Variable) -> None:
        self.optimizer = optimizer
        # On the CPU, checking the loss at once keeps a NaN out of the backward pass and the hooks.
        self.loss = loss if extend.is_on_gpu(loss) else CheckFinite(optimizer)(loss)

    def __call__(self, params: list[Any]) -> None:
        check = CheckFinite(self.optimizer, tuple(map(id, params)))
        gradients = [param.grad for param in params]
        on_host = SumOfSquares()(*[g for g in gradients if not extend.is_on_gpu(g)])
        self.loss = check(self.loss, on_host, *gradients)

    def run(self, params: list[Variable]) -> Variable:
        """Update `params`, which have gradients. Return the loss, on the host."""
        optimizer = self.optimizer
        if not optimizer.hooks:  # a subclass may have an `update` that calls none
            self(params)
            optimizer.update()
            return self.loss
        before = vars(optimizer).copy()
        optimizer.hooks.append(self)
        try:
            optimizer.update()
        except FloatingPointError:
            vars(optimizer).update(before)  # a subclass may count the step before the hooks run
            raise
        finally:
            optimizer.hooks[:] = [hook for hook in optimizer.hooks if hook is not self]
        return self.loss
