"""16a (predict): Backward, twice

`backward` adds to `.grad`. The first pass leaves the slope there, and the second adds the second
derivative to it, which gives a sum that means nothing. Clearing in between does no harm to `slope`,
which keeps its graph. `dezero.grad` avoids the trap by never touching `.grad`.
"""


def as_written(a, n):
    return n * a ** (n - 1) + n * (n - 1) * a ** (n - 2)


def with_clearing(a, n):
    return n * (n - 1) * a ** (n - 2)
