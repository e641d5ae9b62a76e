"""NumPy, for what NumPy cannot pass on to a Variable: `import dezero.numpy as np`.

Every name is NumPy's, and does the same on arrays. With Variables there are two differences:

- Lists of Variables keep their graph, as in `np.array([a, b])` or `np.sum([a, b])`.
- A Variable in always gives a Variable out, also where no gradient is wanted.
"""

import numpy

from dezero.numpy import fft as fft, linalg as linalg
from dezero.numpy._wrapping import Joiner, forward_to

__getattr__, __dir__, __all__ = forward_to(numpy, globals())
r_, c_ = Joiner(numpy.r_, by_columns=False), Joiner(numpy.c_, by_columns=True)
