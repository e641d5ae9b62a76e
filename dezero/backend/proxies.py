"""Base classes for objects that take the place of arrays while a program is traced."""

from typing import Any


class ArrayProxy:
    """A wrapper of a real array, `concrete`. A Variable that is made from it holds that array."""

    __slots__ = ("concrete",)
    concrete: Any


class SymbolicArray:
    """An array without values. It supplies what NumPy's dispatch protocols do not cover."""

    __slots__ = ()

    def strided(self, shape: tuple[int, ...], strides: tuple[int, ...]) -> Any:
        """See `backend.strided`."""
        raise NotImplementedError

    def prefers_blocks(self) -> bool:
        """Whether `backend.in_blocks` should split this array."""
        raise NotImplementedError
