"""From a wrong gradient to its likely cause.

If every Function's backward is right, so is the chain of them. So each call is made again alone,
and the first that fails is compared with what the usual mistakes would give.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from dezero.backend import Array, to_device
from dezero.core import Variable, lift, sum_to
from dezero.core.config import BackwardPass
from dezero.core.extend import is_traceable
from dezero.debug.finite_differences import Element
from dezero.debug.probing import Mismatch, Probe, Sample, host

ADVICE = {
    "gy": "{f}.backward ignores gy. Multiply the derivative by gy, as the chain rule says.",
    "sign": "{f}.backward has the wrong sign. Negate the gradient{of}.",
    "factor": "{f}.backward gives {detail} times the gradient{of}. Look for a constant that is "
    "missing or wrong.",
    "transpose": "{f}.backward has a transpose too many or too few in the gradient{of}. Write "
    "down the shapes, with a different size for each axis.",
    "sum_to": "{f}.backward does not add up the gradient{of} over the axes that forward "
    "broadcast. Return F.sum_to(gx, x.shape).",
    "shape": "{f}.backward gives a gradient{of} of shape {detail}. Give it its input's shape.",
    "swapped": "{f}.backward returns its gradients in the wrong order. Follow the inputs' order.",
    "missing": "{f}.backward gives None or zeros as the gradient{of}. Return one for each input.",
    "in_place": "{f} writes into an array that it is given, and others use that array too. "
    "Write x = x * 2 rather than x *= 2.",
    "data": "{f}.backward computes on arrays, such as .data or what forward has stored, so its "
    "result cannot be differentiated. Compute with gy, self.inputs and self.outputs themselves, "
    "or check with order={detail} if that is all you need.",
    "formula": "{f}.backward has a wrong formula for the gradient{of}. Derive it again.",
    "error": "{f}.backward raised {detail}",
    "cut": "No Function is wrong by itself, so part of f bypasses the graph. Look for .data, "
    "NumPy, constant, unchain or no_grad in f.",
    "kink": "f has a kink, a jump or the edge of its domain here, or changes too fast to "
    "measure. So backward may well be right. Check at another point.",
    "random": "f gives different results for the same inputs, so it is random or keeps a state. "
    "Call np.random.seed(0) at the start of f, or check inside dezero.test_mode().",
    "nonfinite": "{detail} is NaN or infinite here. Check at a point inside f's domain, or find "
    "the operation with dezero.detect_anomaly().",
}


class Diagnosis(NamedTuple):
    cause: str
    function: str | None = None
    operand: int | None = None  # which of that Function's inputs, if it has several
    detail: object = None

    def __str__(self) -> str:
        of = "" if self.operand is None else f" of its input {self.operand}"
        return ADVICE[self.cause].format(f=self.function, of=of, detail=self.detail)


def diagnose(probe: Probe, order: int, create_graph: bool) -> Diagnosis:
    """Why the gradient of `probe`, which is derivative number `order` of f, is wrong."""
    # The library's own Functions are the least likely, so they come last.
    samples = sorted(probe.samples(), key=lambda sample: is_traceable(sample.call.function))
    for sample in samples:
        if found := Suspect(sample, create_graph).diagnosis():
            return found
    if order > 1:  # every first derivative is right, so some backward hides its work from the graph
        for sample in samples:
            if Suspect(sample, True).hides_its_work():
                return Diagnosis("data", sample.call.name, detail=order - 1)
    return Diagnosis("cut")


def array_backward(probe: Probe) -> str | None:
    """The name of a Function whose backward works only while no graph is being built."""
    for sample in probe.samples():
        with suppress(Exception):  # then it has another fault, which `diagnose` will name
            Suspect(sample, False).backward()
            if any(not isinstance(gx, Variable | None) for gx in Suspect(sample, True).backward()):
                return sample.call.name
    return None


class Suspect:
    """One Function call, examined alone."""

    def __init__(self, sample: Sample, create_graph: bool) -> None:
        self.sample, self.create_graph = sample, create_graph
        point = [host(Variable(sample.arrays[i])) for i in sample.wanted]
        self.probe = Probe(lambda xs: sample.run(xs)[1], point)
        self.writes = False

    def backward(self, gys: list[Array] | None = None, transposed: int | None = None) -> list[Any]:
        """What backward returns for each input, perhaps after one input has been transposed."""
        gys = self.probe.weights if gys is None else gys
        xs = [Variable(to_device(x.copy())) for x in self.probe.point]
        f, ys = self.sample.run(xs)
        f.needs = [i in self.sample.wanted for i in range(len(f.inputs))]
        if transposed is not None:
            f.inputs[transposed].data = f.inputs[transposed].data.mT
        given = [Variable(to_device(gy.copy())) for gy in gys]
        with BackwardPass(self.create_graph):
            gxs = f.backward(*given)
        now, before = [*xs, *given, *ys], [*self.probe.point, *gys, *self.probe.values]
        self.writes = not all(np.array_equal(host(a), b, True) for a, b in zip(now, before))
        gxs = list(gxs) if isinstance(gxs, tuple | list) else [gxs]
        return gxs + [None] * (len(f.inputs) - len(gxs))

    def gradient(self, operand: int, *changes: Any) -> Array:
        gx, shape = self.backward(*changes)[operand], self.sample.arrays[operand].shape
        if gx is None:
            return np.zeros(shape)
        return host(sum_to(gx, shape) if self.sample.call.function._broadcasts else lift(gx))

    def mismatch(self, probe: Probe) -> Mismatch | None:
        # A kink here may be smooth in f, as the outer one of relu(relu(x)) is.
        return next((m for m in probe.mismatches(self.create_graph) if not m.is_kink), None)

    def hides_its_work(self) -> bool:
        return self.mismatch(self.probe.derivative()) is not None

    def diagnosis(self) -> Diagnosis | None:
        """What is wrong with this call's first derivative, if anything is."""
        try:
            self.backward()
            if self.writes:
                return Diagnosis("in_place", self.sample.call.name)
            if found := self.wrong_shape():
                return found
            mismatch = self.mismatch(self.probe)
        except Exception as error:
            if any(self.wants_transpose(operand, 0) for operand in self.sample.wanted):
                return self.verdict("transpose")
            return self.verdict("error", detail=f"{type(error).__name__}: {error}")
        return mismatch and self.wrong_values(self.sample.wanted[mismatch.position], mismatch)

    def verdict(self, cause: str, operand: int | None = None, detail: object = None) -> Diagnosis:
        several = len(self.sample.arrays) > 1
        return Diagnosis(cause, self.sample.call.name, operand if several else None, detail)

    def wrong_shape(self) -> Diagnosis | None:
        for operand in self.sample.wanted:
            gx, x = self.gradient(operand), self.sample.arrays[operand]
            if gx.shape == x.shape:
                continue
            if self.is_swapped(operand, 0):
                return self.verdict("swapped")
            if self.wants_transpose(operand, 0):
                return self.verdict("transpose", operand)
            if self.ignores_gy(operand):
                return self.verdict("gy", operand)
            with suppress(ValueError):
                if np.broadcast_shapes(gx.shape, x.shape) == gx.shape:
                    return self.verdict("sum_to", operand)
            return self.verdict("shape", operand, f"{gx.shape}, not {x.shape}")
        return None

    def wrong_values(self, operand: int, mismatch: Mismatch) -> Diagnosis:
        gx, index = self.gradient(operand), mismatch.element
        if not np.isfinite(gx).all():
            return self.verdict(
                "nonfinite", operand, f"What {self.sample.call.name}.backward gives"
            )
        if self.ignores_gy(operand):
            return self.verdict("gy", operand)
        if mismatch.measured.value and gx.any():
            factor = mismatch.claim / mismatch.measured.value
            # At one point, any error in one number looks like a factor. So look nearby as well.
            if factor and all(
                suspect.fits(suspect.gradient(operand) / factor, operand, index)
                for suspect in self.here_and_nearby()
            ):
                if abs(factor + 1) < 1e-4:
                    return self.verdict("sign", operand)
                return self.verdict("factor", operand, f"{factor:.6g}")
        if self.is_swapped(operand, index):
            return self.verdict("swapped")
        if not gx.any():
            return self.verdict("missing", operand)
        if self.wants_transpose(operand, index):
            return self.verdict("transpose", operand)
        if self.is_right_unbroadcast(operand):
            return self.verdict("sum_to", operand)
        return self.verdict("formula", operand)

    def fits(self, gx: Array, operand: int, index: int) -> bool:
        """Whether gx is the true gradient, at `index` and at a sample of other elements."""
        around = self.probe.around(self.sample.wanted.index(operand))
        sample = [index, *self.probe.random.permutation(around.x.size)[:12]]
        return gx.shape == around.x.shape and all(
            Element(around, i).admits(gx.flat[i], 1e-9 * np.abs(gx).max()) for i in sample
        )

    def with_inputs(self, arrays: dict[int, Array]) -> "Suspect":
        changed = [arrays.get(i, array) for i, array in enumerate(self.sample.arrays)]
        return Suspect(self.sample._replace(arrays=changed), self.create_graph)

    def here_and_nearby(self) -> Iterator["Suspect"]:
        yield self
        moved = [x * 0.97 + 0.01 * (x == 0) for x in self.probe.point]
        with suppress(ValueError, ArithmeticError):  # nearby may be outside the domain
            nearby = self.with_inputs(dict(zip(self.sample.wanted, map(np.asarray, moved))))
            if all(np.isfinite(y).all() for y in nearby.probe.values):
                yield nearby

    def ignores_gy(self, operand: int) -> bool:
        gx, doubled = self.gradient(operand), [np.asarray(2 * w) for w in self.probe.weights]
        return bool(gx.any()) and np.array_equal(gx, self.gradient(operand, doubled))

    def is_swapped(self, operand: int, index: int) -> bool:
        others = [gx for i, gx in enumerate(self.backward()) if i != operand and gx is not None]
        # Another input may merely have the same gradient, as in a sum. Then it is right itself.
        return any(self.fits(host(lift(gx)), operand, index) for gx in others) and not any(
            self.fits(self.gradient(i), i, 0) for i in self.sample.wanted if i != operand
        )

    def wants_transpose(self, operand: int, index: int) -> bool:
        """Whether transposing the result, gy or an input makes the gradient right."""
        attempts: list[Callable[[], Array]] = [
            lambda: self.gradient(operand).mT,
            lambda: self.gradient(operand, [w.mT for w in self.probe.weights]),
            *(partial(self.gradient, operand, None, i) for i in range(len(self.sample.arrays))),
        ]
        for attempt in attempts:
            with suppress(Exception):  # most of these have shapes that do not fit
                if self.fits(attempt(), operand, index):
                    return True
        return False

    def is_right_unbroadcast(self, operand: int) -> bool:
        """Whether the fault goes away when the input has the output's shape from the start."""
        x, y = self.sample.arrays[operand], self.probe.values[0]
        with suppress(Exception):  # forward may not broadcast at all
            if x.shape != y.shape:
                wide = self.with_inputs({operand: np.broadcast_to(x, y.shape).copy()})
                same = np.array_equal(wide.probe.values[0], y)
                return same and wide.fits(wide.gradient(operand), operand, 0)
        return False
