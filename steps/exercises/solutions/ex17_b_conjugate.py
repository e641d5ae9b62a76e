"""17b (implement): Newton's step without the Hessian

The solver never looks inside the matrix, so a function that multiplies by it is enough, and (H +
damping * I) v is H v + damping * v. The memory is that of a few vectors, whatever the size. With
much damping, d approaches -g / damping: a step of plain descent, at the rate 1 / damping.
"""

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
    _, g = dezero.value_and_grad(f)(p)
    return conjugate_gradients(lambda v: dezero.hvp(f, p, v) + damping * v, -g)
