"""NumPy's functions that rearrange, join, split and select elements."""

import numpy as np

from tests.functions.table.row import normal, of_numpy


def listed(name, *inputs, **options):
    """A row for a function that takes a list of arrays."""
    case = f"np.{name}:{[x.shape for x in inputs]}{options or ''}"
    return of_numpy(case, *inputs, f=lambda f, *xs: f(list(xs), **options))


ROWS = [
    of_numpy(f"np.{name}", normal(2, 3, 2), args=args)
    for name, *args in [
        ("reshape", (3, -1)),
        ("reshape", (4, 3), "F"),
        ("ravel",),
        ("ravel", "F"),
        ("expand_dims", (0, -1)),
        ("transpose",),
        ("transpose", (1, -1, 0)),
        ("swapaxes", 0, -2),
        ("matrix_transpose",),
        ("linalg.matrix_transpose",),
        ("moveaxis", (0, 1), (-1, 0)),
        ("rollaxis", 2),
        ("rollaxis", 0, 2),
        ("broadcast_to", (2, 2, 3, 2)),
        ("flip",),
        ("flip", (0, -1)),
        ("flipud",),
        ("fliplr",),
        ("rot90",),
        ("rot90", 2),
        ("rot90", -1, (2, 1)),
        ("roll", 5),
        ("roll", (1, -4), (0, 1)),
        ("roll", 3, 1),
        ("tile", 2),
        ("tile", (2, 1, 2, 1)),
        ("repeat", 2),
        ("repeat", 2, -2),
        ("repeat", [2, 0, 1], 1),
        ("split", 2),
        ("split", [2], -2),
        ("array_split", 2, 1),
        ("hsplit", 3),
        ("vsplit", [1]),
        ("dsplit", 2),
        ("take", [[0, 5], [5, -1]]),
        ("take", 1, 1),
        ("diagonal",),
        ("diagonal", 1, 2, 1),
        ("diagonal", -1, -2, -1),
        ("trace",),
        ("trace", 1, 0, 1),
        ("tril",),
        ("tril", -1),
        ("triu",),
        ("triu", 1),
    ]
]
ROWS += [of_numpy(f"np.atleast_{n}d", normal(), normal(2), normal(1, 2)) for n in (1, 2, 3)]
ROWS += [listed(name, normal(2), normal(2)) for name in ["stack", "vstack", "hstack", "dstack"]]
ROWS += [listed(name, normal(2), normal(2)) for name in ("array", "asarray", "asanyarray")]
ROWS += [
    of_numpy("np.pad", normal(2, 3), args=([(1, 0), (4, 2)], mode))
    for mode in ("constant", "edge", "reflect", "symmetric", "wrap")
]
ROWS += [
    of_numpy(
        "np.pad", normal(2, 2), normal(2), f=lambda f, x, c: f(x + 0 * c, 1, constant_values=c)
    ),
    of_numpy("np.squeeze", normal(1, 2, 1)),
    of_numpy("np.squeeze", normal(1, 2, 1), axis=-1),
    of_numpy("np.broadcast_arrays", normal(2, 1), normal(3)),
    of_numpy("np.meshgrid", normal(2), normal(3)),
    of_numpy("np.meshgrid", normal(2), normal(3), indexing="ij", sparse=True),
    of_numpy("np.append", normal(2, 2), normal()),
    of_numpy("np.append", normal(2, 2), normal(2, 1), axis=1),
    of_numpy("np.take", normal(3), args=([4, -5],), mode="wrap"),
    of_numpy("np.take", normal(3), args=([4, -5],), mode="clip"),
    of_numpy("np.take_along_axis", normal(2, 3), args=(np.array([[2, 2], [0, 1]]), 1)),
    of_numpy("np.diag", normal(2)),
    of_numpy("np.diag", normal(2), k=-1),
    of_numpy("np.diag", normal(2, 4), k=1),
    of_numpy("np.tril", normal(3)),
    of_numpy("np.ascontiguousarray", normal(2, 3), f=lambda f, x: f(x.T)),
    of_numpy("np.full_like", normal(2), f=lambda f, x: f(x[:, None] * x, x)),
    of_numpy("np.full", normal(2), f=lambda f, x: f((3, 2), x)),
    of_numpy("np.array:nested", normal(), normal(), f=lambda f, a, b: f([[a, b], [b * a, a]])),
    of_numpy(
        "np.block", normal(2, 2), normal(2), f=lambda f, A, b: f([[A, b[:, None]], [b, b[0]]])
    ),
    listed("concatenate", normal(2, 1), normal(2, 2), axis=-1),
    listed("concatenate", normal(2, 1), normal(), axis=None),
    listed("stack", normal(2, 3), normal(2, 3), axis=-2),
    listed("hstack", normal(), normal(2)),
    listed("hstack", normal(2, 1), normal(2, 2)),
    listed("column_stack", normal(2), normal(2, 2)),
]
if hasattr(np, "unstack"):  # from NumPy 2.1
    ROWS.append(of_numpy("np.unstack", normal(2, 3), axis=1))
