"""29a (predict): The shapes that vmap returns

Find the shape of the result for one sample, and then put the batch axis in front. The gradient has
the shape of W, even when W is shared, so there are n gradients of shape (d, h). In the ensemble,
the batch axis indexes the m matrices, and each gives h outputs. In all_pairs, the inner vmap is the
ensemble, with shape (m, h). The outer vmap adds its axis last, so that axis comes first in the
shape.
"""


def per_sample(n, d, h):
    return (n, d, h)


def ensemble(m, d, h):
    return (m, h)


def all_pairs(n, m, d, h):
    return (n, m, h)
