"""16a (predict): Calling backward twice

`backward` adds to `.grad`. The first pass stores the first derivative there. The second pass adds
the second derivative to it, and that sum has no useful meaning. Clearing x.grad between the passes
does not affect `first`, which keeps its graph. `dezero.grad` avoids this problem, because it never
changes `.grad`.
"""


def as_written(a, n):
    return n * a ** (n - 1) + n * (n - 1) * a ** (n - 2)


def with_clearing(a, n):
    return n * (n - 1) * a ** (n - 2)
