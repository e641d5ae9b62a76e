"""30a (predict): Derivatives, coefficients and directions

f(x + t * v) is exp(a * x) * exp(a * v * t). Each derivative with respect to t multiplies it by a *
v. So the direction appears to the power k: if v is twice as long, derivative k is 2 ** k times as
large. jet returns the derivatives, and a coefficient is the derivative divided by k!.

Coefficient k of a product has k + 1 terms. The sum of 1, 2, ..., order + 1 is quadratic in the
order.
"""

import math


def from_jet(a, x, v, k):
    return (a * v) ** k * math.exp(a * x)


def coefficient(a, x, v, k):
    return from_jet(a, x, v, k) / math.factorial(k)


def terms(order):
    return (order + 1) * (order + 2) // 2
