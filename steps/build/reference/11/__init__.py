"""A small deep learning framework."""

from .arithmetic import add, mul
from .config import no_grad
from .elementary import cos, exp, sin, square, tanh
from .function import Function
from .shapes import reshape, transpose
from .variable import Variable
