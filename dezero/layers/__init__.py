"""Layers: operations that own parameters or state, usually imported as `L`."""

from dezero.layers.base import Layer
from dezero.layers.cells import GRUCell, LSTMCell, RNNCell
from dezero.layers.convolutional import Conv2d, Deconv2d
from dezero.layers.dropout import Dropout
from dezero.layers.embedding import EmbedID
from dezero.layers.linear import Linear
from dezero.layers.normalization import BatchNorm, LayerNorm
from dezero.layers.recurrent import LSTM, RNN
from dezero.layers.transformer import MultiHeadAttention, TransformerBlock

__all__ = [
    "LSTM",
    "RNN",
    "BatchNorm",
    "Conv2d",
    "Deconv2d",
    "Dropout",
    "EmbedID",
    "GRUCell",
    "LSTMCell",
    "Layer",
    "LayerNorm",
    "Linear",
    "MultiHeadAttention",
    "RNNCell",
    "TransformerBlock",
]
