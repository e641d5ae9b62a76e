"""Variable's operators and methods."""

import operator

import numpy as np

from tests.functions.table.row import Row, normal, positive, shared

ROWS = []

for name in ("add", "sub", "mul", "truediv", "pow"):
    op = getattr(operator, name)
    ROWS += [
        shared(f"__{name}__", op, positive(2, 3), positive(2, 3)),
        shared(f"__{name}__:broadcast", op, positive(2, 1, 3), positive(4, 1)),
        shared(f"__{name}__:0-d", op, positive(), positive()),
        shared(f"__{name}__:same input twice", lambda x, op=op: op(x, x), positive(3)),
        shared(f"__{name}__:number", lambda x, op=op: op(x, 1.5), positive(3)),
        shared(f"__r{name}__", lambda x, op=op: op(1.5, x), positive(3)),
    ]

for name in ("lt", "le", "gt", "ge"):
    pair = np.array([0.0, 1.0, 2.0]), np.array([[1.0], [2.0]])
    ROWS.append(shared(f"__{name}__", getattr(operator, name), *pair, differentiable=False))

for name, op in [("eq", lambda x: x == 1), ("ne", lambda x: x != 1)]:
    ROWS.append(shared(f"__{name}__", op, np.array([0.0, 1.0, 2.0]), differentiable=False))

ROWS.append(
    shared("__getitem__:a loop", lambda x: sum(x[i : i + 2] * i for i in range(4)), positive(5))
)

for c in (0, 1, 2, 3, -2):
    ROWS.append(shared(f"__pow__:{c}", lambda x, c=c: x**c, -positive(3)))

for left, right in [
    ((2, 3), (3, 4)),
    ((4, 1), (1, 3)),
    ((3,), (3,)),
    ((3,), (3, 3)),
    ((3, 3), (3,)),
    ((3,), (2, 3, 4)),
    ((2, 4, 3), (3,)),
    ((2, 4, 3), (3, 2)),
    ((4, 3), (2, 3, 2)),
    ((2, 1, 2, 3), (3, 3, 2)),
]:
    ROWS.append(shared(f"__matmul__:{left}{right}", operator.matmul, normal(*left), normal(*right)))

for case, key in {
    "int": -1,
    "slices": (slice(1, None), slice(None, None, 2)),
    "ellipsis and new axis": (None, Ellipsis, 1),
    "repeats": [0, 2, 0, 0],
    "two arrays": (np.array([0, 0, 2]), np.array([1, 1, 3])),
    "array and slice": (slice(None), np.array([[3, 3], [0, 1]])),
    "mask": np.arange(12).reshape(3, 4) % 3 == 1,
}.items():
    opaque = "" if case in ("int", "slices", "ellipsis and new axis") else "GetItem Scatter"
    ROWS.append(shared(f"__getitem__:{case}", lambda x, k=key: x[k], normal(3, 4), opaque=opaque))

ROWS += [
    shared("__neg__", operator.neg, normal(3)),
    shared("__abs__", abs, normal(5)),
    shared("__iter__", list, normal(3, 2)),
    shared("T", lambda x: x.T, normal(2, 3)),
    Row(
        "__rmatmul__",
        lambda x, W: W.__rmatmul__(x),
        operator.matmul,
        operator.matmul,
        [normal(2, 3), normal(3, 2)],
    ),
    Row("dot", lambda x, W: x.dot(W), np.dot, operator.matmul, [normal(2, 3), normal(3, 2)]),
]
