"""20a (implement): The Runge-Kutta method

Each of the four points starts from y, because they are used only to evaluate derivatives. The
weights 1, 2, 2 and 1 add up to 6. Halving h divides the error of a whole simulation by 16. For the
midpoint method, it divides the error by only 4. We need no backward, because each operation in the
step already has one.
"""


def step(f, y, h):
    k1 = f(y)
    k2 = f(y + h / 2 * k1)
    k3 = f(y + h / 2 * k2)
    k4 = f(y + h * k3)
    return y + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
