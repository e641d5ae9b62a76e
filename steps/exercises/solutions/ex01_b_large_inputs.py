"""1b (repair): A step that does not suit every input

A float has sixteen digits wherever its point is, so floats near x are about 2e-16 * |x| apart. At
1e12 that is 1e-4, and a step of 1e-5 rounds away to nothing. The chapter's best step was really
1e-5 times the size of x, which happened to be 1.

A step in pure proportion to x would be 0 at x = 0, so we do not let the scale fall below 1.
"""


def slope(f, x):
    h = 1e-5 * max(1.0, abs(x))
    return (f(x + h) - f(x - h)) / (2 * h)
