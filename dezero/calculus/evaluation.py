"""Calling a function that is to be differentiated, and converting the results for the caller."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from dezero import frames
from dezero.core import Config, Variable, autograd, constant, cuts, extend, lift, using_config
from dezero.functions.elementwise import as_floating
from dezero.tracing import watcher
from dezero.tracing.partials import Alias, between
from dezero.tracing.watcher import Watcher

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


class Evaluation:
    """y = f(*args), with its graph, where new inputs `xs` replace the arguments at `argnums`.

    `others` are any other values that the results depend on, such as the vector of a product.
    """

    def __init__(
        self, name: str, f: Callable[..., Any], argnums: Argnums, args: Any, others: Iterable[Any]
    ) -> None:
        self.name, self.argnums = name, argnums  # `name` is the public function's, for messages
        start, replaced, positions = extend.next_serial(), list(args), self._positions(len(args))
        with using_config("enable_backprop", True):
            for i in positions:
                replaced[i] = new_input(self._argument(args[i], i))
            self.xs: list[Variable] = [replaced[i] for i in positions]
            with DataReads() as reads:
                y = f(*replaced)
            self.y = self._result(y, reads)

        given = [x for x in others if isinstance(x, Variable)]
        self._took_variables = bool(given) or any(isinstance(x, Variable) for x in args)
        # The results need a graph if anything other than the new inputs requires a gradient.
        own = set(autograd.ancestors([self.y], after=start))
        used = [self.y, *given, *(x for node in own for x in node.inputs)]
        self._differentiable = any(x.requires_grad and x.creator not in own for x in used)
        self.create_graph = self._differentiable and Config.enable_backprop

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

    def _argument(self, x: Any, position: int) -> Variable:
        try:
            variable = lift(x)
        except TypeError as error:
            raise TypeError(
                f"{self.name}: argument {position} is a {type(x).__name__}. Give a number, an "
                "array or a Variable. Pass several as separate arguments, or make one vector of "
                "them with flatten_params."
            ) from error
        if not extend.has_data(variable):
            raise ValueError(f"{self.name}: argument {position} has no value. Give it one.")
        return as_floating(variable)

    def _result(self, y: Any, reads: DataReads) -> Variable:
        if y is None or isinstance(y, tuple | list | dict):
            raise TypeError(
                f"{self.name}: f returned a {type(y).__name__}. Return one Variable: join "
                "several with F.stack or F.concat."
            )
        result = as_floating(y)
        # One search for all: a loop may have read thousands of Variables of one long graph.
        nodes, xs = between(self.xs, reads.variables), set(self.xs)
        dependent = {x for x in reads.variables if x.creator in nodes or x in xs}
        if dependent and not depends_on(result, self.xs):
            raise TypeError(
                f"{self.name}: f took the data out of its argument, and no graph leads from "
                "the argument to the result. Compute with dezero.functions, not with NumPy, math "
                "or .data. To branch, compare the Variable itself, as in `if x < 0`."
            )
        if conversions := [(when, line) for x, when, line in reads.conversions if x in dependent]:
            self._warn_of_cuts(result, conversions)
        if result.creator and extend.serial(result) < extend.serial(self.xs[-1]):
            return Alias()(result)  # f may ignore an argument, so `grad` must not warn of that
        return result

    def _warn_of_cuts(self, y: Variable, conversions: list[tuple[int, Any]]) -> None:
        """A converted value can only have returned to the graph as a later node's constant."""
        latest = -1
        for f, needs in between(self.xs, [y]).items():
            if not all(needs) or any(isinstance(x, float) for x in f.__getstate__().values()):
                latest = extend.serial(f)
        for line in dict.fromkeys(line for when, line in conversions if when < latest):
            frames.warn(f"{self.name}: {cuts.MESSAGE}", line)

    def scalar(self) -> Variable:
        """y, after a check that it is one number."""
        if self.y.size != 1:
            raise ValueError(
                f"{self.name}: f returned shape {self.y.shape}, not one number. "
                "Sum the result, or use jacobian for the derivatives of each element."
            )
        return self.y

    def pack(self, results: Iterable[Any]) -> Any:
        """The results for `xs`: a tuple if `argnums` is a sequence, or else the only one."""
        return tuple(results) if isinstance(self.argnums, Sequence) else next(iter(results))

    def convert(self, result: Variable) -> Any:
        """A result as a Variable or as an array, by the rule in this package's docstring."""
        if self.create_graph:
            return result
        if not self._took_variables:
            if active := watcher.current():
                return active.to_array(result)
            return result.data if result.ndim else result.data[()]
        # Under no_grad, an Alias has no graph, so differentiating it raises an error.
        return Alias()(result) if self._differentiable else constant(result)
