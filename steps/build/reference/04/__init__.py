"""A small deep learning framework."""

from .arithmetic import add, mul
from .elementary import exp, square
from .function import Function
from .variable import Variable
