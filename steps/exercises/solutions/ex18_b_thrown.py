"""18b (repair): A throw at the wrong speed

By the product rule, the slope of s * net(t) at s = 0 is net(t0), which the network could set to
anything, and so it chose the throw. A factor must vanish there together with its slope, as s**2
does. s**3 would go too far: it also fixes the acceleration at zero, which the equation may forbid.
"""


def candidate(net, t, t0, u0, v0):
    s = t - t0
    return u0 + v0 * s + s**2 * net(t)
