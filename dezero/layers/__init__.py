"""Layers: operations that own parameters or state, usually imported as `L`."""

from dezero.layers.base import Layer as Layer
from dezero.layers.cells import GRUCell as GRUCell, LSTMCell as LSTMCell, RNNCell as RNNCell
from dezero.layers.convolutional import Conv1d as Conv1d, Conv2d as Conv2d, Deconv2d as Deconv2d
from dezero.layers.dropout import Dropout as Dropout
from dezero.layers.embedding import EmbedID as EmbedID
from dezero.layers.linear import Linear as Linear
from dezero.layers.normalization import (
    BatchNorm as BatchNorm,
    GroupNorm as GroupNorm,
    LayerNorm as LayerNorm,
    RMSNorm as RMSNorm,
)
from dezero.layers.recurrent import LSTM as LSTM, RNN as RNN
from dezero.layers.transformer import (
    MultiHeadAttention as MultiHeadAttention,
    TransformerBlock as TransformerBlock,
)

__all__ = [name for name, x in globals().items() if callable(x)]

# The book's module imports these, so programs can import them from here. They are not in __all__.
from dezero.backend.shapes import pair as pair
from dezero.core import Parameter as Parameter
