"""3b (implement): New operations

A local derivative treats the other input as a constant. So the local derivatives of a / b are 1 / b
for a, and -a / b**2 for b. Dual numbers would combine the two. Here each is stored in its own link,
and the backward pass applies the chain rule.

Where its input is positive, relu passes the gradient on unchanged. Where its input is negative, the
gradient becomes 0. At exactly 0, relu has no derivative, and the convention is to use 0.
"""


class Node:
    def __init__(self, value, links=()):
        self.value, self.links = value, links  # a link is (an input, the local derivative)
        self.grad = 0.0


def multiply(a, b):
    return Node(a.value * b.value, [(a, b.value), (b, a.value)])


def divide(a, b):
    return Node(a.value / b.value, [(a, 1 / b.value), (b, -a.value / b.value**2)])


def relu(a):
    return Node(max(a.value, 0.0), [(a, 1.0 if a.value > 0 else 0.0)])
