"""2a (implement): Two more rows for the table

If q = a / b, then a = q b, and the product rule gives a' = q' b + q b'. Solve that for q'. It is
the quotient rule, in a form that uses the value we already have.

Likewise r = sqrt(a) means a = r r, so a' = 2 r r'. The a' on top is the chain rule. Leaving it out
goes unnoticed as long as you only take roots of the input itself, whose slope is 1.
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
