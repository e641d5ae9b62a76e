"""Dropout as a layer."""

from dezero.core import Operand, Variable, lift
from dezero.functions.dropout import check_ratio, dropout
from dezero.layers.base import Layer


class Dropout(Layer):
    """`F.dropout` as a layer. It returns x unchanged in test mode, and when the ratio is 0."""

    def __init__(self, dropout_ratio: float = 0.5) -> None:
        check_ratio(dropout_ratio)
        self.dropout_ratio = dropout_ratio

    def forward(self, x: Operand) -> Variable:
        return dropout(x, self.dropout_ratio) if self.dropout_ratio else lift(x)
