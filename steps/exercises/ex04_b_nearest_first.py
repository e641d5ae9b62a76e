"""4b (repair): Nearest first

This engine has no serial numbers. Its author reasoned that it is enough to visit the Nodes in order
of their distance from the output, the nearest first. It gets the neuron right, and x * x too. But
with a = x * x, it gives 4 for the slope of a + a * a at x = 2, and that should be 36.

Mend it. You may change Node as well as `history`.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.


class Node:
    def __init__(self, value, links=()):
        self.value, self.links = value, links  # a link is (an input, the local slope)
        self.grad = 0.0

    def __add__(self, other):
        return Node(self.value + other.value, [(self, 1.0), (other, 1.0)])

    def __mul__(self, other):
        return Node(self.value * other.value, [(self, other.value), (other, self.value)])


def history(y):
    found, queue = {y}, [y]
    for node in queue:  # the loop also reaches what is appended on the way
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
