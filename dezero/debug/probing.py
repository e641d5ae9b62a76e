"""Evaluating a function repeatedly, without side effects, to test its gradients."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from dezero.backend import Array, to_device, to_host
from dezero.core import Add, Config, Function, Sub, Variable, constant, extend
from dezero.core.complex_parts import is_complex
from dezero.core.config import BackwardPass
from dezero.core.convert import zeros_like
from dezero.debug.finite_differences import Comparison, Neighborhood
from dezero.tracing.effects import Update
from dezero.tracing.partials import Alias, between, vector_jacobian
from dezero.tracing.watcher import Watcher


@contextmanager
def restoring(objects: Sequence[Any]) -> Iterator[None]:
    """At the end of the block, restore the objects' attributes and NumPy's global random state."""
    saved, random_state = [dict(vars(x)) for x in objects], np.random.get_state(legacy=False)
    try:
        yield
    finally:
        np.random.set_state(random_state)
        for x, attributes in zip(objects, saved):
            vars(x).clear()
            vars(x).update(attributes)


class Sandbox(Watcher):
    """Prevents updates of running statistics, and restores recurrent state at the end."""

    def __init__(self) -> None:
        self.states: dict[tuple[int, str], tuple[Any, Any]] = {}

    def apply(self, f: Function, inputs: list[Variable]) -> list[Variable]:
        if isinstance(f, Update):
            inputs = [constant(extend.array_of(x).copy()) for x in inputs]
        return super().apply(f, inputs)

    def access_state(self, layer: Any, name: str, writes: bool) -> None:
        self.states.setdefault((id(layer), name), (layer, vars(layer).get(name)))
        super().access_state(layer, name, writes)

    def __exit__(self, *exception: Any) -> None:
        super().__exit__(*exception)
        for (_, name), (layer, value) in self.states.items():
            vars(layer)[name] = value


class LargestValue(Watcher):
    """Finds the largest finite magnitude that any call in a backward pass returns."""

    value = 0.0

    def apply(self, f: Function, inputs: list[Variable]) -> list[Variable]:
        ys = super().apply(f, inputs)
        for y in map(host_copy, ys if extend.in_backward() else []):
            self.value = float(np.abs(y).max(initial=self.value, where=np.isfinite(y)))
        return ys


class RandomRounding(Watcher):
    """Adds random rounding errors to sums and differences, to show how many digits cancel."""

    def __init__(self, random: np.random.Generator, epsilon: float, backward_only: bool) -> None:
        self.random, self.epsilon, self.backward_only = random, epsilon, backward_only

    def apply(self, f: Function, inputs: list[Variable]) -> list[Variable]:
        ys = super().apply(f, inputs)
        active = extend.in_backward() or not self.backward_only
        if active and isinstance(f, Add | Sub) and ys[0].dtype.kind in "fc":
            size = np.nan_to_num(np.minimum(*[np.abs(host_copy(x)) for x in inputs]), posinf=0)
            error = self.epsilon * size * self.random.uniform(-4, 4, size.shape)
            if is_complex(ys[0]):
                error = error * np.exp(2j * np.pi * self.random.random(size.shape))
            extend.set_array(ys[0], to_device(host_copy(ys[0]) + error).astype(ys[0].dtype))
        return ys


class Probe:
    """A function of Variables at one point, with a random weight for each element of its outputs.

    The first inputs are `variables`, reused in every call, since f may reach them through a model.
    The others are new Variables. `parent` is the Probe that this one is the derivative of.
    """

    def __init__(
        self,
        f: Callable[[list[Variable]], list[Variable]],
        point: list[Array],
        variables: Sequence[Variable] = (),
        parent: "Probe | None" = None,
    ) -> None:
        self.f, self.point, self.variables, self.parent = f, point, variables, parent
        self.random = np.random.default_rng(0)
        xs, ys = self.run(point)
        self.may_jump = not any(y.requires_grad for y in ys)  # as x > 0 does, on purpose
        self.values = [host_copy(y) for y in ys]
        # Huge outputs get small weights, or their rounding error would hide mistakes in the others.
        self.weights = [np.asarray(self.draw_like(y) / (1 + abs(y) / 1e3)) for y in self.values]
        # f may compute a part in float32, which then limits the precision of finite differences.
        computed = [y() for node in between(xs, ys) for y in node.outputs]
        dtypes = [y.dtype for y in (*xs, *computed) if y is not None and y.dtype.kind in "fc"]
        self.epsilon = max(float(np.finfo(dtype).eps) for dtype in dtypes)

    def draw(self, shape: tuple[int, ...]) -> Array:
        """Random numbers of either sign. They are never near 0, which would hide an element."""
        return np.asarray(self.random.uniform(0.5, 1.5, shape) * self.random.choice([-1, 1], shape))

    def draw_like(self, y: Array) -> Array:
        """With a real weight, a complex y would show neither its imaginary part nor conj(gy)."""
        real = self.draw(y.shape)
        return real + 1j * self.draw(y.shape) if is_complex(y) else real

    def run(self, point: list[Array]) -> tuple[list[Variable], list[Variable]]:
        """Call f on a copy of `point`. Return its inputs and its outputs."""
        arrays = [to_device(np.array(x)) for x in point]
        for x, array in zip(self.variables, arrays):
            extend.restart(x, array, Alias())  # a new creator makes x newer than its earlier graphs
        xs = [*self.variables, *map(Variable, arrays[len(self.variables) :])]
        with Sandbox():
            return xs, self.f(xs)

    def terms(self, point: list[Array]) -> Array:
        """The real parts of the weighted outputs, as one vector. We differentiate their sum."""
        _, ys = self.run(point)
        return np.concatenate([np.ravel(host_copy(y) * w).real for y, w in zip(ys, self.weights)])

    def around(self, position: int) -> Neighborhood:
        return Neighborhood(self.terms, self.point, position, self.noise)

    @cached_property
    def noise(self) -> float:
        """The rounding error of the sum of the terms."""
        terms, change = self.terms(self.point), 0.0
        size = math.hypot(*terms)
        with (
            suppress(ValueError, ArithmeticError),
            RandomRounding(self.random, self.epsilon, False),
        ):
            change = max(math.hypot(*(self.terms(self.point) - terms)) for _ in range(3))
        # A change above this limit is not rounding error: the perturbation has crossed a jump.
        return 4 * self.epsilon * size + (change if change < 1e6 * self.epsilon * (1 + size) else 0)

    def gradients(self, create_graph: bool, only: slice = slice(None)) -> list[Array]:
        """The gradients of the sum of the terms by backpropagation, for all inputs or for some."""
        xs, ys = self.run(self.point)
        gys = [constant(to_device(w.copy())) for w in self.weights]
        return [host_copy(gx) for gx in _backpropagate(ys, gys, xs[only], create_graph)]

    def derivative(self, only: slice = slice(None)) -> "Probe":
        """The Probe for the next order: the gradients as a function of the inputs and weights."""
        count = len(self.point)

        def gradients(xs: list[Variable]) -> list[Variable]:
            return _backpropagate(self.f(xs[:count]), xs[count:], xs[:count][only], True)

        return Probe(gradients, [*self.point, *self.weights], self.variables, self)

    def find_mismatch(self, create_graph: bool) -> Comparison | None:
        """An element at which backpropagation and finite differences disagree, if there is one."""
        with LargestValue() as largest:
            gradients = self.gradients(create_graph)
        size = max(largest.value, *(np.abs(w).max(initial=0) for w in self.weights))
        atol = min(1e4 * self.epsilon, 1e-5) * size  # the error that remains where terms cancel
        kink = None
        for position, gx in enumerate(gradients):
            around = self.around(position)
            gradient = around.as_real(gx)
            finite = np.flatnonzero(np.isfinite(around.x))
            nonfinite = np.flatnonzero(~np.isfinite(gradient) & np.isfinite(around.x)).tolist()
            for scale in around.scales:
                candidates = around.bisect(gradient, scale * self.draw(scale.shape), [finite])
                for index in islice(nonfinite or candidates, 3):
                    found = Comparison(around, gradient, index)
                    is_intended = self.may_jump and found.is_jump()
                    if found.passes(atol) or is_intended or self.is_rounding_error(found):
                        continue
                    if not found.is_kink():
                        return found
                    kink = kink or found  # continue: a kink must not hide a mistake elsewhere
        return kink

    def is_rounding_error(self, mismatch: Comparison) -> bool:
        """Whether cancellation in the backward pass is enough to explain a mismatch."""
        # With create_graph=True, because a fused backward on arrays cannot be perturbed.
        with suppress(Exception):
            results = [self.gradients(True)]
            with RandomRounding(self.random, self.epsilon, backward_only=True):
                results += [self.gradients(True) for _ in range(5)]
            as_real = self.around(mismatch.position).as_real
            spread = np.ptp(
                [as_real(gxs[mismatch.position]).flat[mismatch.index] for gxs in results]
            )
            return bool(abs(mismatch.actual - mismatch.expected) <= 10 * spread)
        return False


def host_copy(x: Variable) -> Array:
    """A float64 or complex128 copy of x's data, on the host."""
    return to_host(extend.array_of(x)).astype(np.complex128 if is_complex(x) else np.float64)


def _backpropagate(
    ys: list[Variable], gys: list[Variable], xs: list[Variable], create_graph: bool
) -> list[Variable]:
    """Like `grad` for several results, but a missing graph gives zeros, which are then checked."""
    with BackwardPass(create_graph):
        seeds: dict[Variable, Variable] = {}
        for y, gy in zip(ys, gys):
            seeds[y] = seeds[y] + gy if y in seeds else gy
        Config._seeds = seeds
        gxs = vector_jacobian(list(seeds), list(seeds.values()), xs)
    return [gxs[x] if x in gxs else zeros_like(x) for x in xs]
