"""4b (repair): Nearest first

A Node can be near the output by one path and far by another. It must wait for its longest path, and
nearest first goes by the shortest.

Serial numbers would mend it, as in the chapter. Here is another way. Give each Node a depth, one
more than that of its deepest input. Every user of a Node is then deeper than that Node, so deepest
first is a safe order too. Nodes of equal depth cannot use each other, and may go in any order.
"""


class Node:
    def __init__(self, value, links=()):
        self.value, self.links = value, links  # a link is (an input, the local slope)
        self.grad = 0.0
        self.depth = 1 + max((source.depth for source, _ in links), default=0)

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
    return sorted(queue, key=lambda node: node.depth, reverse=True)


def backward(y):
    y.grad = 1.0
    for node in history(y):
        for source, slope in node.links:
            source.grad += node.grad * slope
