"""20a (implement): A better solver

Each trial point starts from y again: the trials only find slopes. The weights 1, 2, 2, 1 add up to
6. Halving h cuts the error of a whole simulation sixteenfold, against fourfold for the midpoint
method. There is no backward to write, since the step is made of operations that have one.
"""


def step(f, y, h):
    k1 = f(y)
    k2 = f(y + h / 2 * k1)
    k3 = f(y + h / 2 * k2)
    k4 = f(y + h * k3)
    return y + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
