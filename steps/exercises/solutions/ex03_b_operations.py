"""3b (implement): New operations

A local slope treats the other input as a constant. So a / b has the slope 1 / b for a, and -a /
b**2 for b. Unlike with dual numbers, the two are kept apart, each on its own link, and neither
mentions the rest of the program. The backward pass supplies the chain rule.

relu is a gate. It lets the gradient through unchanged where it let the value through, and stops it
elsewhere. At exactly 0 it has no slope, and by custom we use 0.
"""


class Node:
    def __init__(self, value, links=()):
        self.value, self.links = value, links  # a link is (an input, the local slope)
        self.grad = 0.0


def multiply(a, b):
    return Node(a.value * b.value, [(a, b.value), (b, a.value)])


def divide(a, b):
    return Node(a.value / b.value, [(a, 1 / b.value), (b, -a.value / b.value**2)])


def relu(a):
    return Node(max(a.value, 0.0), [(a, 1.0 if a.value > 0 else 0.0)])
