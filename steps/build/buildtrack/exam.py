"""`Exam`: what the check of a stage is written with.

A check uses only the interface that the lessons state. It must accept every later stage too, so it
takes a gradient as an array or as a Variable, and never reads what a Function has stored.
"""

import inspect
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

import numpy as np
from checker.comparing import Tolerance, agree, shown, usual_fault, wrong_form, wrong_value
from checker.report import Wrong

from buildtrack.catalog import NOT_YET, PACKAGE

Mistakes = Mapping[str, Any]  # from a diagnosis to the result that this mistake gives

ARRAYS_AND_VARIABLES = (
    "A Variable is used where an array is needed. `forward` computes on arrays, so give it the "
    "`data` of each input. `backward` computes on arrays before stage 10. From then on it uses "
    "Variables and your own functions, and not NumPy's."
)
ONE_OR_A_TUPLE = (
    "`forward` and `backward` return one value, or a tuple (not a list) of several. A loop over "
    "one array goes through its rows, so put a single result in a tuple before the loop."
)
FORGOT_GY = (
    "This would be right if `gy` were 1. The chain rule multiplies the local derivative by `gy`, "
    "the gradient that arrives from the output."
)
LEFT_THE_GRAPH = (
    "The first derivative is right, but part of it was computed outside the graph. In `backward`, "
    "compute with `gy` and the input or output Variables themselves. `.data`, a saved array, a "
    "NumPy function and a new Variable made from an array have no link to the input."
)


def numerical_gradient(f: Callable[..., float], arrays: Sequence[Any], h: float) -> list[Any]:
    """The gradient of `f(*arrays)` with respect to each array, by central differences."""
    arrays = [np.array(x, dtype=float) for x in arrays]
    gradients = [np.zeros_like(x) for x in arrays]
    for x, gradient in zip(arrays, gradients):
        for index in np.ndindex(x.shape):
            middle = x[index]
            x[index] = middle + h
            above = f(*arrays)
            x[index] = middle - h
            gradient[index] = (above - f(*arrays)) / (2 * h)
            x[index] = middle
    return gradients


class Exam:
    """The reader's package during one check. The first method that finds a fault ends the check."""

    def __init__(
        self, package: ModuleType, seed: int | None, announce: Callable[..., None]
    ) -> None:
        self.package, self.rng = package, np.random.default_rng(seed)
        self.place: tuple[str | None, int | None] = None, None  # the definition being examined
        self.explanations: dict[str, str] = {}  # from a pattern in an exception to advice
        self._announce = announce

    def part(self, name: str, at: str | None = None) -> None:
        """Begin a part of the check. A failure in it points to the definition of `at`."""
        self._announce(name)
        self.explanations = {}
        if at:
            self.look_at(at)

    def fail(self, message: str) -> NoReturn:
        raise Wrong(message)

    def require(self, condition: Any, message: str) -> None:
        if not condition:
            self.fail(message)

    def not_yet(self, reason: str) -> NoReturn:
        """End the check because the code is still that of the stage before."""
        self.fail(f"{NOT_YET} {reason}")

    def if_raised(self, pattern: str, advice: str) -> None:
        """Until the next part, add `advice` to an exception whose "Type: message" matches."""
        self.explanations[pattern] = advice

    def has(self, name: str) -> bool:
        return self._find(name) is not None

    def begin(self, *names: str) -> None:
        """Take a package that defines none of these names as not having begun the stage."""
        self.part("names")
        if not any(self.has(name) or self._module_with(name) for name in names):
            listed = ", ".join(f"`{name}`" for name in names)
            self.not_yet(f"In it, you will write {listed}.")

    def get(self, name: str) -> Any:
        """What the package calls `name`, which may be "Class.method"."""
        found = self._find(name)
        if found is None or isinstance(found, ModuleType):
            self.place = None, None
            if "." not in name and (module := self._module_with(name)):
                self.fail(
                    f"`{name}` is in {module}, but the check needs `{PACKAGE}.{name}`. Add "
                    f"`from {module.removeprefix(PACKAGE)} import {name}` to __init__.py."
                )
            self.fail(
                f"`{PACKAGE}.{name}` is not defined yet. Write it as the lesson describes. If it "
                "is in another file, import it in __init__.py."
            )
        return found

    def look_at(self, name: str, method: str = "") -> None:
        """Point to `name`. With `method`, prefer that method of a class with a similar name."""
        found = self._find(name)
        for module in self._modules() if method else []:
            for key, value in vars(module).items():
                if isinstance(value, type) and key.lower() == name.replace("_", "").lower():
                    found = vars(value).get(method, found)
        if isinstance(found, type):
            found = next(filter(inspect.isfunction, vars(found).values()), None)
        code = getattr(inspect.unwrap(getattr(found, "fget", found)), "__code__", None)
        is_own = code and Path(self.package.__file__).parent in Path(code.co_filename).parents
        self.place = (code.co_filename, code.co_firstlineno) if is_own else (None, None)

    def numbers(self, *shape: int) -> np.ndarray:
        """Random numbers that are safe to divide by, and to take the logarithm of."""
        return np.asarray(self.rng.uniform(0.5, 1.5, shape))

    def variable(self, array: Any) -> Any:
        return self.get("Variable")(np.array(array))

    def scale(self, x: Any, factor: Any, on_backward: Callable[[], Any] = lambda: None) -> Any:
        """`x * factor`, by a Function of the check's own. It works on both kinds of gradient."""

        class Scale(self.get("Function")):
            def forward(self, x: Any) -> Any:
                return x * factor

            def backward(self, gy: Any) -> Any:
                on_backward()
                return gy * factor

        return Scale()(x)

    def data(self, y: Any, what: str) -> np.ndarray:
        """The array in a result, which must be a Variable."""
        self.require(y is not None, f"The result of {what} is None. Is a `return` missing?")
        self.require(
            not isinstance(y, tuple | list),
            f"The result of {what} should be one Variable, not a {type(y).__name__}. With one "
            f"output, `__call__` should return that output itself.\n{ONE_OR_A_TUPLE}",
        )
        self.require(
            isinstance(y, self.get("Variable")),
            f"The result of {what} should be a Variable, and its type is {type(y).__name__}.",
        )
        self.require(
            not isinstance(y.data, np.generic | float),
            f"The data of {what} is a {type(y.data).__name__}, and should be an array. NumPy "
            "returns a scalar for a 0-dimensional input. `np.asarray` makes it an array again.",
        )
        self.require(
            isinstance(y.data, np.ndarray),
            f"The data of {what} should be a NumPy array, and its type is {type(y.data).__name__}.",
        )
        self.require(
            y.data.dtype != object,
            f"The data of {what} holds Python objects, not numbers. Does `forward` return nothing, "
            "or was a Variable put inside a Variable?",
        )
        return y.data

    def grad(self, x: Any, what: str) -> np.ndarray:
        """The gradient in x, as an array. `what` is like "the gradient of `x * x`"."""
        self.require(
            x.grad is not None,
            f"After the backward pass, {what} is still None. Does every `backward` return its "
            "result, and does the pass reach every input? Taking `.data` in the middle of a "
            "computation also cuts the graph.",
        )
        gradient = np.asarray(x.grad.data if isinstance(x.grad, self.get("Variable")) else x.grad)
        self.require(
            gradient.dtype != object or all(item is not None for item in gradient.flat),
            f"There is None, not a number, in {what}. A `forward` that the backward pass uses "
            "returns nothing. Note that `np.add.at` changes its first argument, and returns None.",
        )
        self.require(
            gradient.dtype != object,
            f"There are Python objects, not numbers, in {what}. {ARRAYS_AND_VARIABLES}",
        )
        return gradient

    def same(
        self,
        actual: Any,
        expected: Any,
        what: str,
        mistakes: Mistakes | None = None,
        *,
        otherwise: str = "",
        tolerance: float = 1e-6,
    ) -> None:
        """Require a result to be right. `otherwise` is the advice if none of `mistakes` fits."""
        what, close = what[0].upper() + what[1:], Tolerance(tolerance, tolerance)
        form = wrong_form(actual, expected, what)
        if problem := form or wrong_value(actual, expected, what, close):
            known = (
                text for text, wrong in (mistakes or {}).items() if agree(actual, wrong, close)
            )
            advice = next(known, otherwise) or ("" if form else usual_fault([actual], [expected]))
            self.fail(f"{problem}\n{advice}".strip())

    def same_grad(self, x: Any, expected: Any, what: str, *mistakes: Mistakes, **more: Any) -> None:
        self.same(self.grad(x, what), expected, what, *mistakes, **more)

    def operation(
        self,
        text: str,
        f: Callable[..., Any],
        formula: Callable[..., Any],
        *arrays: np.ndarray,
        at: str,
        order: int = 2,
        values: Mistakes | None = None,
        gradients: Mistakes | None = None,
        otherwise: str = "",
    ) -> None:
        """Require `f` on Variables to match `formula` on arrays, and its derivatives up to `order`.

        `values` maps a diagnosis to a wrong result, and `gradients` maps one to a function from
        `gy` to a wrong gradient. `otherwise` is the advice for any other wrong gradient.
        """
        self.look_at(at, "forward")
        xs = [self.variable(x) for x in arrays]
        y, expected = f(*xs), np.asarray(formula(*arrays))
        self.same(self.data(y, text), expected, text, values)
        self._unchanged(xs, arrays, text)
        if order < 1:
            return

        def gradient(weights: Any) -> list[Any]:
            return numerical_gradient(lambda *xs: np.sum(weights * formula(*xs)), arrays, 1e-6)

        self.look_at(at, "backward")
        gy = self.numbers(*expected.shape) + 1  # never 1, so that a forgotten gy shows
        self.scale(y, gy).backward()
        right, without_gy = gradient(gy), gradient(1.0)
        for i, x in enumerate(xs):
            what = f"the gradient of {text}{_with_respect_to(i, xs)}"
            known = {advice: wrong(gy) for advice, wrong in (gradients or {}).items()}
            known[FORGOT_GY] = without_gy[i]
            if len(xs) == 2 and arrays[0].shape == arrays[1].shape:
                known["That is the gradient of the other input. Check the order."] = right[1 - i]
            self.same_grad(x, right[i], what, known, otherwise=otherwise, tolerance=1e-5)
        self._unchanged(xs, arrays, text)
        if order > 1:
            self._second_derivative(text, f, formula, arrays, gy)

    def _second_derivative(
        self, text: str, f: Any, formula: Any, arrays: Sequence[np.ndarray], weights: np.ndarray
    ) -> None:
        """A Hessian-vector product of `weights * y * y`. The square makes `gy` depend on x."""
        xs, vs = [self.variable(x) for x in arrays], [self.numbers(*x.shape) for x in arrays]
        y = f(*xs)
        self.scale(y * y, weights).backward(create_graph=True)
        firsts = [x.grad for x in xs]
        for x in xs:
            x.cleargrad()
        for first, v in zip(firsts, vs):
            self.require(
                getattr(first, "creator", None) is not None,
                f"With create_graph=True, the gradient of {text} has no creator, so it cannot be "
                f"differentiated again.\n{LEFT_THE_GRAPH}",
            )
            self.scale(first, v).backward()

        def along_v(*xs: np.ndarray, h: float = 1e-4) -> float:
            above, below = (formula(*[x + s * v for x, v in zip(xs, vs)]) for s in (h, -h))
            return np.sum(weights * (above + below) * (above - below)) / (2 * h)

        for i, expected in enumerate(numerical_gradient(along_v, arrays, 1e-4)):
            what = f"a second derivative that goes through {text}{_with_respect_to(i, xs)}"
            self.require(xs[i].grad is not None, f"There is no {what[2:]}.\n{LEFT_THE_GRAPH}")
            self.same_grad(xs[i], expected, what, otherwise=LEFT_THE_GRAPH, tolerance=1e-3)

    def _unchanged(self, xs: list[Any], arrays: Sequence[np.ndarray], text: str) -> None:
        for x, before in zip(xs, arrays):
            self.require(
                np.array_equal(x.data, before),
                f"{text} changes its input, which was {shown(before)}. Other operations still "
                "need that array. Write `x = x - ...` rather than `x -= ...`.",
            )

    def _find(self, name: str) -> Any:
        found: Any = self.package
        for part in name.split("."):
            found = getattr(found, part, None)
        return found

    def _modules(self) -> list[ModuleType]:
        return [module for name, module in sys.modules.items() if name.split(".")[0] == PACKAGE]

    def _module_with(self, name: str) -> str | None:
        """The module that defines `name`, even if nothing imports that module."""
        folder = Path(self.package.__file__).parent
        for file in sorted(set(folder.rglob("*.py")) - {folder / "__init__.py"}):
            if re.search(rf"^(def|class) {name}\b".encode(), file.read_bytes(), re.MULTILINE):
                return ".".join([PACKAGE, *file.relative_to(folder).with_suffix("").parts])
        return None


def _with_respect_to(i: int, xs: list[Any]) -> str:
    return f" with respect to input {i + 1} of {len(xs)}" if len(xs) > 1 else ""
