"""NumPy's reductions, orderings, differences and interpolation."""

import numpy as np

from tests.functions.table.row import CONSTANT, REAL_ONLY, normal, of_numpy, of_one_dtype, positive

ROWS = []
for name in ["sum", "mean", "prod", "var", "std", "max", "min", "amax", "amin", "median"]:
    row = REAL_ONLY if name.endswith(("max", "min", "median")) else None
    for options in [{}, {"axis": (0, 2), "keepdims": True}, {"axis": -2}]:
        ROWS.append(of_numpy(f"np.{name}", positive(2, 3, 2) - 0.1, row=row, **options))
for name in ("cumsum", "cumprod"):
    ROWS += [of_numpy(f"np.{name}", positive(2, 3), axis=axis) for axis in (None, 0, -1)]
for name in ("argmax", "argmin", "any", "all"):
    ROWS.append(of_numpy(f"np.{name}", normal(2, 3), axis=1, keepdims=True, row=CONSTANT))

_WITH_ZEROS = np.array([[0.5, 0.0, 2.0, -1.0, 0.7], [0.0, 1.5, 0.0, 1.0, 0.6]])
_GRID = np.array([-1.0, -0.2, 0.4, 1.5])
_POINTS = np.array([[-2.0, -0.6], [0.9, 3.0]])
ROWS += [
    of_numpy("np.prod:zeros", _WITH_ZEROS, axis=1),
    of_numpy("np.cumprod:zeros", _WITH_ZEROS, axis=1),
    of_numpy("np.sum", normal(2, 3), args=(0, None, None, True)),
    of_numpy("np.var", normal(2, 3), axis=1, ddof=1),
    of_numpy("np.std", normal(2, 3), axis=1, correction=1),
    of_numpy("np.average", normal(2, 3), axis=1),
    of_numpy("np.average", normal(2, 3), positive(2), f=lambda f, x, w: f(x, 0, w)),
    of_numpy("np.logaddexp.reduce", normal(2, 3), row=REAL_ONLY),
    of_numpy("np.sort", normal(2, 4), row=REAL_ONLY),
    of_numpy("np.sort", normal(3, 2), axis=0, row=REAL_ONLY),
    of_numpy("np.sort", normal(2, 2), axis=None, row=REAL_ONLY),
    of_numpy("np.partition", normal(2, 6), args=(2,), row=REAL_ONLY),
    of_numpy("np.partition", normal(5, 2), kth=(1, 3), axis=0, row=REAL_ONLY),
    of_numpy("np.interp", _POINTS, _GRID, normal(4), row=REAL_ONLY),
    of_numpy(
        "np.interp",
        _POINTS,
        _GRID,
        normal(4),
        normal(),
        normal(),
        # NumPy takes a complex end value as a scalar, but not as a 0-d array.
        f=lambda f, *xs: of_one_dtype(2)(f, *xs[:3], xs[3][()], xs[4][()]),
        row=REAL_ONLY,
    ),
    of_numpy("np.interp", _POINTS, _GRID, normal(4), period=2.7, row=REAL_ONLY),
    of_numpy("np.diff", normal(2, 4), n=2),
    of_numpy("np.diff", normal(3, 2), normal(), f=lambda f, x, a: f(x, 1, 0, a, x[:1])),
    of_numpy("np.gradient", normal(3, 4)),
    of_numpy("np.gradient", normal(3), positive(), f=of_one_dtype()),
    of_numpy("np.gradient", normal(2, 4), _GRID, f=of_one_dtype(axis=1)),
    of_numpy("np.gradient", 0.2 * normal(3, 4), positive(), _GRID, f=of_one_dtype(edge_order=2)),
    of_numpy("np.trapezoid", normal(2, 4), dx=0.5),
    of_numpy("np.trapezoid", normal(4, 2), _GRID, axis=0),
    of_numpy("np.trapezoid", normal(2, 3), normal(2, 3)),
    of_numpy("np.polyval", normal(3), 0.5 * normal(2, 2)),
    of_numpy("np.linspace", normal(), normal(), num=4),
    of_numpy("np.linspace", normal(2), normal(), num=3, endpoint=False, retstep=True, axis=1),
]
for mode in ("full", "same", "valid"):
    ROWS += [of_numpy("np.convolve", normal(m), normal(n), mode=mode) for m, n in [(5, 2), (3, 4)]]
ROWS.append(of_numpy("np.convolve", normal(3), normal(3), mode="valid"))
