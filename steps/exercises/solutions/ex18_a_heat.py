"""18a (implement): The heat equation

One backward pass from u gives both first derivatives. A second pass, from u_x, gives u_xx. Both
passes need `create_graph=True`. Without it in the second pass, the values would be the same. But
training must differentiate through both passes to reach the weights.
"""

from dezero import grad


def residual(u, x, t, k):
    u_x, u_t = grad(u(x, t), [x, t], create_graph=True)
    (u_xx,) = grad(u_x, x, create_graph=True)
    return u_t - k * u_xx
