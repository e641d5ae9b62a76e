"""One call of a function that is to be differentiated, and the form in which results go back."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

from dezero.core import Config, Variable, autograd, constant, lift, using_config
from dezero.core.extend import has_data, next_serial
from dezero.functions.elementwise import floating
from dezero.tracing.partials import Alias, between
from dezero.tracing.watcher import Watcher


def stand_in(x: Variable) -> Variable:
    """A new node with x's value, which wants a gradient even if x does not.

    A derivative with respect to it counts only the paths through it, and none of x's other uses.
    That keeps an inner derivative apart from an outer one. Gradients still flow on to x.
    """
    with using_config("enable_backprop", True):
        source = Alias()(x)
        source.requires_grad = True
        y = Alias()(source)
        source.requires_grad = x.requires_grad
    return y


class DataReads(Watcher):
    """Notes the differentiable Variables whose `.data` is used, which no graph sees."""

    def __enter__(self) -> Self:
        self.variables: list[Variable] = []
        return super().__enter__()

    def access_data(self, x: Variable) -> None:
        if x.requires_grad:
            self.variables.append(x)
        super().access_data(x)


def comes_from(y: Variable, xs: Sequence[Variable]) -> bool:
    """Whether a gradient can flow from y to one of xs."""
    return y in xs or bool(between(xs, [y]))


class Evaluation:
    """y = f(*args), with its graph, where the stand-ins `xs` replace the args at `positions`.

    `others` is whatever else the results are computed from.
    """

    def __init__(
        self,
        operation: str,
        f: Callable[..., Any],
        args: Sequence[Any],
        positions: Sequence[int],
        others: Iterable[Any] = (),
    ) -> None:
        self.operation = operation
        start, replaced = next_serial(), list(args)
        with using_config("enable_backprop", True):
            for i in positions:
                replaced[i] = stand_in(self._argument(args[i], i))
            self.xs: list[Variable] = [replaced[i] for i in positions]
            with DataReads() as reads:
                y = f(*replaced)
            self.y = self._result(y, reads)

        given = [x for x in others if isinstance(x, Variable)]
        self._took_variables = bool(given) or any(isinstance(x, Variable) for x in args)
        # Is there anything, besides our own stand-ins, to differentiate the results by?
        own = set(autograd.ancestors([self.y], after=start))
        used = [self.y, *given, *(x for node in own for x in node.inputs)]
        self._differentiable = any(x.requires_grad and x.creator not in own for x in used)
        self.create_graph = self._differentiable and Config.enable_backprop

    def _argument(self, x: Any, position: int) -> Variable:
        try:
            variable = lift(x)
        except TypeError as error:
            raise TypeError(
                f"{self.operation}: argument {position} is a {type(x).__name__}. Give a number, an "
                "array or a Variable. Pass several as separate arguments, or make one vector of "
                "them with flatten_params."
            ) from error
        if not has_data(variable):
            raise ValueError(f"{self.operation}: argument {position} has no value. Give it one.")
        return floating(variable)

    def _result(self, y: Any, reads: DataReads) -> Variable:
        if y is None or isinstance(y, tuple | list | dict):
            raise TypeError(
                f"{self.operation}: f returned a {type(y).__name__}. Return one Variable: join "
                "several with F.stack or F.concat."
            )
        result = floating(y)
        used_data = any(comes_from(x, self.xs) for x in reads.variables)
        if used_data and not comes_from(result, self.xs):
            raise TypeError(
                f"{self.operation}: f took the data out of its argument, and no graph leads from "
                "the argument to the result. Compute with dezero.functions, not with NumPy, math "
                "or .data. To branch, compare the Variable itself, as in `if x < 0`."
            )
        return result

    def scalar(self) -> Variable:
        """y, after a check that it is one number."""
        if self.y.size != 1:
            raise ValueError(
                f"{self.operation}: f returned shape {self.y.shape}, not one number. "
                "Sum the result, or use jacobian for the derivatives of each element."
            )
        return self.y

    def returned(self, result: Variable) -> Any:
        """A result as the caller gets it: a Variable or an array, by the rule of this package."""
        if self.create_graph:
            return result
        if not self._took_variables:
            return result.data if result.ndim else result.data[()]
        # Under no_grad, an alias has no graph, and it refuses to be differentiated.
        return Alias()(result) if self._differentiable else constant(result)
