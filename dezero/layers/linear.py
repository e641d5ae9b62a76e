"""The fully connected layer."""

from typing import Any

import numpy as np

from dezero.core import Operand, Parameter, Variable, extend, lift
from dezero.functions.linear import linear
from dezero.layers.base import Layer, follow_first_input
from dezero.layers.init import check_nobias, check_sizes, initialize, random_weights


class Linear(Layer):
    """x @ W + b over the last axis of x. Without `in_size`, the first call initializes W."""

    def __init__(
        self,
        out_size: int,
        nobias: bool = False,
        dtype: Any = np.float32,
        in_size: int | None = None,
    ) -> None:
        check_sizes(self, out_size=out_size)
        check_nobias(self, nobias)
        self.in_size, self.out_size, self.dtype = in_size, out_size, dtype
        self.W = Parameter(None, name="W")
        self.b = None if nobias else Parameter(np.zeros(out_size, dtype), name="b")
        if in_size is not None:
            self._initialized_weight(in_size)

    @property
    def in_size(self) -> int | None:
        """The number of input features, or None if it is not known yet. Loading weights sets it."""
        return self._in_size if not extend.has_data(self.W) else len(self.W)

    @in_size.setter
    def in_size(self, size: int | None) -> None:
        self._in_size = size

    def _expected_shapes(self) -> dict[str, tuple[int | None, ...]]:
        return {"W": (self.in_size, self.out_size), "b": (self.out_size,)}

    def _initialized_weight(self, in_size: int) -> Parameter:
        """Return W, after initializing it if it has no values yet."""
        if not extend.has_data(self.W):
            check_sizes(self, in_size=in_size)
            initialize(self.W, random_weights((in_size, self.out_size), in_size, self.dtype))
        return self.W

    def forward(self, x: Operand) -> Variable:
        x = lift(x)
        if x.ndim == 0:
            raise ValueError("Linear was given a scalar. Reshape it to (1, 1): (batch, features).")
        follow_first_input(self, self.W, x)
        return linear(x, self._initialized_weight(x.shape[-1]), self.b)
