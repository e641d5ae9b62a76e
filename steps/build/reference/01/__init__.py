"""A small deep learning framework."""

from .elementary import exp, square
from .function import Function
from .variable import Variable
