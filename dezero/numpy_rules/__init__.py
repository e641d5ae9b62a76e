"""NumPy's functions, written with Variable operations. Importing this package registers them.

Most are a few lines on top of other operations, and so need no backward of their own. Each has the
name and the parameters of the function in NumPy. `registry.py` says how its arguments arrive.
"""

from dezero.numpy_rules import (  # noqa: F401
    casting,
    creation,
    differences,
    elementwise,
    fft,
    indexing,
    joining,
    linalg,
    ordering,
    products,
    reductions,
    selection,
    shapes,
)
