"""How an operation declares that it is not defined for complex numbers.

A holomorphic operation, such as a product or `exp`, needs no declaration: its formulas hold for
complex numbers too. One that compares values or measures their size must refuse them.
"""

import functools
from typing import Any

from dezero.backend.accumulation import Method


def require_real(what: str, *xs: Any) -> None:
    """Raise if one of these arrays or Variables is complex."""
    for x in xs:
        if hasattr(x, "dtype") and x.dtype.kind == "c":
            raise TypeError(
                f"{what} is not supported for complex numbers, and an input is {x.dtype}. Keep the "
                "real and imaginary parts in two real arrays, and write the formula with those."
            )


def real_only(forward: Method) -> Method:
    """Make a `forward` refuse complex inputs."""

    @functools.wraps(forward)
    def wrapper(self: Any, *xs: Any, **named: Any) -> Any:
        require_real(type(self).__name__, *xs, *named.values())
        return forward(self, *xs, **named)

    return wrapper  # type: ignore[return-value]


def real_only_gradient(backward: Method) -> Method:
    """Make a `backward` refuse complex inputs, if only the value is right for them."""

    @functools.wraps(backward)
    def wrapper(self: Any, *gys: Any, **named: Any) -> Any:
        require_real(f"The gradient of {type(self).__name__}", *self.inputs)
        return backward(self, *gys, **named)

    return wrapper  # type: ignore[return-value]
