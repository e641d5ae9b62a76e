"""1c (repair): A slope that is too steep

`slope` should estimate the derivative of f at x from two points, one on each side. Its results
look plausible, and are wrong. Find the one mistake.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.


def slope(f, x, h=1e-5):
    return (f(x + h) - f(x - h)) / h
