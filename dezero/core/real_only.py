"""How an operation declares that it is not defined for complex numbers.

A holomorphic operation, such as a product or `exp`, needs no declaration: its formulas hold for
complex numbers too. One that compares values must refuse them. See also `complex_parts.py`.
"""

import functools
from typing import Any

from dezero.backend.accumulation import Method


def require_real(what: str, *xs: Any) -> None:
    """Raise if one of these arrays or Variables is complex."""
    for x in xs:
        if hasattr(x, "dtype") and x.dtype.kind == "c":
            raise TypeError(
                f"{what} is not supported for complex numbers, and an input is {x.dtype}. Give it "
                "real values, such as z.real, z.imag or abs(z)."
            )


def real_only(forward: Method) -> Method:
    """Make a `forward` refuse complex inputs."""

    @functools.wraps(forward)
    def wrapper(self: Any, *xs: Any, **named: Any) -> Any:
        require_real(type(self).__name__, *xs, *named.values())
        return forward(self, *xs, **named)

    return wrapper  # type: ignore[return-value]
