"""1a (predict): The error, exactly

(x + h)**3 is x**3 + 3 x**2 h + 3 x h**2 + h**3. Take away x**3 and divide by h: beside the true
slope 3 x**2, there remains 3 x h + h**2.

In the central difference the even powers of h are the same on both sides and cancel, which leaves
h**2 alone. That term came from h**3, and a parabola has none, so there the central difference is
exact for any step.
"""


def one_sided_error(x, h):
    return 3 * x * h + h**2


def central_error(x, h):
    return h**2


EXACT_ON_PARABOLAS = "central"  # "one-sided" or "central"
