"""19a (predict): MAML with one weight

A model has a single weight w. Its support loss is c * (w - a)**2 / 2, and its query loss is
(w - b)**2 / 2. It takes `steps` steps of gradient descent on the support loss, with the learning
rate `rate`.

In `adapted`, write a formula for the adapted weight. In `meta_gradient`, write the derivative of
the query loss after adaptation, with respect to the initial weight w.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.


def adapted(w, a, c, rate, steps):
    return ...


def meta_gradient(w, a, b, c, rate, steps):
    return ...
