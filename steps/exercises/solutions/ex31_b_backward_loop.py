"""31b (repair): A backward loop that is almost correct

carries[t] is the input of step t, and carries[t + 1] is its output. The derivatives of a step must
be evaluated at its input. With a small rate, the two values are nearly equal, so the wrong gradient
was nearly correct. A gradient check should therefore use a large rate, where such a mistake is easy
to see.
"""

import dezero


def advance(u, rate):
    return u + rate * u * (1 - u)


def gradients(start, rate, steps):
    carries = [start]
    for _ in range(steps):
        carries.append(advance(carries[-1], rate))

    gu, grate = 1.0, 0.0
    for t in reversed(range(steps)):
        gu, contribution = dezero.vjp(advance, (carries[t], rate), gu)
        grate += contribution
    return gu, grate
