"""1a (predict): The error, exactly

For f(x) = x**3 the truncation error can be found exactly. Multiply out (x + h)**3 on paper, and
write the errors of the one-sided and the central difference, each the estimate minus the true
slope, as plain arithmetic on x and h, simplified as far as it goes. Then say which of the two has
no truncation error on any parabola.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.


def one_sided_error(x, h):
    return ...


def central_error(x, h):
    return ...


EXACT_ON_PARABOLAS = ...  # "one-sided" or "central"
