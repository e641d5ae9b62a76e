"""A small deep learning framework."""

from .arithmetic import add, mul
from .backend import get_array_module, to_cpu, to_gpu
from .broadcasting import broadcast_to, sum, sum_to
from .config import no_grad, test_mode
from .data import DataLoader, Dataset
from .elementary import cos, exp, sin, square, tanh
from .function import Function
from .layers import Layer, Linear, Parameter
from .losses import log, log_softmax, softmax_cross_entropy
from .matrices import matmul, mean_squared_error
from .optimizers import SGD, Adam
from .recurrent import LSTM, RNN, sigmoid
from .regularization import dropout
from .shapes import reshape, transpose
from .variable import Variable
