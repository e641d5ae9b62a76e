"""18a (implement): The heat equation

One sweep from u gives both first derivatives, and a second sweep from u_x gives u_xx. Every sweep
is recorded, the last one too: the values would be the same without that, but training has to go
back through them to reach the weights.
"""

from dezero import grad


def residual(u, x, t, k):
    u_x, u_t = grad(u(x, t), [x, t], create_graph=True)
    (u_xx,) = grad(u_x, x, create_graph=True)
    return u_t - k * u_xx
