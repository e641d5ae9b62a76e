"""5b (repair): A training loop that does not converge

Only the gradient of w was cleared. The gradient of b was the sum of all its earlier gradients. That
sum was still large when b reached its best value, so b passed that value again and again.

This mistake is easy to make when you name each parameter separately. Keep the parameters in one
list, and use that list both to clear and to update them.
"""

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
        for p in [w, b]:
            p.grad = 0.0
        loss.backward()
        for p in [w, b]:
            p.value -= rate * p.grad
    return w.value, b.value
