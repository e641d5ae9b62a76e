"""1b (repair): A step for large inputs

A float has about sixteen significant digits, so floats near x are about 2e-16 * |x| apart. At 1e12,
that distance is 1e-4, and a step of 1e-5 is lost to rounding. The best step is really 1e-5 times
the size of x. In the chapter, that size was 1.

A step that is proportional to x would be 0 at x = 0. So we use a scale of at least 1.
"""


def slope(f, x):
    h = 1e-5 * max(1.0, abs(x))
    return (f(x + h) - f(x - h)) / (2 * h)
