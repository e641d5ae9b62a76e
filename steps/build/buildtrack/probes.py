"""Tests and tools that the checks of several stages share."""

import gc
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from buildtrack.exam import Exam


def accepts(f: Callable[..., Any], name: str) -> bool:
    """Whether f can be given a keyword argument of this name."""
    parameters = inspect.signature(f).parameters
    return name in parameters or any(p.kind is p.VAR_KEYWORD for p in parameters.values())


def raises_value_error(f: Callable[..., Any], *arguments: Any) -> bool:
    try:
        f(*arguments)
    except ValueError:
        return True
    return False


@contextmanager
def no_cycle_collector() -> Iterator[None]:
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def two_outputs(exam: Exam, x: Any, gradients: type = object) -> Any:
    """`2 * x` and `3 * x` from one Function, whose backward must get the type `gradients`."""

    class TwoOutputs(exam.get("Function")):
        def forward(self, x: Any) -> Any:
            return x * 2.0, x * 3.0

        def backward(self, *gys: Any) -> Any:
            exam.require(len(gys) == 2, "`backward` should get one argument for each output.")
            exam.require(
                all(gy is not None for gy in gys),
                "`backward` got None for an output that was not used. It should get zeros, in the "
                "shape of that output.",
            )
            exam.require(
                all(isinstance(gy, gradients) for gy in gys),
                "The zeros for an unused output should now be a Variable, like any other gradient.",
            )
            for gy in gys:
                shape = np.shape(gy.data if isinstance(gy, exam.get("Variable")) else gy)
                exam.same(shape, x.data.shape, "The shape of the gradient of an output")
            return gys[0] * 2.0 + gys[1] * 3.0

    ys = TwoOutputs()(x)
    exam.require(
        isinstance(ys, tuple | list) and len(ys) == 2,
        "When `forward` returns a tuple of two arrays, the call should return two Variables.",
    )
    return ys


def restores(exam: Exam, name: str, is_active: Callable[[], bool]) -> None:
    """Require the context manager `name` to put its setting back, however its block ends."""
    manager = exam.get(name)
    exam.part("after the block", at=name)
    exam.require(not is_active(), f"{name} is still active after its block. Restore the setting.")

    exam.part("nested blocks", at=name)
    with manager():
        with manager():
            pass
        exam.require(
            is_active(),
            f"The end of an inner {name} block also ends the outer one. Restore the value that "
            "the setting had before, not a fixed value.",
        )
    exam.require(not is_active(), f"{name} is still active after two nested blocks.")

    exam.part("an exception in the block", at=name)
    with suppress(ZeroDivisionError):
        with manager():
            raise ZeroDivisionError
        exam.fail(f"{name} hides an exception from its block. Let the exception continue.")
    exam.require(
        not is_active(),
        f"After an exception in its block, {name} stays active. Restore the setting in `finally`.",
    )


def initial_weights(exam: Exam, layer: Any, **shapes: tuple[int, ...]) -> None:
    """Require a new layer to have these Parameters: zero vectors, and scaled random matrices."""
    kind = type(layer).__name__
    exam.require(isinstance(layer, exam.get("Layer")), f"{kind} should be a subclass of Layer.")
    for name, shape in shapes.items():
        p = getattr(layer, name, None)
        exam.require(
            isinstance(p, exam.get("Parameter")),
            f"`{kind}.{name}` should be a Parameter. An operation on a Parameter gives a plain "
            "Variable, so compute the initial array first, and make the Parameter last.",
        )
        exam.require(
            p.data.shape == shape,
            f"`{kind}.{name}` has shape {p.data.shape}, and here it should have shape {shape}.",
        )
        if len(shape) == 1:
            exam.same(p.data, np.zeros(shape), f"The initial `{kind}.{name}`")
            continue
        scale = shape[0] ** -0.5
        exam.require(
            abs(p.data.mean()) < 0.2 * scale and abs(p.data.std() / scale - 1) < 0.2,
            f"The initial `{kind}.{name}` has mean {p.data.mean():.3f} and standard deviation "
            f"{p.data.std():.3f}. With {shape[0]} rows, they should be near 0 and {scale:.3f}. "
            "Divide `np.random.randn` by the square root of the number of rows.",
        )
    count = len(list(layer.params()))
    exam.require(count == len(shapes), f"{kind} should have {len(shapes)} Parameters, not {count}.")
