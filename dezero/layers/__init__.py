"""Operations that own parameters or state, imported by custom as `L`."""

from dezero.layers.base import Layer
from dezero.layers.linear import Linear
from dezero.layers.recurrent import LSTM, RNN

__all__ = ["LSTM", "RNN", "Layer", "Linear"]
