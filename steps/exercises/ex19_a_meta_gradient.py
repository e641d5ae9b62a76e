"""19a (predict): MAML with one weight

A model has a single weight w. Its support loss is c * (w - a)**2 / 2, and its query loss is
(w - b)**2 / 2. It takes `steps` steps of descent on the support loss, at the given rate.

Write the adapted weight, and then the derivative of the query loss at that weight by the weight w
that it started from. Both are plain arithmetic.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.


def adapted(w, a, c, rate, steps):
    return ...


def meta_gradient(w, a, b, c, rate, steps):
    return ...
