"""20a (implement): A better solver

A fit is only as good as its solver. The classical Runge-Kutta method takes one step of dy/dt = f(y)
by looking at four slopes:

    k1  at y
    k2  half a step from y, along k1
    k3  half a step from y, along k2
    k4  a whole step from y, along k3

It then takes a whole step from y along their weighted mean, in which k2 and k3 count twice. Write
that step. y and h are Variables, and gradients must reach both.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.


def step(f, y, h):
    raise NotImplementedError
