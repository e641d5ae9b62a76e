"""Calling a function again and again without leaving a trace, to compare its two derivatives."""

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from dezero import pytree
from dezero.backend import Array, to_device, to_host
from dezero.core import Add, Function, Sub, Variable, constant, lift
from dezero.core.config import BackwardPass
from dezero.core.convert import zeros_like
from dezero.core.extend import array_of, in_backward, set_array
from dezero.debug.finite_differences import Element, Surroundings, suspects
from dezero.tracing.effects import Update
from dezero.tracing.partials import between, vector_jacobian
from dezero.tracing.trace import Call, Trace
from dezero.tracing.watcher import Watcher


class Sample(NamedTuple):
    """One Function call with its input values, so that it can be checked alone."""

    call: Call
    arrays: list[Any]
    wanted: list[int]  # the positions of the inputs that need a gradient

    def run(self, xs: Sequence[Variable]) -> tuple[Function, list[Variable]]:
        """The new node and its outputs, with `xs` for the wanted inputs."""
        inputs = [constant(copy.copy(array)) for array in self.arrays]
        for position, x in zip(self.wanted, xs):
            inputs[position] = x
        return self.call.repeat(inputs)


class Sandbox(Watcher):
    """Keeps running statistics as they are, and puts recurrent state back at the end."""

    def __init__(self) -> None:
        self.states: dict[tuple[int, str], tuple[Any, Any]] = {}

    def apply(self, f: Function, inputs: list[Variable]) -> list[Variable]:
        if isinstance(f, Update):
            inputs = [constant(array_of(x).copy()) for x in inputs]
        return super().apply(f, inputs)

    def access_state(self, layer: Any, name: str, writes: bool) -> None:
        self.states.setdefault((id(layer), name), (layer, vars(layer).get(name)))
        super().access_state(layer, name, writes)

    def __exit__(self, *exception: Any) -> None:
        super().__exit__(*exception)
        for (_, name), (layer, value) in self.states.items():
            vars(layer)[name] = value


class Sampler(Trace):
    """Keeps a Sample of each call, and every Variable that is used."""

    def __init__(self) -> None:
        super().__init__()
        self.samples: dict[Function, Sample] = {}
        self.used: set[Variable] = set()

    def apply(self, f: Function, inputs: list[Variable]) -> list[Variable]:
        self.used.update(inputs)
        arrays = [copy.copy(array_of(x)) for x in inputs]
        ys = super().apply(f, inputs)
        self.samples[f] = Sample(self.calls[-1], arrays, [])
        return ys

    def access_data(self, x: Variable) -> None:
        self.used.add(x)


class Peak(Watcher):
    """Notes the largest finite number that any call in a backward pass gives."""

    largest = 0.0

    def apply(self, f: Function, inputs: list[Variable]) -> list[Variable]:
        ys = super().apply(f, inputs)
        for y in map(host, ys if in_backward() else []):
            self.largest = float(np.abs(y).max(initial=self.largest, where=np.isfinite(y)))
        return ys


class Jitter(Watcher):
    """Rounds sums and differences another way, which shows how many digits cancel in them."""

    def __init__(self, random: np.random.Generator, epsilon: float, forward: bool) -> None:
        self.random, self.epsilon, self.forward = random, epsilon, forward

    def apply(self, f: Function, inputs: list[Variable]) -> list[Variable]:
        ys = super().apply(f, inputs)
        if isinstance(f, Add | Sub) and ys[0].dtype.kind == "f":
            size = np.nan_to_num(np.minimum(*[np.abs(host(x)) for x in inputs]), posinf=0)
            if self.forward or in_backward():
                shift = self.epsilon * size * self.random.uniform(-4, 4, size.shape)
                set_array(ys[0], to_device(host(ys[0]) + shift).astype(ys[0].dtype))
        return ys


class Mismatch(NamedTuple):
    """An element at which a gradient is not what finite differences give."""

    position: int
    element: int  # an index into the flattened input
    claim: float
    measured: Element
    create_graph: bool

    @property
    def is_kink(self) -> bool:
        return math.isfinite(self.claim) and self.measured.has_kink(self.claim)


class Probe:
    """A function from Variables to Variables, at one point, with a random weight for each output.

    `leaves` makes the Variables for one call from arrays. `lower` is what this is a derivative of.
    """

    def __init__(
        self,
        f: Callable[[list[Variable]], list[Variable]],
        point: list[Array],
        leaves: Callable[[list[Array]], list[Variable]] = lambda point: list(map(Variable, point)),
        lower: "Probe | None" = None,
    ) -> None:
        self.f, self.point, self.leaves, self.lower = f, point, leaves, lower
        self.random = np.random.default_rng(0)
        xs, ys = self.run(point)
        self.flat = not any(y.requires_grad for y in ys)  # such as x > 0, which is meant to jump
        self.values = [host(y) for y in ys]
        # Huge outputs get small weights, or their rounding would hide errors in the others.
        self.weights = [np.asarray(self.draw(y.shape) / (1 + abs(y) / 1e3)) for y in self.values]
        # f may round to float32 on the way, and differences can then be no more exact than that.
        made = [y() for node in between(xs, ys) for y in node.outputs]
        dtypes = [y.dtype for y in (*xs, *made) if y is not None and y.dtype.kind == "f"]
        self.epsilon = max(float(np.finfo(dtype).eps) for dtype in dtypes)

    def draw(self, shape: tuple[int, ...]) -> Array:
        """Random numbers of either sign. None is near 0, where it would hide an element."""
        return np.asarray(self.random.uniform(0.5, 1.5, shape) * self.random.choice([-1, 1], shape))

    def run(self, point: list[Array]) -> tuple[list[Variable], list[Variable]]:
        xs = self.leaves([to_device(np.array(x)) for x in point])
        with Sandbox():
            return xs, self.f(xs)

    def samples(self) -> list[Sample]:
        """The Function calls on the way from the inputs to the outputs, lower orders first."""
        with Sampler() as trace:
            xs, ys = self.run(self.point)
        return (self.lower.samples() if self.lower else []) + [
            trace.samples[node]._replace(wanted=[i for i, needed in enumerate(needs) if needed])
            for node, needs in between(xs, ys).items()
            if node in trace.samples
        ]

    def derivative(self, only: slice = slice(None)) -> "Probe":
        """The gradients as a function of the inputs and the weights, for the next order."""
        count = len(self.point)

        def gradients(xs: list[Variable]) -> list[Variable]:
            return backpropagated(self.f(xs[:count]), xs[:count][only], xs[count:], True)

        def leaves(point: list[Array]) -> list[Variable]:
            return [*self.leaves(point[:count]), *map(Variable, point[count:])]

        return Probe(gradients, [*self.point, *self.weights], leaves, self)

    def around(self, position: int) -> Surroundings:
        """The weighted outputs as a function of one input."""

        def terms(x: Array) -> Array:
            try:
                return self.terms([*self.point[:position], x, *self.point[position + 1 :]])
            except (ValueError, ArithmeticError):  # the step has left f's domain
                return np.array([math.nan])

        return Surroundings(terms, self.point[position], self.noise)

    def terms(self, point: list[Array]) -> Array:
        _, ys = self.run(point)
        return np.concatenate([np.ravel(host(y) * w) for y, w in zip(ys, self.weights)])

    @cached_property
    def noise(self) -> float:
        """By how much rounding may change the sum of the weighted outputs."""
        terms, lost = self.terms(self.point), 0.0
        size = math.hypot(*terms)
        with suppress(ValueError, ArithmeticError), Jitter(self.random, self.epsilon, True):
            lost = max(math.hypot(*(self.terms(self.point) - terms)) for _ in range(3))
        # More than the limit is no rounding, but a jump that the jitter has crossed.
        return 4 * self.epsilon * size + (lost if lost < 1e6 * self.epsilon * (1 + size) else 0)

    def gradients(self, create_graph: bool) -> list[Array]:
        xs, ys = self.run(self.point)
        gys = [constant(to_device(w.copy())) for w in self.weights]
        return [host(gx) for gx in backpropagated(ys, xs, gys, create_graph)]

    def is_rounding(self, mismatch: Mismatch) -> bool:
        """Whether backward loses enough digits by itself to explain a mismatch."""
        # With a graph, since a short cut on arrays cannot be jittered.
        with suppress(Exception):
            claims = [self.gradients(True)]
            with Jitter(self.random, self.epsilon, forward=False):
                claims += [self.gradients(True) for _ in range(5)]
            spread = np.ptp([gxs[mismatch.position].flat[mismatch.element] for gxs in claims])
            return bool(abs(mismatch.claim - mismatch.measured.value) <= 10 * spread)
        return False

    def mismatches(self, create_graph: bool) -> Iterator[Mismatch]:
        """Where the gradients of the weighted outputs are wrong."""
        with Peak() as peak:
            gradients = self.gradients(create_graph)
        largest = max(peak.largest, *(np.abs(w).max(initial=0) for w in self.weights))
        negligible = min(1e4 * self.epsilon, 1e-5) * largest  # what is left where terms cancel
        for position, gradient in enumerate(gradients):
            around = self.around(position)
            broken = np.flatnonzero(~np.isfinite(gradient) & np.isfinite(around.x)).tolist()
            for scale in around.scales:
                found = suspects(around, gradient, scale * self.draw(scale.shape))
                for index in islice(broken or found, 3):
                    claim, measured = float(gradient.flat[index]), Element(around, index)
                    if measured.admits(claim, negligible) or (self.flat and measured.jumps()):
                        continue
                    mismatch = Mismatch(position, index, claim, measured, create_graph)
                    if not self.is_rounding(mismatch):
                        yield mismatch


def outputs(result: Any) -> list[Variable]:
    """What a function returned, as a flat list of Variables."""
    return [lift(y) for y in pytree.leaves(result) if y is not None]


def host(x: Variable) -> Array:
    """A float64 copy of x's data."""
    return to_host(array_of(x)).astype(np.float64)


def backpropagated(
    ys: list[Variable], xs: list[Variable], gys: list[Variable], create_graph: bool
) -> list[Variable]:
    """Like `grad` for several results, but a missing graph gives zeros, which then get checked."""
    with BackwardPass(create_graph):
        gxs = vector_jacobian(ys, gys, xs)
    return [gxs[x] if x in gxs else zeros_like(x) for x in xs]
