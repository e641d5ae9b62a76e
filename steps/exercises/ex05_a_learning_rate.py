"""5a (predict): How long a step?

Take a single parameter p, and the loss c * p**2 with c > 0. Gradient descent starts from p and uses
the learning rate `rate`. Without a loop, write where it is after n steps. Then find the rate that
reaches the minimum in one step, and the rate above which the loss grows at every step.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.


def position(p, c, rate, n):
    return ...


def best_rate(c):
    return ...


def highest_rate(c):
    return ...
