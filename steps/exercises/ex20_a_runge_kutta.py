"""20a (implement): The Runge-Kutta method

The fitted constants are only as accurate as the solver. The classical Runge-Kutta method takes one
step of length h for dy/dt = f(y). It evaluates the derivative f at four points:

    k1  at y
    k2  half a step from y, along k1
    k3  half a step from y, along k2
    k4  a whole step from y, along k3

It then takes a whole step from y along their weighted mean, with the weights 1, 2, 2 and 1. Write
that step. y and h are Variables, and the result must be differentiable with respect to both.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.


def step(f, y, h):
    raise NotImplementedError
