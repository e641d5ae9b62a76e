"""1c (repair): A slope that is too steep

The two points are 2h apart, so that is the run to divide the rise by.
"""


def slope(f, x, h=1e-5):
    return (f(x + h) - f(x - h)) / (2 * h)
