"""5b (repair): A training loop that does not converge

`fit` fits the line w * x + b to some points by gradient descent, starting from w = b = 0. Its first
step is correct, and it does clear a gradient. But the line keeps moving up and down, and does not
converge. The engine is correct. Find and fix the mistake in `fit`.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.

import itertools

serials = itertools.count()


class Node:
    def __init__(self, value, links=()):
        self.value, self.links = value, links  # a link is (an input, the local derivative)
        self.grad = 0.0
        self.serial = next(serials)

    def __add__(self, other):
        return Node(self.value + other.value, [(self, 1.0), (other, 1.0)])

    def __sub__(self, other):
        return Node(self.value - other.value, [(self, 1.0), (other, -1.0)])

    def __mul__(self, other):
        return Node(self.value * other.value, [(self, other.value), (other, self.value)])

    def backward(self):
        found, pending = {self}, [self]
        while pending:
            for source, _ in pending.pop().links:
                if source not in found:
                    found.add(source)
                    pending.append(source)
        self.grad = 1.0
        for node in sorted(found, key=lambda node: node.serial, reverse=True):
            for source, slope in node.links:
                source.grad += node.grad * slope


def fit(xs, targets, rate, steps):
    w, b = Node(0.0), Node(0.0)
    for _ in range(steps):
        loss = Node(0.0)
        for x, target in zip(xs, targets):
            miss = w * Node(x) + b - Node(target)
            loss = loss + miss * miss
        loss = loss * Node(1 / len(xs))
        w.grad = 0.0
        loss.backward()
        for p in [w, b]:
            p.value -= rate * p.grad
    return w.value, b.value
