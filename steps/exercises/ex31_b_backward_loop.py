"""31b (repair): A backward loop that is almost correct

A population u grows by u = u + rate * u * (1 - u) in each step. `gradients` should return the
derivatives of the final u with respect to the first u and with respect to the rate. It stores the
carries, and then goes through the steps backward.

Its results are close to finite differences when the rate is small, and clearly wrong when the rate
is large. Find the one mistake.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.

import dezero


def advance(u, rate):
    return u + rate * u * (1 - u)


def gradients(start, rate, steps):
    carries = [start]
    for _ in range(steps):
        carries.append(advance(carries[-1], rate))

    gu, grate = 1.0, 0.0
    for t in reversed(range(steps)):
        gu, contribution = dezero.vjp(advance, (carries[t + 1], rate), gu)
        grate += contribution
    return gu, grate
