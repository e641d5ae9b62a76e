"""Reductions, and softmax with its logarithms."""

from functools import partial

import numpy as np
from scipy import special

import dezero.functions as F
from tests.functions.table.row import Row, normal, torch

ROWS = []


def in_torch(name, axis, keepdims, **options):
    axis = (0, 1, 2) if axis is None else axis
    return lambda x: getattr(torch, name)(x, dim=axis, keepdim=keepdims, **options)


for axis, keepdims in [(None, False), (None, True), (-1, False), (1, True), ((0, -1), False)]:
    for name, reference, peer in [
        ("sum", np.sum, in_torch("sum", axis, keepdims)),
        ("mean", np.mean, in_torch("mean", axis, keepdims)),
        ("max", np.max, in_torch("amax", axis, keepdims)),
        ("min", np.min, in_torch("amin", axis, keepdims)),
        ("var", np.var, in_torch("var", axis, keepdims, correction=0)),
        ("logsumexp", special.logsumexp, in_torch("logsumexp", axis, keepdims)),
    ]:
        ours, reference = (
            partial(f, axis=axis, keepdims=keepdims) for f in (getattr(F, name), reference)
        )
        ROWS.append(Row(f"{name}:{axis},{keepdims}", ours, reference, peer, [normal(2, 3, 4)]))

for name in ("softmax", "log_softmax"):
    for case, axis in [({}, 1), ({"axis": -1}, -1), ({"axis": 0}, 0)]:
        ROWS.append(
            Row(
                f"{name}:{axis}",
                partial(getattr(F, name), **case),
                partial(getattr(special, name), axis=axis),
                lambda x, name=name, axis=axis: getattr(torch, name)(x, axis),
                [normal(2, 3, 4)],
            )
        )

ROWS += [
    Row(
        "var:ddof", partial(F.var, ddof=1), partial(np.var, ddof=1), lambda x: x.var(), [normal(5)]
    ),
    Row(
        "sum_to",
        lambda x: F.sum_to(x, (3, 1)),
        lambda x: x.sum((0, 2))[:, None],
        lambda x: x.sum_to_size(3, 1),
        [normal(2, 3, 4)],
    ),
]
