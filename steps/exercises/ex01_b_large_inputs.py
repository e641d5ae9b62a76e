"""1b (repair): A step for large inputs

The function `slope` estimates a derivative with the central difference, using the step from the
chapter. It gives ten correct digits near x = 1. But for the logarithm, it gives few correct digits
at x = 1e8. At x = 1e12 it returns 0, although the derivative is 1e-12.

Make it work for large positive and large negative x. It must still work for small x and at 0.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.


def slope(f, x):
    h = 1e-5
    return (f(x + h) - f(x - h)) / (2 * h)
