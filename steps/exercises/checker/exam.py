"""`Exam`: what the check of an exercise is written with."""

import ast
import copy
import inspect
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from types import ModuleType
from typing import Any, NoReturn

import numpy as np

import dezero
from checker.comparing import Tolerance, agree, shown, usual_fault, wrong_form, wrong_value
from checker.floats import raising
from checker.report import Wrong

Inputs = Callable[[], tuple[Any, ...]]
Mistakes = Mapping[str, Any]  # from a diagnosis to what an answer with that mistake gives

STAGES = ("runs", "shapes", "values")
ORDERS = ("first derivative", "second derivative", "third derivative")
CAUSES = {  # where gradcheck's own advice would not suit an exercise
    "gy": "Your gradient ignores the incoming gradient `gy`: did you multiply by it?",
    "data": "The first derivative is right, but it cannot be differentiated again: `backward` "
    "computes on arrays, which the graph does not record. Compute with `gy` and `self.inputs` "
    "themselves, not with their `.data` or with NumPy.",
    "cut": "Part of your computation bypasses the graph, so no gradient flows through it. Look "
    "for `.data`, `float(...)`, NumPy, `constant` or `no_grad`.",
}


class Exam:
    """One reader's file under examination. The first method that finds a fault ends the check.

    Draw every input from `rng`, which has a new seed each time.
    """

    def __init__(
        self, answer: ModuleType, tree: ast.Module, seed: int | None, announce: Callable[..., None]
    ) -> None:
        self.rng = np.random.default_rng(seed)
        self.line: int | None = None  # of the definition that is being examined
        self.explanations: list[tuple[type[BaseException], str, str]] = []
        self._answer, self._tree, self._announce = answer, tree, announce
        self._name = ""

    def stage(self, name: str) -> None:
        """Begin a stage. The reader is told which stages passed, and which one failed."""
        self._announce(name)

    def fail(self, message: str) -> NoReturn:
        raise Wrong(message)

    def require(self, condition: Any, message: str) -> None:
        if not condition:
            self.fail(message)

    def if_raised(self, kind: type[BaseException], message: str, containing: str = "") -> None:
        """From now on, add `message` to the report of such an exception."""
        self.explanations.insert(0, (kind, containing, message))

    def without_overflow(self) -> AbstractContextManager[None]:
        """Inside this block, an overflow or a division by zero raises FloatingPointError."""
        return raising(self._answer)

    def get(self, name: str) -> Any:
        """What the reader's file calls `name`, which may be "Class.method"."""
        found: Any = self._answer
        for part in name.split("."):
            if not hasattr(found, part):
                self.line = None
                self.fail(
                    f"Your code no longer defines `{name}`, and the check needs it by that name. "
                    "Was it renamed, indented or deleted?"
                )
            found = getattr(found, part)
        self._look_at(name)
        return found

    def function(self, name: str) -> Callable[..., Any]:
        """The reader's function or class of that name."""
        found = self.get(name)
        self.require(callable(found), f"`{name}` should be a function, and is {shown(found)}.")
        return found

    def operation(self, name: str, *settings: Any, **named: Any) -> Callable[..., Any]:
        """The reader's subclass of `dezero.Function`, as `lambda *xs: Name(*settings)(*xs)`."""
        found = self.get(name)
        is_function = isinstance(found, type) and issubclass(found, dezero.Function)
        self.require(is_function, f"`{name}` should be a subclass of dezero.Function.")

        def call(*xs: Any) -> Any:
            return found(*settings, **named)(*xs)

        call.__name__ = name
        return call

    def same(
        self,
        actual: Any,
        expected: Any,
        what: str,
        mistakes: Mistakes | None = None,
        *,
        rtol: float = 1e-6,
        atol: float = 1e-9,
    ) -> None:
        """Require one result to be right. `what` is its name at the start of a sentence."""
        wrong = {message: [value] for message, value in (mistakes or {}).items()}
        self._compare([actual], [expected], [what], wrong, Tolerance(rtol, atol))

    def values(
        self,
        f: Callable[..., Any],
        reference: Callable[..., Any],
        inputs: Inputs,
        mistakes: Mistakes | None = None,
        *,
        stage: str | None = None,
        what: str | None = None,
        variables: bool = False,
        trials: int = 4,
        rtol: float = 1e-6,
        atol: float = 1e-9,
    ) -> None:
        """Require `f(*inputs())` to equal `reference(*inputs())`, and to leave its inputs alone.

        These are the stages "runs", "shapes" and "values", or else the one named `stage`. Each of
        `mistakes` is a function like `reference`. With `variables`, f gets arrays of floats as
        Variables and must return Variables, while the other functions still get arrays.
        """
        runs, *later = [stage] * 3 if stage else STAGES
        self.stage(runs)
        self._look_at(f"{f.__name__}.forward", f.__name__)
        cases = [_as_tuple(inputs()) for _ in range(trials)]
        whats = [what or f"`{self._call_of(f, case)}`" for case in cases]
        actuals = [self._run(f, case, variables) for case in cases]
        expecteds = [reference(*copy.deepcopy(case)) for case in cases]
        wrong = {message: _results(g, cases) for message, g in (mistakes or {}).items()}
        self._compare(actuals, expecteds, whats, wrong, Tolerance(rtol, atol), later)

    def derivatives(
        self,
        f: Callable[..., Any],
        inputs: Inputs,
        causes: Mapping[str, str] | None = None,
        *,
        order: int = 2,
        stage: str | None = None,
    ) -> None:
        """Require f to pass `dezero.gradcheck`, in one stage for each order.

        `causes` maps a cause that gradcheck names, such as "sum_to", to a diagnosis of your own.
        """
        self._look_at(f"{f.__name__}.backward", f.__name__)
        for k in range(1, order + 1):
            self.stage(stage or ORDERS[k - 1])
            for attempts_left in reversed(range(5)):
                try:
                    dezero.gradcheck(f, *_as_tuple(inputs()), order=k)
                    break
                except dezero.GradcheckError as error:
                    if error.cause == "kink" and attempts_left:  # the point's fault, not f's
                        continue
                    if error.cause == "error" and error.__cause__:
                        raise error.__cause__ from None  # it knows the reader's line
                    self._look_at(f"{error.function}.backward")
                    self.fail(_explained(error, {**CAUSES, **(causes or {})}))

    def predict(
        self,
        name: str,
        truth: Callable[..., Any],
        inputs: Inputs,
        mistakes: Mistakes | None = None,
        **options: Any,
    ) -> None:
        """Require the reader's formula `name` to predict what `truth` measures."""
        self.values(
            self.function(name), truth, inputs, mistakes, **{"stage": name, "trials": 8, **options}
        )

    def choice(self, name: str, truth: Any, mistakes: Mistakes | None = None) -> None:
        """Require the reader's constant `name` to equal `truth`, which is never revealed."""
        self.stage(name)
        value, tolerance = self.get(name), Tolerance()
        self.require(value is not ..., f"`{name}` is still `...`. Replace it with your answer.")
        if not agree(value, truth, tolerance):
            known = (m for m, wrong in (mistakes or {}).items() if agree(value, wrong, tolerance))
            self.fail(f"`{name}` is not {shown(value)}. {next(known, 'Read the task again.')}")

    def _compare(
        self,
        actuals: list[Any],
        expecteds: list[Any],
        whats: list[str],
        mistakes: Mapping[str, list[Any]],
        tolerance: Tolerance,
        stages: list[str] | None = None,
    ) -> None:
        """Every comparison of numbers comes here, with one result for each trial."""

        def first(compare: Callable[..., str | None], *more: Any) -> str | None:
            found = (compare(*trial, *more) for trial in zip(actuals, expecteds, whats))
            return next(filter(None, found), None)

        def named() -> str:
            for message, results in mistakes.items():
                if all(agree(a, result, tolerance) for a, result in zip(actuals, results)):
                    return message
            return ""

        if stages:
            self.stage(stages[0])
        if problem := first(wrong_form):
            self.fail(f"{problem}\n{named()}".strip())
        if stages:
            self.stage(stages[1])
        if problem := first(wrong_value, tolerance):
            self.fail(f"{problem}\n{named() or usual_fault(actuals, expecteds)}".strip())

    def _run(self, f: Callable[..., Any], case: tuple[Any, ...], variables: bool) -> Any:
        given = copy.deepcopy(case)
        result = f(*(dezero.Variable(x) if variables and _is_float(x) else x for x in given))
        for before, after in zip(case, given):
            self.require(
                not isinstance(before, np.ndarray) or agree(after, before, Tolerance(0, 0)),
                "Your code changes an array that it is given, and its caller still needs that "
                "array. Write `x = x + ...` rather than `x += ...`, or work on a copy.",
            )
        for y in _as_tuple(result) if variables else ():
            self.require(
                not isinstance(y, np.ndarray | np.number | float),
                "The result is a plain array or number, so it is not in the graph. Compute it from "
                "the Variables, with their operators and dezero.functions.",
            )
        return result

    def _call_of(self, f: Callable[..., Any], case: tuple[Any, ...]) -> str:
        """As in "f(n=3, x)". Large arguments go by their names alone."""
        try:
            names = list(inspect.signature(f).bind(*case).arguments)
        except (TypeError, ValueError):
            names = []
        if len(names) != len(case) or names == ["xs"]:
            names = ["x"] if len(case) == 1 else [f"x{i}" for i in range(len(case))]
        arguments = [
            name if text.startswith(("a ", "an ")) or len(text) > 40 else f"{name}={text}"
            for name, text in zip(names, map(shown, case))
        ]
        name = self._name if f.__name__ == "<lambda>" else f.__name__
        return f"{name}({', '.join(arguments)})"

    def _look_at(self, *names: str) -> None:
        """Make the first of `names` that the file defines the location of the next message."""
        for name in names:
            node: Any = self._tree
            for part in name.split("."):
                body = getattr(node, "body", [])
                node = next((n for n in reversed(body) if _defines(n, part)), None)
            if node is not None:
                self.line, self._name = node.lineno, name
                return


def _defines(node: ast.stmt, name: str) -> bool:
    if isinstance(node, ast.Assign):
        return ast.unparse(node.targets[0]) == name
    return getattr(node, "name", None) == name


def _as_tuple(value: Any) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)


def _is_float(x: Any) -> bool:
    return isinstance(x, np.ndarray) and x.dtype.kind == "f"


def _results(mistake: Callable[..., Any], cases: list[tuple[Any, ...]]) -> list[Any]:
    results = []
    for case in cases:
        try:
            with np.errstate(all="ignore"):
                results.append(mistake(*copy.deepcopy(case)))
        except (ArithmeticError, ValueError, IndexError):  # a mistake need not work on every input
            results.append(...)
    return results


def _explained(error: dezero.GradcheckError, causes: Mapping[str, str]) -> str:
    advice = causes.get(error.cause, str(error).splitlines()[-1])
    if error.actual is None:
        return advice
    return (
        f"At one point, backpropagation through your code gives {error.actual:.6g}, but a finite "
        f"difference gives {error.expected:.6g}.\n{advice}"
    )
