"""`numpy.linalg`, where a Variable in always gives a Variable out."""

import numpy.linalg

from dezero.numpy._wrapping import forward_to

__getattr__, __dir__, __all__ = forward_to(numpy.linalg, globals())
