"""18a (implement): The heat equation

The temperature u(x, t) along a rod obeys u_t = k * u_xx: its slope in time is k times its curvature
in space. Write the residual, u_t - k * u_xx, for a candidate `u(x, t)`.

x and t are columns of Variables, with one row for each point, and so is the result. It will be part
of a loss, so it must be differentiable by whatever Parameters u uses.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.

from dezero import grad


def residual(u, x, t, k):
    raise NotImplementedError
