"""The embedding layer, which maps integer ids to vectors."""

from typing import Any

import numpy as np

from dezero.core import Operand, Parameter, Variable
from dezero.functions import embed_id
from dezero.layers.base import Layer
from dezero.layers.init import check_sizes, random_weights


class EmbedID(Layer):
    """A learned vector of `out_size` numbers for each id from 0 to `in_size` - 1.

    As in the book, W is initialized with standard normal values, and is float64 by default.
    """

    def __init__(self, in_size: int, out_size: int, *, dtype: Any = np.float64) -> None:
        check_sizes(self, in_size=in_size, out_size=out_size)
        self.W = Parameter(random_weights((in_size, out_size), 1, dtype), name="W")

    def forward(self, x: Operand) -> Variable:
        return embed_id(x, self.W)
