"""Finding the likely cause of a wrong gradient.

If every Function's backward is correct, so is their composition. So each call is repeated in
isolation, and the first that fails is compared with the results of common mistakes.
"""

import copy
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from dezero.backend import Array, to_device, xp
from dezero.core import Config, Function, Variable, constant, extend, lift, sum_to
from dezero.core.complex_parts import is_complex
from dezero.core.config import BackwardPass
from dezero.debug.finite_differences import Comparison
from dezero.debug.probing import Probe, host_copy
from dezero.tracing.partials import between
from dezero.tracing.trace import Call, Trace

ADVICE = {
    "gy": "{f}.backward ignores gy. Multiply the derivative by gy, as the chain rule says.",
    "sign": "{f}.backward has the wrong sign. Negate the gradient{of}.",
    "factor": "{f}.backward gives {detail} times the gradient{of}. Look for a constant that is "
    "missing or wrong.",
    "transpose": "{f}.backward has a missing or an extra transpose in the gradient{of}. Write "
    "down the shapes, with a different size for each axis.",
    "conjugate": "{f}.backward has a missing or an extra conjugate in the gradient{of}. It may "
    "follow PyTorch's convention. Here, as in JAX, the gradient for z = a + ib is dL/da - i dL/db, "
    "so a holomorphic function returns gy times its derivative, with no conjugate.",
    "imaginary": "{f}.backward gives the right real part of the gradient{of}, but a wrong "
    "imaginary part. The gradient for z = a + ib is dL/da - i dL/db. Derive dL/db again.",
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
    # The library's own Functions are the least likely to be wrong, so they come last.
    calls = sorted(
        _isolate(probe, create_graph), key=lambda c: extend.is_traceable(c.call.function)
    )
    for isolated in calls:
        if diagnosis := isolated.diagnose():
            return diagnosis
    if order > 1:  # every first derivative is correct, so some backward computes outside the graph
        for isolated in calls:
            mismatch = isolated.probe.derivative().find_mismatch(create_graph=True)
            if mismatch and not mismatch.is_kink():
                return Diagnosis("data", isolated.call.name, detail=order - 1)
    return Diagnosis("cut")


def find_array_backward(probe: Probe) -> str | None:
    """The name of a Function whose backward returns arrays, and so fails with `create_graph`."""
    for isolated in _isolate(probe, create_graph=False):
        with suppress(Exception):  # then it has another mistake, which `diagnose` will find
            isolated.backward()
            gxs = replace(isolated, create_graph=True).backward()
            if not all(isinstance(gx, Variable | None) for gx in gxs):
                return isolated.call.name
    return None


class InputTrace(Trace):
    """Records each call with a copy of its input arrays, and every Variable that is used."""

    def __init__(self) -> None:
        super().__init__()
        self.nodes: dict[Function, tuple[Call, list[Any]]] = {}
        self.used: set[Variable] = set()

    def apply(self, f: Function, inputs: list[Variable]) -> list[Variable]:
        self.used.update(inputs)
        arrays = [copy.copy(extend.array_of(x)) for x in inputs]
        ys = super().apply(f, inputs)
        self.nodes[f] = self.calls[-1], arrays
        return ys

    def access_data(self, x: Variable) -> None:
        self.used.add(x)


def _isolate(probe: Probe, create_graph: bool) -> list["IsolatedCall"]:
    """The Function calls on the paths from the inputs to the outputs, lower orders first."""
    with InputTrace() as trace:
        xs, ys = probe.run(probe.point)
    return (_isolate(probe.parent, create_graph) if probe.parent else []) + [
        IsolatedCall(*trace.nodes[node], np.flatnonzero(needs).tolist(), create_graph)
        for node, needs in between(xs, ys).items()
        if node in trace.nodes
    ]


@dataclass
class IsolatedCall:
    """One Function call with its input values, so that it can be checked separately."""

    call: Call
    arrays: list[Any]
    operands: list[int]  # the positions of the inputs that need a gradient
    create_graph: bool
    writes = False  # whether the last forward or backward changed an array that it was given

    @cached_property
    def probe(self) -> Probe:
        point = [host_copy(Variable(self.arrays[i])) for i in self.operands]
        return Probe(lambda xs: self.forward(xs)[1], point)

    def forward(self, xs: Sequence[Variable]) -> tuple[Function, list[Variable]]:
        """Repeat the call with `xs` as the operands. Return the new node and its outputs."""
        inputs = [constant(copy.copy(array)) for array in self.arrays]
        for operand, x in zip(self.operands, xs):
            inputs[operand] = x
        return self.call.repeat(inputs)

    def backward(
        self,
        gys: list[Array] | None = None,
        transposed: int | None = None,
        conjugated: int | None = None,
    ) -> list[Any]:
        """What backward returns for each input, optionally after a change to one input."""
        gys = self.probe.weights if gys is None else gys
        xs = [Variable(to_device(x.copy())) for x in self.probe.point]
        f, ys = self.forward(xs)
        f.needs = [i in self.operands for i in range(len(f.inputs))]
        if transposed is not None:
            f.inputs[transposed].data = f.inputs[transposed].data.mT
        if conjugated is not None:
            f.inputs[conjugated].data = xp.conjugate(f.inputs[conjugated].data)
        seeds = [Variable(to_device(gy.copy())) for gy in gys]
        with BackwardPass(self.create_graph):
            Config._seeds = dict(zip(ys, seeds))
            gxs = f.backward(*seeds)
        now, before = [*xs, *seeds, *ys], [*self.probe.point, *gys, *self.probe.values]
        self.writes = not all(np.array_equal(host_copy(a), b, True) for a, b in zip(now, before))
        gxs = list(gxs) if isinstance(gxs, tuple | list) else [gxs]
        return gxs + [None] * (len(f.inputs) - len(gxs))

    def gradient(self, operand: int, **changes: Any) -> Array:
        gx, shape = self.backward(**changes)[operand], self.arrays[operand].shape
        if gx is None:
            return np.zeros(shape)
        array = host_copy(sum_to(gx, shape) if self.call.function._broadcasts else lift(gx))
        return array if is_complex(self.arrays[operand]) else array.real  # as the sweep does

    def diagnose(self) -> Diagnosis | None:
        """What is wrong with this call's first derivative, if anything is."""
        probe = self.probe  # this runs forward, whose errors must not be reported as backward's
        try:
            self.backward()
            if self.writes:
                return self.report("in_place")
            for operand in self.operands:
                if self.gradient(operand).shape != self.arrays[operand].shape:
                    return self.diagnose_shape(operand)
            mismatch = probe.find_mismatch(self.create_graph)
        except Exception as error:
            if any(self.needs_transpose(operand) for operand in self.operands):
                return self.report("transpose")
            return self.report("error", detail=f"{type(error).__name__}: {error}")
        # f may be smooth where this call has a kink, as for the outer call in relu(relu(x)).
        return self.diagnose_values(mismatch) if mismatch and not mismatch.is_kink() else None

    def report(self, cause: str, operand: int | None = None, detail: object = None) -> Diagnosis:
        return Diagnosis(cause, self.call.name, operand if len(self.arrays) > 1 else None, detail)

    def diagnose_shape(self, operand: int) -> Diagnosis:
        gx, x = self.gradient(operand), self.arrays[operand]
        if self.is_swapped(operand):
            return self.report("swapped")
        if self.needs_transpose(operand):
            return self.report("transpose", operand)
        if self.ignores_gy(operand):
            return self.report("gy", operand)
        with suppress(ValueError):
            if np.broadcast_shapes(gx.shape, x.shape) == gx.shape:
                return self.report("sum_to", operand)
        return self.report("shape", operand, f"{gx.shape}, not {x.shape}")

    def diagnose_values(self, mismatch: Comparison) -> Diagnosis:
        operand, index = self.operands[mismatch.position], mismatch.index
        gx = self.gradient(operand)
        if not np.isfinite(gx).all():
            return self.report("nonfinite", operand, f"What {self.call.name}.backward gives")
        if self.ignores_gy(operand):
            return self.report("gy", operand)
        if self.needs_conjugate(operand, index):
            return self.report("conjugate", operand)
        factor = mismatch.actual / mismatch.expected if mismatch.expected and gx.any() else 0
        if factor and self.has_factor(factor, operand, index):
            if abs(factor + 1) < 1e-4:
                return self.report("sign", operand)
            return self.report("factor", operand, f"{factor:.6g}")
        if self.is_swapped(operand, index):
            return self.report("swapped")
        if not gx.any():
            return self.report("missing", operand)
        if self.needs_transpose(operand, index):
            return self.report("transpose", operand)
        if is_complex(self.arrays[operand]) and self.is_correct(gx, operand, real_part=True):
            return self.report("imaginary", operand)
        return self.report("sum_to" if self.needs_sum_to(operand) else "formula", operand)

    def is_correct(self, gx: Array, operand: int, index: int = 0, real_part: bool = False) -> bool:
        """Whether gx is the true gradient, at `index` and at a random sample of other elements."""
        around = self.probe.around(self.operands.index(operand))
        sample = [index, *self.probe.random.permutation(around.x.size)[:12]]
        if real_part:  # the real parts of a complex input have the even indices
            sample = [i - i % 2 for i in sample]
        return gx.shape == self.arrays[operand].shape and all(
            Comparison(around, around.as_real(gx), i).passes(atol=1e-9 * np.abs(gx).max())
            for i in sample
        )

    def with_inputs(self, arrays: dict[int, Array]) -> "IsolatedCall":
        return replace(self, arrays=[arrays.get(i, x) for i, x in enumerate(self.arrays)])

    def has_factor(self, factor: float, operand: int, index: int) -> bool:
        """Whether the gradient is `factor` times the true one."""
        # At one point, any error in one number looks like a factor. So check a nearby point too.
        moved = [np.asarray(x * 0.97 + 0.01 * (x == 0)) for x in self.probe.point]
        calls, nearby = [self], self.with_inputs(dict(zip(self.operands, moved)))
        with suppress(Exception):  # that point may be outside the domain
            if all(np.isfinite(y).all() for y in nearby.probe.values):
                calls.append(nearby)
        return all(c.is_correct(c.gradient(operand) / factor, operand, index) for c in calls)

    def ignores_gy(self, operand: int) -> bool:
        gx, doubled = self.gradient(operand), [np.asarray(2 * w) for w in self.probe.weights]
        return bool(gx.any()) and np.array_equal(gx, self.gradient(operand, gys=doubled))

    def is_swapped(self, operand: int, index: int = 0) -> bool:
        others = [gx for i, gx in enumerate(self.backward()) if i != operand and gx is not None]
        if not any(self.is_correct(host_copy(lift(gx)), operand, index) for gx in others):
            return False
        # Another input may just have the same gradient, as in a sum. Then its own is correct.
        return not any(self.is_correct(self.gradient(i), i) for i in self.operands if i != operand)

    def needs_transpose(self, operand: int, index: int = 0) -> bool:
        """Whether transposing the result, gy or an input makes the gradient correct."""
        attempts: list[Callable[[], Array]] = [
            lambda: self.gradient(operand).mT,
            lambda: self.gradient(operand, gys=[w.mT for w in self.probe.weights]),
            *(partial(self.gradient, operand, transposed=i) for i in range(len(self.arrays))),
        ]
        return self.any_is_correct(attempts, operand, index)

    def needs_conjugate(self, operand: int, index: int) -> bool:
        """Whether conjugating the result, gy, both or an input makes the gradient correct."""
        gys = [np.asarray(w.conj()) for w in self.probe.weights]
        inputs = [i for i, x in enumerate(self.arrays) if x is not None and is_complex(x)]
        attempts: list[Callable[[], Array]] = [
            lambda: self.gradient(operand, gys=gys).conj(),  # from PyTorch's convention to ours
            lambda: self.gradient(operand, gys=gys),
            lambda: self.gradient(operand).conj(),
            *(partial(self.gradient, operand, conjugated=i) for i in inputs),
        ]
        has_complex = bool(inputs) or any(map(is_complex, gys))
        return has_complex and self.any_is_correct(attempts, operand, index)

    def any_is_correct(self, attempts: list[Callable[[], Array]], operand: int, index: int) -> bool:
        for attempt in attempts:
            with suppress(Exception):  # most transposes give incompatible shapes
                if self.is_correct(attempt(), operand, index):
                    return True
        return False

    def needs_sum_to(self, operand: int) -> bool:
        """Whether the gradient is correct when the input already has the output's shape."""
        x, y = self.arrays[operand], self.probe.values[0]
        with suppress(Exception):  # forward may not broadcast at all
            if x.shape != y.shape:
                broadcast = self.with_inputs({operand: np.broadcast_to(x, y.shape).copy()})
                same = np.array_equal(broadcast.probe.values[0], y)
                return same and broadcast.is_correct(broadcast.gradient(operand), operand)
        return False
