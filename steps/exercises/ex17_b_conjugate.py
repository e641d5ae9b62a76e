"""17b (implement): Newton's step without the Hessian

The conjugate gradient method solves H d = b, using only products of H with vectors. It requires
that all eigenvalues of H are positive. For n unknowns, it needs at most n products. The method is
given below.

Write `newton_step(f, p, damping)`, which returns the array d for which

    (H + damping * I) d = -g

Here g and H are the gradient and the Hessian of the function f at the array p, and I is the
identity matrix. Do not compute H itself. `dezero.hvp(f, p, v)` gives H times v.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.

import numpy as np

import dezero


def conjugate_gradients(multiply, b):
    """The d for which multiply(d) is b."""
    d, remainder, direction = np.zeros_like(b), b, b
    for _ in range(len(b)):
        if remainder @ remainder <= 1e-20 * (b @ b):
            break
        product = multiply(direction)
        length = (remainder @ remainder) / (direction @ product)
        d = d + length * direction
        old, remainder = remainder, remainder - length * product
        direction = remainder + (remainder @ remainder) / (old @ old) * direction
    return d


def newton_step(f, p, damping):
    raise NotImplementedError
