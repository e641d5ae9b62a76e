"""NumPy's and SciPy's elementwise functions."""

import numpy as np

from tests.functions.table.row import CONSTANT, REAL_ONLY, normal, of_numpy, positive, probability

_ANY = """negative positive absolute conjugate square exp exp2 expm1 sin cos arctan sinh cosh tanh
    arcsinh real sinc copy"""
ROWS = [of_numpy(f"np.{name}", 0.7 * normal(2, 3)) for name in _ANY.split()]
ROWS += [
    of_numpy(f"np.{name}", positive(2, 3))
    for name in ["reciprocal", "sqrt", "log", "log1p", "log2", "log10"]
]
ROWS += [
    of_numpy(f"np.{name}", probability(2, 3) - 0.5)
    for name in ["tan", "arcsin", "arccos", "arctanh"]
]
ROWS += [
    of_numpy(f"np.{name}", normal(2, 3), row=REAL_ONLY)
    for name in ["fabs", "deg2rad", "radians", "rad2deg", "degrees"]
]
ROWS += [
    of_numpy("np.arccosh", 1 + positive(2, 3)),
    of_numpy("np.cbrt", positive(2) * [1, -1], row=REAL_ONLY),
    of_numpy("np.sinc:at zero", np.array([0.0, 1e-9, 0.3, 0.33, -2.0])),
    of_numpy("np.sin", normal()),
]
ROWS += [
    of_numpy(f"np.{name}:complex", positive(3), normal(3), f=lambda f, a, b: f(a + 1j * b))
    for name in ["real", "imag", "conjugate", "absolute", "sign", "angle"]
]
ROWS.append(of_numpy("np.angle:deg", positive(3), f=lambda f, a: f(a - 1j, deg=True)))

_SMOOTH = dict.fromkeys(["add", "subtract", "multiply", "divide", "power"], None)
_SMOOTH |= dict.fromkeys(["maximum", "minimum", "fmax", "fmin", "hypot", "arctan2"], REAL_ONLY)
_SMOOTH |= dict.fromkeys(["remainder", "logaddexp", "logaddexp2"], REAL_ONLY)
_STEPS = dict.fromkeys(["equal", "not_equal", "logical_and", "logical_or", "logical_xor"], CONSTANT)
_STEPS |= dict.fromkeys(
    ["less", "less_equal", "greater", "greater_equal", "floor_divide"], CONSTANT | REAL_ONLY
)
for name, row in (_SMOOTH | _STEPS).items():
    ROWS.append(of_numpy(f"np.{name}", 2 * positive(2, 1), positive(3), row=row))
    ROWS.append(of_numpy(f"np.{name}.outer", positive(2), positive(1, 2), row=row))
for name in ("bitwise_and", "bitwise_or", "bitwise_xor"):
    for method in ("", ".outer"):
        ROWS.append(
            of_numpy(
                f"np.{name}{method}",
                normal(4),
                f=lambda f, x: f(x > 0, x < 0.5),
                row=CONSTANT | REAL_ONLY,
            )
        )

ROWS += [
    of_numpy(f"np.{name}", 3 * normal(2, 3), row=CONSTANT | REAL_ONLY)
    for name in ("floor", "ceil", "trunc")
]
ROWS += [
    of_numpy(f"np.{name}", 3 * normal(2, 3), row=CONSTANT)
    for name in ["rint", "round", "around", "isnan", "isinf", "isfinite", "logical_not"]
]
ROWS += [
    of_numpy("np.sign", normal(3), f=lambda f, x: f(x.real), row=CONSTANT),
    of_numpy("np.round", 30 * normal(3), decimals=-1, row=CONSTANT),
    of_numpy("np.invert", normal(3), f=lambda f, x: f(x > 0), row=CONSTANT | REAL_ONLY),
    of_numpy("np.astype", normal(3), f=lambda f, x: f(x, x.dtype)),
    of_numpy("np.astype:int", 3 * normal(3), f=lambda f, x: f(x.real, int), row=CONSTANT),
    of_numpy("np.where", normal(3), normal(2, 1), f=lambda f, a, b: f([1, 0, 2], a, b)),
    of_numpy("np.where:number", normal(4), f=lambda f, x: f(x.real > 0, x, 0.5)),
    of_numpy(
        "np.select",
        np.array([-1.0, 0.3, 0.7, 2.0]),
        f=lambda f, x: f([x.real < 0, x.real < 1], [x, x * x], 3.0),
    ),
    of_numpy("np.clip", normal(2, 4), -probability(4), probability(), row=REAL_ONLY),
    of_numpy("np.clip", normal(5), args=(None, 0.2), row=REAL_ONLY),
    of_numpy("np.nan_to_num", normal(3), nan=1.0),
]

ROWS += [
    of_numpy(f"scipy.special.{name}", normal(4)) for name in ["erf", "erfc", "ndtr", "log_ndtr"]
]
ROWS += [
    of_numpy(f"scipy.special.{name}", probability(4), row=REAL_ONLY)
    for name in ("erfinv", "logit", "expit")
]
ROWS += [
    of_numpy(f"scipy.special.{name}", np.array([0.7, 2.5, -0.5, -1.4]), row=REAL_ONLY)
    for name in ("gamma", "gammaln", "digamma")
]
for name, row in (("betaln", REAL_ONLY), ("xlogy", None)):
    ROWS.append(of_numpy(f"scipy.special.{name}", positive(2, 1), positive(3), row=row))
    ROWS.append(of_numpy(f"scipy.special.{name}.outer", positive(2), positive(3), row=row))
