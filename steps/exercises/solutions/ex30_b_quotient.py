"""30b (implement): Taylor rules for a quotient and a logarithm

If y = a / b, then y * b = a. By the Cauchy product, a[k] is the sum of y[j] * b[k - j] for j = 0 to
k. Only the last term, y[k] * b[0], is not yet known, so we solve for it.

If y = log(a), then y' = a' / a, which is a quotient. Differentiating a series moves coefficient k
to position k - 1, and multiplies it by k. Integrating reverses both steps, and the constant of
integration is log(a[0]). Many other rules come from the first derivative in the same way.
"""

import math


def divide(a, b):
    y = []
    for k in range(len(a)):
        known = sum(y[j] * b[k - j] for j in range(k))
        y.append((a[k] - known) / b[0])
    return y


def log(a):
    da = [k * a[k] for k in range(1, len(a))]
    dy = divide(da, a[:-1])
    return [math.log(a[0])] + [dy[k - 1] / k for k in range(1, len(a))]
