"""2a (implement): Division and square root for dual numbers

Write a' for the tangent of a. If q = a / b, then a = q b, and the product rule gives
a' = q' b + q b'. Solve this for q'. The result is the quotient rule, in a form that reuses q.

In the same way, r = sqrt(a) means a = r r, so a' = 2 r r'. The factor a' in r' comes from the chain
rule. If you omit it, the result is still right for the square root of the input itself, whose
tangent is 1. So this mistake is easy to miss.
"""

import math


class Dual:
    def __init__(self, value, slope):
        self.value, self.slope = value, slope


def divide(a, b):
    q = a.value / b.value
    return Dual(q, (a.slope - q * b.slope) / b.value)


def sqrt(a):
    root = math.sqrt(a.value)
    return Dual(root, a.slope / (2 * root))
