"""Linear algebra, and Einstein summation."""

from functools import partial

import numpy as np

import dezero.functions as F
from tests.functions.table.row import Row, normal, torch


def regular(*shape):
    """Matrices that are far from singular and from symmetric, with positive determinants."""
    return 0.4 * normal(*shape) + 2 * np.eye(shape[-1])


def in_torch(name, **options):
    return lambda *xs: getattr(torch.linalg, name)(*xs, **options)


ROWS = [
    Row(
        f"solve:{A},{b}",
        F.solve,
        np.linalg.solve,
        in_torch("solve"),
        [regular(*A), normal(*b)],
        opaque="Solve",
    )
    for A, b in [
        ((3, 3), (3,)),
        ((3, 3), (3, 2)),
        ((2, 3, 3), (3,)),
        ((3, 3), (2, 3, 2)),
        ((2, 1, 3, 3), (2, 3, 1)),
    ]
]

for shape in [(3, 3), (2, 3, 3)]:
    ROWS += [
        Row(f"inv:{shape}", F.inv, np.linalg.inv, in_torch("inv"), [regular(*shape)], opaque="Inv"),
        Row(
            f"logdet:{shape}",
            F.logdet,
            lambda A: np.log(np.linalg.det(A)),
            lambda A: torch.logdet(A),
            [regular(*shape)],
            opaque="LogDet Inv",
        ),
    ]

for axis, keepdims in [(None, False), (None, True), (-1, False), ((0, 2), True)]:
    ROWS.append(
        Row(
            f"norm:{axis},{keepdims}",
            partial(F.norm, axis=axis, keepdims=keepdims),
            partial(np.linalg.norm, axis=axis, keepdims=keepdims),
            in_torch("vector_norm", dim=axis, keepdim=keepdims),
            [normal(2, 3, 4)],
        )
    )

for subscripts, *shapes in [
    ("ij,jk->ik", (2, 3), (3, 4)),
    ("ba", (2, 3)),
    ("ii", (3, 3)),
    ("iji,j->i", (2, 3, 2), (3,)),
    ("i,j", (2,), (3,)),
    ("ij,kl->i", (2, 3), (2, 2)),
    ("...ij,...jk->...ki", (2, 1, 2, 3), (2, 3, 2)),
    ("ij,ij->j", (1, 3), (2, 3)),
    ("bi,ij,bj->b", (2, 3), (3, 2), (2, 2)),
]:
    ROWS.append(
        Row(
            f"einsum:{subscripts}",
            partial(F.einsum, subscripts),
            partial(np.einsum, subscripts),
            lambda *xs, subscripts=subscripts: torch.einsum(subscripts, *xs),
            [0.7 * normal(*shape) for shape in shapes],
        )
    )
