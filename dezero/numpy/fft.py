"""`numpy.fft`, where a Variable in always gives a Variable out."""

import numpy.fft

from dezero.numpy._wrapping import forward_to

__getattr__, __dir__, __all__ = forward_to(numpy.fft, globals())
