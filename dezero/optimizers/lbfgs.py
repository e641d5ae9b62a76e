"""L-BFGS, a quasi-Newton method. It sees all the parameters as one vector of float64."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

from dezero import frames
from dezero.backend import Array, on_gpu, to_device, xp
from dezero.core import Variable, extend, using_config
from dezero.core.complex_parts import is_complex
from dezero.layers.init import check_sizes
from dezero.optimizers.arguments import check_loss, check_range
from dezero.optimizers.base import Optimizer
from dezero.optimizers.gradients import check_updatable, real_arrays, with_gradients
from dezero.optimizers.line_search import Trial, strong_wolfe
from dezero.optimizers.schedules import AdvanceSchedule
from dezero.tape.trace.recorder import Recorder
from dezero.tracing import watcher

Closure = Callable[[], Variable]


class LBFGS(Optimizer):
    """Limited-memory BFGS with a strong Wolfe line search, for a loss without noise.

    It estimates the curvature from the last `history_size` steps and changes of the gradient. `lr`
    is the first step length that a line search tries. Call `step(closure)` instead of `update`.

    `evaluations` counts the calls of closures. `converged` tells whether the last `step` ended
    because no element of the gradient exceeded `tolerance_grad`, or no step lowered the loss.
    """

    def __init__(
        self,
        lr: float = 1.0,
        *,
        max_iter: int = 20,
        history_size: int = 100,
        tolerance_grad: float = 1e-7,
    ) -> None:
        super().__init__()
        check_range(self, lr=lr, tolerance_grad=tolerance_grad)
        check_sizes(self, max_iter=max_iter, history_size=history_size)
        self.lr, self.max_iter, self.history_size = lr, max_iter, history_size
        self.tolerance_grad, self.evaluations, self.converged = tolerance_grad, 0, False
        self._order: list[Variable] = []  # of the parameters in the vectors of the history
        self._history: list[tuple[Array, Array]] = []  # each step s, with its change of gradient y

    def update(self) -> NoReturn:
        """Raise an error: a line search needs to evaluate the loss again."""
        raise TypeError(
            "LBFGS evaluates the loss several times in each step, so it has no update() and works "
            "without a Trainer. Write optimizer.step(lambda: loss_function(model(x), t))."
        )

    def step(self, closure: Closure) -> float:
        """Make up to `max_iter` iterations, and return the loss after the last one.

        `closure()` returns the loss for the parameters' present values. This method clears the
        gradients and calls backward. After an error, the parameters are at the last accepted point.
        """
        self._check_step(closure)
        try:
            loss = self._evaluate(closure)
            self._choose_parameters()
            gradient = self._gradient()
            if not (math.isfinite(loss) and xp.isfinite(gradient).all()):
                raise FloatingPointError(
                    f"LBFGS: the loss ({loss}) or its gradient is not finite, so no step was made. "
                    "To find the cause, call the closure and backward in dezero.detect_anomaly()."
                )
            loss = self._iterate(closure, loss, gradient)
        finally:
            self._cleargrads()
        if self._progress is not None:
            AdvanceSchedule(self._progress, self)()
        return loss

    def _iterate(self, closure: Closure, loss: float, gradient: Array) -> float:
        self.converged = self._is_stationary(gradient)
        for _ in range(self.max_iter):
            if self.converged:
                break
            before = self._position()
            found = self._search(closure, before, loss, gradient)
            if found.step == 0:
                # The history may be misleading, so try steepest descent before giving up.
                self.converged, self._history = not self._history, []
                if self.converged:
                    self._check_repeatable(closure, loss)
                continue
            self._remember(self._position() - before, found.gradient - gradient)
            loss, gradient = found.loss, found.gradient
            self.converged = self._is_stationary(gradient)
        return loss

    def _direction(self, gradient: Array) -> Any:
        """-H @ gradient, where H estimates the inverse Hessian: the two-loop recursion."""
        if not self._history:  # without a curvature, the gradient's size says little about a step's
            return -gradient / max(1.0, math.sqrt(float(gradient @ gradient)))
        direction, coefficients = -gradient, []
        for s, y in reversed(self._history):
            rho = 1 / (s @ y)
            alpha = rho * (s @ direction)
            direction -= alpha * y
            coefficients.append((rho, alpha))
        s, y = self._history[-1]
        direction *= (s @ y) / (y @ y)
        for (s, y), (rho, alpha) in zip(self._history, reversed(coefficients)):
            direction += (alpha - rho * (y @ direction)) * s
        return direction

    def _search(self, closure: Closure, position: Array, loss: float, gradient: Array) -> Trial:
        """Move the parameters to the result of one line search, and return it."""
        direction = self._direction(gradient)
        found = start = Trial(0.0, loss, float(gradient @ direction), gradient)

        def evaluate(step: float) -> Trial:
            with np.errstate(all="ignore"):  # a step that overflows is only too long
                self._move_to(position + step * direction)
                new_loss, new_gradient = self._evaluate(closure), self._gradient()
                return Trial(step, new_loss, float(new_gradient @ direction), new_gradient)

        try:
            if start.slope < 0:
                found = strong_wolfe(evaluate, start, self.lr)
        finally:
            self._move_to(position + found.step * direction if found.step else position)
        return found

    def _remember(self, s: Array, y: Array) -> None:
        # H stays positive definite only if the curvature along each step is positive.
        if float(s @ y) > 1e-10 * math.sqrt(float(s @ s) * float(y @ y)) > 0:
            self._history = [*self._history, (s, y)][-self.history_size :]

    def _is_stationary(self, gradient: Array) -> bool:
        return not gradient.size or float(xp.abs(gradient).max()) <= self.tolerance_grad

    def _evaluate(self, closure: Closure) -> float:
        """Return the loss, and leave its gradient in the parameters."""
        self._cleargrads()
        before = extend.next_serial()
        with using_config("enable_backprop", True):
            loss = closure()
        self.evaluations += 1
        check_loss("LBFGS.step's closure returned", loss)
        if loss.creator and extend.serial(loss.creator) < before:
            raise ValueError(
                "LBFGS.step's closure returned a loss that was computed before it was called. "
                "Compute the loss inside the closure, as in lambda: loss_function(model(x), t)."
            )
        # A Tape returns a loss without a graph, and has called backward itself.
        if loss.creator or not with_gradients(self._params()):
            self._cleargrads()  # the closure may have called backward on something else
            loss.backward()
        return float(extend.array_of(loss).item())

    def _check_repeatable(self, closure: Closure, loss: float) -> None:
        """A noisy loss makes line searches fail, which would look like convergence."""
        if not math.isclose(again := self._evaluate(closure), loss, rel_tol=1e-3):
            frames.warn(
                f"LBFGS has stopped because the closure gives {loss:.4g} and {again:.4g} at the "
                "same point. Use the same data in each call, and dezero.test_mode() for dropout."
            )

    def _choose_parameters(self) -> None:
        """Take those that have a gradient. The history is valid only for the same ones."""
        params = with_gradients(self._params())
        if not params:
            advice = self._advice_without_gradients("Compute it from the model inside the closure.")
            raise ValueError(f"The loss depends on none of LBFGS's parameters. {advice}")
        for param in params:
            check_updatable(param, self)
        size = sum(param.size * (1 + is_complex(param)) for param in params)
        if set(params) != set(self._order) or any(s.size != size for s, _ in self._history):
            self._order, self._history = params, []
        gpu = on_gpu(extend.array_of(params[0]))
        self._history = [(to_device(s, gpu), to_device(y, gpu)) for s, y in self._history]

    def _check_step(self, closure: Any) -> None:
        if not callable(closure):
            raise TypeError(
                f"LBFGS.step got a {type(closure).__name__}. Give a function that computes the "
                "loss, as in optimizer.step(lambda: loss_function(model(x), t))."
            )
        if self.hooks:
            raise ValueError(
                "LBFGS runs no hooks, because its line search needs the true gradient of the loss. "
                "Add a penalty to the loss instead of WeightDecay, and call freeze() instead of "
                "FreezeParam. It cannot be distributed."
            )
        if isinstance(watcher.current(), Recorder):
            raise TypeError(
                "A Tape cannot record LBFGS.step, whose line search branches on the loss. Tape the "
                "closure instead, and let it call cleargrads() and backward()."
            )
        if not self.lr > 0:
            raise ValueError(f"LBFGS: lr is {self.lr}. Give a positive number, usually 1.")

    def _forget_others(self) -> None:
        if not set(self._params()).issuperset(self._order):
            self._order, self._history = [], []

    def _can_scale_rate(self) -> bool:
        return False

    def _cleargrads(self) -> None:
        for param in self._params():
            param.cleargrad()

    def _position(self) -> Array:
        return _joined([param.data for param in self._order])

    def _gradient(self) -> Array:
        """For a complex parameter a + ib, `grad` is dL/da - i dL/db."""
        arrays = []
        for param in self._order:
            g = xp.zeros_like(param.data) if param.grad is None else param.grad.data
            arrays.append(xp.conjugate(g.astype(param.dtype)) if is_complex(param) else g)
        return _joined(arrays)

    def _move_to(self, position: Array) -> None:
        """Write in place, so that a Tape's recording stays valid."""
        start = 0
        for part in real_arrays([param.data for param in self._order]):
            part[...] = position[start : start + part.size].reshape(part.shape)
            start += part.size


def _joined(arrays: Sequence[Array]) -> Array:
    return xp.concatenate([part.astype(np.float64).ravel() for part in real_arrays(arrays)])
