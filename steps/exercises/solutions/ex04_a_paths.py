"""4a (predict): Counting paths

Each repetition uses the old y twice and x once, so p paths become 2 * p + 1. Starting from 1, this
gives 3, 7, 15, and in general 2**(n + 1) - 1.

The backward pass follows each link once. A repetition has two operations with two links each, so
the pass follows 4 * n links. The result still includes every path. Adding the gradients at a Node
before passing them on is the same as taking a common factor out of a sum.
"""


def paths(n):
    return 2 ** (n + 1) - 1


def links_followed(n):
    return 4 * n
