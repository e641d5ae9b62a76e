"""1a (predict): The exact truncation error

(x + h)**3 is x**3 + 3 x**2 h + 3 x h**2 + h**3. Subtract x**3 and divide by h. The result is the
true derivative, 3 x**2, plus the error 3 x h + h**2.

In the central difference, the even powers of h are the same on both sides, so they cancel. The
error is only h**2. It comes from the term h**3, which a parabola does not have. So for a parabola,
the central difference is exact with any step.
"""


def one_sided_error(x, h):
    return 3 * x * h + h**2


def central_error(x, h):
    return h**2


EXACT_ON_PARABOLAS = "central"  # "one-sided" or "central"
