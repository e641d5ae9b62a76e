"""18a (implement): The heat equation

The temperature u(x, t) along a rod satisfies u_t = k * u_xx. Here u_t is the derivative with
respect to the time t, and u_xx is the second derivative with respect to the position x. Write the
residual, u_t - k * u_xx, for a candidate function `u(x, t)`.

x and t are Variables of shape (points, 1), and the result must have that shape too. It will be part
of a loss, so it must be differentiable with respect to the Parameters that u uses.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.

from dezero import grad


def residual(u, x, t, k):
    raise NotImplementedError
