"""1a (predict): The exact truncation error

For f(x) = x**3, you can find the truncation error exactly. The error is the estimate minus the true
derivative. Expand (x + h)**3 on paper. Then write the errors of the one-sided and the central
difference, as simplified expressions in x and h. In Python, a power is written with **.

Finally, say which of the two methods has no truncation error for any parabola.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.


def one_sided_error(x, h):
    return ...


def central_error(x, h):
    return ...


EXACT_ON_PARABOLAS = ...  # "one-sided" or "central"
