"""What a row of the operation table says, and the inputs that rows are made from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from operator import attrgetter

import numpy as np
import scipy.special

import dezero.numpy
from dezero.core import lift
from dezero.numpy_rules.creation import NOT_DISPATCHED

try:
    import torch
except ImportError:
    torch = None

_rng = np.random.RandomState(0)


@dataclass
class Row:
    name: str  # the public function or Variable method, then optionally ":" and the case
    ours: Callable  # on Variables
    reference: Callable  # the same on float64 arrays, from NumPy, SciPy or the formula
    peer: Callable | None  # the same on PyTorch tensors
    inputs: list  # float64 arrays, away from any kink; all are differentiated
    differentiable: bool = True
    opaque: str = ""  # the Functions that the tape calls whole; it must lower all others
    real_only: bool = False  # whether it refuses complex inputs
    has_new_options: bool = False  # whether it uses arguments that the book's function lacks

    @property
    def is_numpy(self):
        return self.name.startswith(("np.", "scipy."))


def shared(name, f, *inputs, **options):
    """A row whose spelling is the same for Variables, arrays and tensors."""
    return Row(name, f, f, f, list(inputs), **options)


def of_numpy(name, *inputs, args=(), f=None, then=None, row=None, **options):
    """A row for one of NumPy's or SciPy's functions, which is also its own reference.

    It is called as `function(*inputs, *args, **options)`, or as `f(function, *inputs)`. `then`
    turns its result into one that is unique. `row` holds further fields.
    """
    module, _, attribute = name.split(":")[0].partition(".")
    row = row or {}
    is_dispatched = row.get("differentiable", True) and attribute not in NOT_DISPATCHED
    original = scipy if module == "scipy" else np

    def call(module, *xs):
        function = attrgetter(attribute)(module)
        y = f(function, *xs) if f else function(*xs, *args, **options)
        return _real_parts(then(y) if then else y)

    def ours(*xs):
        return [lift(y) for y in call(original if is_dispatched else dezero.numpy, *xs)]

    case = ",".join([*map(str, args), *(f"{k}={v}" for k, v in options.items())])
    name = name if ":" in name else f"{name}:{[x.shape for x in inputs]}{case}"
    return Row(name, ours, partial(call, original), None, list(inputs), **row)


def of_one_dtype(position=0, **options):
    """For `f`, where NumPy gives the result the dtype of one input: that one takes the others'."""

    def f(function, *xs):
        widened = xs[position] + 0 * sum(x.sum() for x in xs[position + 1 :])
        return function(*xs[:position], widened, *xs[position + 1 :], **options)

    return f


def _real_parts(result):
    ys = list(result) if isinstance(result, list | tuple) else [result]
    return [part for y in ys for part in ((y.real, y.imag) if np.iscomplexobj(y) else (y,))]


# For NumPy's rows, instead of `opaque`: what may stay a whole call on the tape in any of them.
_OPAQUE = """
    Real Imag GetItem Scatter ScatterMany Round Query Cumsum Convolve SortOrder Permute Interval
    Solve SolveTriangular Inv Det Cofactors SLogDet Cholesky Eigh SVD QR Pinv
    WarnUnlessSmall RequireNoTie FFT IFFT RFFT IRFFT
    Erf Erfc Erfinv LogNdtr InverseMillsRatio Gamma LogGamma Polygamma LogBeta Logit XLogY
"""
OPAQUE_FOR_NUMPY = set(_OPAQUE.split())
REAL_ONLY = {"real_only": True}
CONSTANT = {"differentiable": False}


def normal(*shape):
    return np.asarray(_rng.randn(*shape))


def positive(*shape):
    return np.asarray(_rng.uniform(0.5, 1.5, shape))


def probability(*shape):
    return np.asarray(_rng.uniform(0.1, 0.9, shape))
