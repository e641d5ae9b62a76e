"""Calling a function that is to be differentiated, and converting the results for the caller."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from dezero import frames, pytree
from dezero.backend import Array, is_array
from dezero.calculus.containers import lift_argument, lift_tree
from dezero.core import Config, Copy, Variable, autograd, constant, cuts, extend, lift, using_config
from dezero.functions.elementwise import as_floating
from dezero.tracing import watcher
from dezero.tracing.partials import Alias, between
from dezero.tracing.watcher import Watcher

AnyFunction: TypeAlias = Callable[..., Any]
Argnums: TypeAlias = int | Sequence[int]


def new_input(x: Variable) -> Variable:
    """A new node with x's value, which requires a gradient even if x does not.

    A derivative with respect to it counts only the paths through it, and none of x's other uses.
    That keeps an inner derivative separate from an outer one. Gradients still flow back to x.
    """
    with using_config("enable_backprop", True):
        source = Alias()(x)
        source.requires_grad = True
        y = Alias()(source)
        source.requires_grad = x.requires_grad
    return y


class DataReads(Watcher):
    """Collects the differentiable Variables whose `.data` is used, which bypasses the graph."""

    def __init__(self) -> None:
        self.variables: list[Variable] = []
        # Those that were converted implicitly, each with the time, as a serial number, and a line.
        self.conversions: list[tuple[Variable, int, frames.Line | None]] = []

    def access_data(self, x: Variable) -> None:
        if x.requires_grad:
            self.variables.append(x)
        super().access_data(x)

    def convert(self, x: Variable) -> bool:
        line = frames.caller(frames.is_user_file) or frames.caller()
        self.conversions.append((x, extend.next_serial(), line))
        super().convert(x)
        return True


def depends_on(y: Variable, xs: Sequence[Variable]) -> bool:
    """Whether a gradient can flow from y to one of xs."""
    return y in xs or bool(between(xs, [y]))


def sources_of(ys: list[Variable], start: int) -> list[Variable]:
    """The Variables that ys were computed from, other than those computed after `start`."""
    own = set(autograd.ancestors(ys, after=start))
    return [x for x in (*ys, *(x for f in own for x in f.inputs)) if x.creator not in own]


def safe_to_modify(results: Any, arguments: Any) -> Any:
    """The results, with a copy of each that is a broadcast, or shares memory with another value."""

    def memory(array: Array) -> int:
        return id(array if array.base is None else array.base)

    given = [x for x in pytree.leaves(arguments) if isinstance(x, Variable) or is_array(x)]
    in_use = {memory(array) for x in given if (array := extend.array_of(lift(x))) is not None}

    def safe(y: Variable) -> Variable:
        array = extend.array_of(y)
        if memory(array) in in_use or (array.base is not None and 0 in array.strides):
            return Copy()(y)
        in_use.add(memory(array))
        return y

    return pytree.map(safe, results, Variable)


class Results:
    """Decides whether the caller gets Variables or arrays, by this package's docstring.

    `passed` is what the caller has passed, and `sources` what the results are computed from.
    """

    def __init__(self, passed: Iterable[Any], sources: Iterable[Variable]) -> None:
        self._took_variables = any(isinstance(x, Variable) for x in passed)
        self._differentiable = any(x.requires_grad for x in sources)
        self.create_graph = self._differentiable and Config.enable_backprop

    def returned(self, tree: Any) -> Any:
        """The tree for the caller."""
        return tree if self.create_graph else pytree.map(self._convert, tree, Variable)

    def _convert(self, result: Variable) -> Any:
        if not self._took_variables:
            if active := watcher.current():
                return active.to_array(result)
            return result.data if result.ndim else result.data[()]
        # Under no_grad, an Alias has no graph, so differentiating it raises an error.
        return Alias()(result) if self._differentiable else constant(result)


class Evaluation(Results):
    """f(*args), with its graph, where new inputs replace the arguments at `argnums`.

    `inputs` and `outputs` are trees, and `xs` and `ys` are their Variables. `others` are any other
    values that the results depend on, such as the vector of a product. With `scalar`, f must return
    one number, and with `has_aux`, a pair of that and `aux`.
    """

    def __init__(
        self,
        name: str,
        f: AnyFunction,
        argnums: Argnums,
        args: Any,
        others: Iterable[Any],
        *,
        scalar: bool = False,
        has_aux: bool = False,
    ) -> None:
        self.name, self.argnums = name, argnums  # `name` is the public function's, for messages
        start, replaced, positions = extend.next_serial(), list(args), self._positions(len(args))
        with using_config("enable_backprop", True):
            # f gets other containers than `inputs`, so it may change them, as in `params.pop()`.
            trees = [lift_argument(args[i], f"{name}: args[{i}]") for i in positions]
            self.inputs = tuple(trees) if isinstance(argnums, Sequence) else trees[0]
            self.xs: list[Variable] = []
            for i, tree in zip(positions, trees):
                replaced[i] = pytree.map(self._new_input, tree, Variable)
            with DataReads() as reads:
                result = f(*replaced)
            self.aux: Any = None
            if has_aux:
                result, self.aux = self._pair(result)
            self.outputs = self._outputs(result, scalar)
            self.ys: list[Variable] = pytree.leaves(self.outputs, Variable)
        self._check_cuts(reads)

        given = [x for x in others if isinstance(x, Variable)]
        passed = [*given, *args, *pytree.leaves([args[i] for i in positions], Variable)]
        # The results need a graph if anything other than the new inputs requires a gradient.
        sources = given + sources_of(self.ys, start)
        if has_aux:  # a metric that was computed under no_grad() is no reason for a graph
            in_aux = sources_of(pytree.leaves(self.aux, Variable), start)
            sources += [x for x in in_aux if not extend.missing_graph(x)]
        super().__init__(passed, sources)

    def _positions(self, n: int) -> list[int]:
        numbers = self.argnums if isinstance(self.argnums, Sequence) else [self.argnums]
        problem = f"{self.name}: argnums is {self.argnums!r}"
        if not numbers or not all(isinstance(i, int | np.integer) and -n <= i < n for i in numbers):
            raise ValueError(
                f"{problem}, and f was given {n} positional argument(s). "
                "Give the position of one, counting from 0, or a tuple of positions."
            )
        positions = [i % n for i in numbers]
        if len(set(positions)) < len(positions):
            raise ValueError(f"{problem}. Name each argument only once.")
        return positions

    def _new_input(self, x: Variable) -> Variable:
        self.xs.append(new_input(as_floating(x)))
        return self.xs[-1]

    def _pair(self, result: Any) -> Sequence[Any]:
        if isinstance(result, tuple | list) and len(result) == 2:
            return result
        raise TypeError(
            f"{self.name}: has_aux is True, but what f returned is {pytree.summary(result)}. "
            "Return a pair (value, aux), with any further results inside aux."
        )

    def _outputs(self, result: Any, scalar: bool) -> Any:
        if result is None:
            raise TypeError(
                f"{self.name}: f returned a NoneType. Return the value to differentiate."
            )
        if scalar and isinstance(result, pytree.CONTAINERS):
            raise TypeError(
                f"{self.name}: f returned a {type(result).__name__}, not one number. To return "
                "(value, aux), use gradient or value_and_grad with has_aux=True. For the "
                "derivatives of several values, use jacobian."
            )
        tree = lift_tree(result, f"{self.name}: f(x)", join_numbers=False)
        if scalar and tree.size != 1:
            raise ValueError(
                f"{self.name}: f returned shape {tree.shape}, not one number. "
                "Sum the result, or use jacobian for the derivatives of each element."
            )
        return pytree.map(self._output, tree, Variable)

    def _output(self, y: Variable) -> Variable:
        y = as_floating(y)
        if y.creator and self.xs and extend.serial(y) < extend.serial(self.xs[-1]):
            return Alias()(y)  # f may ignore an argument, so `grad` must not warn of that
        return y

    def _check_cuts(self, reads: DataReads) -> None:
        if not reads.variables:
            return
        # One search for all: a loop may have read thousands of Variables of one long graph.
        nodes, xs = between(self.xs, [*reads.variables, *self.ys]), set(self.xs)
        dependent = {x for x in reads.variables if x.creator in nodes or x in xs}
        if dependent and not all(y.creator in nodes or y in xs for y in self.ys):
            raise TypeError(
                f"{self.name}: f took the data out of its argument, and no graph leads from the "
                "argument to a result. Compute with the Variable itself, not with math, float, "
                "np.asarray or .data. For np.array([a, b]), write np.stack or dezero.numpy.array. "
                "Of SciPy, only some ufuncs take Variables. To branch, compare the Variable, as in "
                "`if x < 0`."
            )
        if conversions := [(when, line) for x, when, line in reads.conversions if x in dependent]:
            self._warn_of_cuts(conversions)

    def _warn_of_cuts(self, conversions: list[tuple[int, Any]]) -> None:
        """A converted value can only have returned to the graph as a later node's constant."""
        latest = -1
        for f, needs in between(self.xs, self.ys).items():
            if not all(needs) or any(isinstance(x, float) for x in f.__getstate__().values()):
                latest = extend.serial(f)
        for line in dict.fromkeys(line for when, line in conversions if when < latest):
            frames.warn(f"{self.name}: {cuts.MESSAGE}", line)

    def like_inputs(self, results: Iterable[Any]) -> Any:
        """One result for each of `xs`, in the structure of the arguments."""
        return pytree.with_leaves(self.inputs, results, Variable)

    def like_outputs(self, results: Iterable[Any]) -> Any:
        """One result for each of `ys`, in the structure of f's result."""
        return pytree.with_leaves(self.outputs, results, Variable)
