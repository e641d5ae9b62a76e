"""The gradient check: backpropagation against finite differences, to any order.

Derivative k + 1 of f is the first derivative of its k-th, so there is only one kind of comparison.
"""

import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from dezero.backend import Array, to_device
from dezero.backend.devices import is_array, use_device
from dezero.core import Variable, using_config
from dezero.core.extend import has_data, is_on_gpu, restart
from dezero.debug.diagnosis import Diagnosis, array_backward, diagnose
from dezero.debug.probing import Mismatch, Probe, Sampler, backpropagated, host, outputs
from dezero.tracing import watcher
from dezero.tracing.partials import Alias


class GradcheckError(AssertionError):
    """What `gradcheck` found. An attribute that does not apply is None.

    `cause` is a short fixed word, such as "sign", and `function` the name of the Function at
    fault. `order` says which derivative is wrong, `input` the position of f's input, and `element`
    the index of the worst element. There, backward gave `actual` and finite differences `expected`.
    """

    cause: str
    order: int
    function: str | None = None
    input: int | None = None
    element: tuple[int, ...] | None = None
    actual: float | None = None
    expected: float | None = None


def gradcheck(f: Callable[..., Any], *inputs: Any, order: int = 2) -> bool:
    """Check the derivatives of `f(*inputs)` up to `order`. Return True, or raise GradcheckError.

    Floats, arrays of floats and Variables are differentiated, in float64. Integers, constants and
    anything else are passed along. A Variable reaches f as itself, so a model's Parameters can be
    inputs. Inputs, gradients, running statistics, recurrent state and NumPy's global random state
    are left as they were.
    """
    if not isinstance(order, int | np.integer) or order < 1:
        raise ValueError(f"gradcheck: order is {order!r}. Give a whole number, 1 or more.")
    arguments = [_argument(x, position) for position, x in enumerate(inputs)]
    positions: dict[Variable, int] = {}
    for position, x in enumerate(arguments):
        if isinstance(x, Variable) and x.requires_grad and x.dtype.kind == "f":
            positions.setdefault(x, position)
    variables = [x for x in positions if np.isfinite(host(x)).any()]
    if not variables:
        raise ValueError(
            "gradcheck has nothing to check: integers, constants and inputs without a finite "
            "number are not differentiated. Give floats, such as 2.0 rather than 2."
        )

    def leaves(point: list[Array]) -> list[Variable]:
        for x, array in zip(variables, point):
            # With a new creator, x is younger than any graph that it had a part in before.
            restart(x, array, Alias())
        return variables

    def function(_: list[Variable]) -> list[Variable]:
        ys = outputs(f(*arguments))
        if not any(y.size for y in ys) or any(y.dtype.kind == "c" for y in ys):
            raise ValueError("gradcheck: f returned no real number. Return one or more Variables.")
        return ys

    device = "gpu" if any(map(is_on_gpu, variables)) else "cpu"
    with _leaving_no_trace(variables), use_device(device):
        probe = Probe(function, [host(x) for x in variables], leaves)
        Check(probe, [(positions[x], x.name) for x in variables]).run(order)
    return True


def _argument(x: Any, position: int) -> Any:
    """x as f gets it: floats become a Variable."""
    if _holds_floats(x):
        x = Variable(x)
    if isinstance(x, Variable) and (not has_data(x) or x.dtype.kind == "c"):
        raise ValueError(
            f"gradcheck: input {position} holds no real numbers. Give floats; if it is a weight "
            "that has no values yet, call the model once first."
        )
    return x


def _holds_floats(x: Any) -> bool:
    if isinstance(x, list):
        return any(map(_holds_floats, x))
    if is_array(x):
        return x.dtype.kind in "fc"
    return isinstance(x, float | complex | np.inexact)


@contextmanager
def _leaving_no_trace(variables: Sequence[Variable]) -> Iterator[None]:
    attributes, random_state = [dict(vars(x)) for x in variables], np.random.get_state(legacy=False)
    try:
        # Steps may leave f's domain, which is no reason for NumPy or `detect_anomaly` to speak up.
        with (
            using_config("enable_backprop", True),
            watcher.suspended(),
            np.errstate(all="ignore"),
        ):
            yield
    finally:
        np.random.set_state(random_state)
        for x, before in zip(variables, attributes):
            x.__dict__ = before


class Check:
    """One run of `gradcheck`. `labels` has the position and the name of each input."""

    def __init__(self, probe: Probe, labels: list[tuple[int, str | None]]) -> None:
        self.first, self.labels = probe, labels

    def run(self, highest: int) -> None:
        self.check_function()
        probe = self.first
        for order in range(1, highest + 1):
            self.compare(probe, order, create_graph=False)
            self.compare(probe, order, create_graph=True, optional=order == highest)
            if order < highest:
                probe = probe.derivative()

    def check_function(self) -> None:
        """Refuse an f that has no derivative to compare with."""
        probe = self.first
        if not all(np.isfinite(y).all() for y in probe.values):
            raise self.error(Diagnosis("nonfinite", detail="f's result"), 1)
        for _ in range(30):  # a small dropout mask can be the same many times by chance
            before = pickle.dumps(np.random.get_state(legacy=False))
            with Sampler() as trace:
                xs, ys = probe.run(probe.point)
            if not all(np.array_equal(host(y), first) for y, first in zip(ys, probe.values)):
                raise self.error(Diagnosis("random"), 1)
            if before == pickle.dumps(np.random.get_state(legacy=False)):
                break
        if not {*trace.used, *ys} & set(xs):
            raise ValueError(
                "gradcheck has nothing to check: f uses none of its inputs. Compute the result "
                "inside f, from the Variables that it is given."
            )

    def compare(self, probe: Probe, order: int, create_graph: bool, optional: bool = False) -> None:
        """Raise if the gradient of `probe` is wrong. If `optional`, it need not have a graph."""
        try:
            mismatches = probe.mismatches(create_graph)
            mismatch = next(mismatches, None)
        except Exception as error:
            if create_graph and (name := array_backward(probe)):
                if optional:
                    return
                raise self.located(Diagnosis("data", name, detail=order), order + 1) from error
            diagnosis = diagnose(probe, 1, create_graph)
            if diagnosis.function is None:
                raise
            raise self.located(diagnosis, order) from error
        if mismatch is None:
            return
        # A kink in one element must not excuse a mistake in another.
        if mismatch.is_kink:
            mismatch = next((other for other in mismatches if not other.is_kink), mismatch)
        diagnosis = Diagnosis("kink") if mismatch.is_kink else diagnose(probe, order, create_graph)
        if not np.isfinite(mismatch.claim) and diagnosis.cause == "cut":
            diagnosis = Diagnosis("nonfinite", detail="The gradient")
        raise self.mismatched(diagnosis, order, probe, mismatch)

    def located(self, diagnosis: Diagnosis, order: int) -> GradcheckError:
        """The error for a fault that shows in no element of an input. This looks for the input."""
        for which in range(len(self.labels)):
            if self.fails(which, order):
                return self.error(diagnosis, order, which)
        return self.error(diagnosis, order)

    def fails(self, which: int, order: int) -> bool:
        """Whether the gradient of one input cannot be taken, or differentiated up to `order`."""
        probe = self.first
        try:
            if order == 1:
                xs, ys = probe.run(probe.point)
                gys = [Variable(to_device(w.copy())) for w in probe.weights]
                backpropagated(ys, [xs[which]], gys, False)
                return False
            probe = probe.derivative(slice(which, which + 1))
            for _ in range(2, order):
                probe = probe.derivative()
            return next(probe.mismatches(False), None) is not None
        except Exception:
            return True

    def mismatched(
        self, diagnosis: Diagnosis, order: int, probe: Probe, mismatch: Mismatch
    ) -> GradcheckError:
        x, actual, expected = (
            probe.point[mismatch.position],
            mismatch.claim,
            mismatch.measured.value,
        )
        element = tuple(map(int, np.unravel_index(mismatch.element, x.shape)))
        is_input = mismatch.position < len(self.labels)  # or else it is a weight, that is, a gy
        place = f"at element {element}, where the input is {x[element]:.6g}"
        evidence = (
            f"With random output weights{' and create_graph=True' * mismatch.create_graph}, "
            f"backward gives {actual:.7g} and finite differences give {expected:.7g} "
            f"{place if is_input else f'for the derivative by element {element} of gy'}."
        )
        if is_input:
            error = self.error(diagnosis, order, mismatch.position, evidence)
        else:
            which = next((i for i in range(len(self.labels)) if self.fails(i, order)), None)
            error = self.error(diagnosis, order, which, evidence)
        error.element = element if is_input else None
        error.actual, error.expected = actual, expected
        return error

    def error(
        self, diagnosis: Diagnosis, order: int, which: int | None = None, evidence: str = ""
    ) -> GradcheckError:
        position, name = (None, None) if which is None else self.labels[which]
        where = "" if position is None else f" for input {position}" + f" ({name})" * bool(name)
        lines = [f"gradcheck failed at order {order}{where}.", evidence, str(diagnosis)]
        error = GradcheckError("\n".join(filter(None, lines)))
        error.cause, error.function = diagnosis.cause, diagnosis.function
        error.order, error.input = order, position
        return error
