"""18b (repair): A hard constraint on the initial velocity

By the product rule, the derivative of s * net(t) at s = 0 is net(t0). The network can give that any
value, so it changed the initial velocity. Both the factor and its derivative must be zero at s = 0,
which is true for s**2. The factor s**3 restricts too much. It also makes the initial acceleration
zero, which can contradict the equation.
"""


def candidate(net, t, t0, u0, v0):
    s = t - t0
    return u0 + v0 * s + s**2 * net(t)
