"""4b (repair): Nearest first

This engine has no serial numbers. It visits the Nodes in the order of their distance from the
output, the nearest first. That gives the correct gradient for x * x. But with a = x * x, it gives 4
as the derivative of a + a * a at x = 2. The correct value is 36.

Fix the order. You may change `Node` as well as `history`.

Your code must also work on a chain of 3,000 operations. Python allows only about 1,000 nested
calls, so do not use recursion.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.


class Node:
    def __init__(self, value, links=()):
        self.value, self.links = value, links  # a link is (an input, the local derivative)
        self.grad = 0.0

    def __add__(self, other):
        return Node(self.value + other.value, [(self, 1.0), (other, 1.0)])

    def __mul__(self, other):
        return Node(self.value * other.value, [(self, other.value), (other, self.value)])


def history(y):
    found, queue = {y}, [y]
    for node in queue:  # the loop also visits the Nodes that it appends
        for source, _ in node.links:
            if source not in found:
                found.add(source)
                queue.append(source)
    return queue


def backward(y):
    y.grad = 1.0
    for node in history(y):
        for source, slope in node.links:
            source.grad += node.grad * slope
