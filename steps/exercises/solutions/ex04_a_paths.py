"""4a (predict): Counting paths

Each round uses the old y twice and x once, so p paths become 2 p + 1. From 1, that gives 3, 7, 15,
and in general 2**(n + 1) - 1.

The sweep follows each link once. A round has two operations with two links each, so it follows 4 n.
It still accounts for every path, since adding up at each Node is like taking a common factor out of
a sum.
"""


def paths(n):
    return 2 ** (n + 1) - 1


def links_followed(n):
    return 4 * n
