"""4b (repair): Nearest first

A Node can have both a short path and a long path to the output. Its gradient is complete only after
the long path has been followed. "Nearest first" uses the length of the shortest path, so it can
visit the Node too early.

Serial numbers would fix this, as in the chapter. Here is another way. Give each Node a depth, which
is one more than the largest depth of its inputs. A Node is then deeper than all of its inputs, so
"deepest first" is a reverse topological order. Nodes of equal depth cannot use each other, so their
order does not matter. The depth is computed when the Node is created, which needs no recursion.
"""


class Node:
    def __init__(self, value, links=()):
        self.value, self.links = value, links  # a link is (an input, the local derivative)
        self.grad = 0.0
        self.depth = 1 + max((source.depth for source, _ in links), default=0)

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
    return sorted(queue, key=lambda node: node.depth, reverse=True)


def backward(y):
    y.grad = 1.0
    for node in history(y):
        for source, derivative in node.links:
            source.grad += node.grad * derivative
