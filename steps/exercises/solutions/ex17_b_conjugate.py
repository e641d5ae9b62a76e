"""17b (implement): Newton's step without the Hessian

The solver never reads the entries of the matrix, so a function that multiplies by it is enough.
That product is H v + damping * v. The method stores only a few vectors. With a large damping, d
approaches -g / damping, which is a step of gradient descent with the learning rate 1 / damping.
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
    g = dezero.gradient(f)(p)
    return conjugate_gradients(lambda v: dezero.hvp(f, p, v) + damping * v, -g)
