"""The book's other names. Each meets the same references as the operation that it restates."""

import dataclasses
from unittest import mock

import dezero.functions as F
from tests.functions.table import arranging, elementwise, losses, reductions, syntax, vision
from tests.functions.table.row import Row, normal

RESTATES = {
    "mean": "average",
    "batch_norm": "batch_nrom",
    **{
        name: f"{name}_simple"
        for name in ["conv2d", "linear", "mean_squared_error", "pooling", "sigmoid", "softmax"]
    },
    "softmax_cross_entropy": "softmax_cross_entropy_simple",
}


def restated(row):
    name, colon, case = row.name.partition(":")
    original, other = getattr(F, name), getattr(F, RESTATES[name])

    def ours(*xs):
        with mock.patch.object(F, name, other):
            return other(*xs) if row.ours is original else row.ours(*xs)

    opaque = row.opaque.replace(
        "CheckProbabilities", ""
    )  # the plain formula does not check its targets
    return dataclasses.replace(row, name=RESTATES[name] + colon + case, ours=ours, opaque=opaque)


ROWS = [
    restated(row)
    for family in (arranging, elementwise, losses, reductions, syntax, vision)
    for row in family.ROWS
    if row.name.partition(":")[0] in RESTATES
    and "padding" not in row.name
    and not row.has_new_options
]
ROWS += [Row("rsub", F.rsub, lambda a, b: b - a, lambda a, b: b - a, [normal(3), normal(2, 3)])]
