"""5a (predict): Choosing the learning rate

There is one parameter p, and the loss is c * p**2, with c > 0. Gradient descent starts from p, with
the learning rate `rate`. Without a loop, write the value of the parameter after n steps.

Then find two learning rates: the one that reaches the minimum in one step, and the one above which
the loss increases at every step.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.


def position(p, c, rate, n):
    return ...


def best_rate(c):
    return ...


def highest_rate(c):
    return ...
