"""3b (implement): New operations

The backward pass is the same for all operations. So a new operation only needs to compute its value
and its links. Write these two, using `multiply` as an example:

    divide(a, b) is a / b.
    relu(a) is a if a is positive, and otherwise 0. Many networks use it instead of tanh.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.


class Node:
    def __init__(self, value, links=()):
        self.value, self.links = value, links  # a link is (an input, the local derivative)
        self.grad = 0.0


def multiply(a, b):
    return Node(a.value * b.value, [(a, b.value), (b, a.value)])


def divide(a, b):
    raise NotImplementedError


def relu(a):
    raise NotImplementedError
