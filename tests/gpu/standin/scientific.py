"""The stand-in's `cupy.linalg`, `cupy.fft` and `cupyx.scipy.special`."""

import contextlib

import numpy as np
import scipy.special

from tests.gpu.standin import arrays, routines
from tests.gpu.standin.arrays import computed, counts, fresh, values

_linalg_errors = ["ignore"]


@contextlib.contextmanager
def errstate(*, linalg=None):
    _linalg_errors.append(linalg)
    try:
        yield
    finally:
        _linalg_errors.pop()


def _solved(function, *xs):
    """A singular matrix gives NaN, unless `errstate` has asked to wait and look."""
    if not all(map(arrays.is_device, xs)):
        raise np.linalg.LinAlgError("cupy.linalg only supports cupy.ndarray")
    counts["syncs"] += _linalg_errors[-1] == "raise"
    try:
        return computed(function, *map(values, xs))
    except np.linalg.LinAlgError:
        if _linalg_errors[-1] == "raise":
            raise
        return routines.full_like(xs[-1], np.nan)


def solve(a, b):
    if b.ndim > 1 and a.shape[:-1] != b.shape[:-1]:  # the leading axes do not broadcast
        raise ValueError("a must have (..., M, M) shape and b must have (..., M, K)")
    return _solved(np.linalg.solve, a, b)


def inv(a):
    return _solved(np.linalg.inv, a)


def slogdet(a):
    return tuple(map(fresh, np.linalg.slogdet(values(a))))


def det(a):
    return computed(np.linalg.det, values(a))


def cholesky(a):
    return _solved(np.linalg.cholesky, a)


def eigh(a, UPLO="L"):
    return tuple(map(fresh, np.linalg.eigh(values(a), UPLO)))


def svd(a, full_matrices=True):
    return tuple(map(fresh, np.linalg.svd(values(a), full_matrices)))


def qr(a, mode="reduced"):
    return tuple(map(fresh, np.linalg.qr(values(a), mode)))


def pinv(a, rcond=1e-15):
    return computed(np.linalg.pinv, values(a), rcond)


def _transform(name):
    def transform(a, n=None, axis=-1, norm=None):
        x = values(a)
        if name == "irfft":  # cuFFT's result is undefined unless these are real
            assert not x.imag.take([0] if n % 2 else [0, n // 2], axis).any()
        return computed(getattr(np.fft, name), x, n, axis, norm)

    return transform


LINALG = [solve, inv, slogdet, det, cholesky, eigh, svd, qr, pinv]
FFT = {name: _transform(name) for name in ("fft", "ifft", "rfft", "irfft")}
_SPECIAL = "erf erfc erfcx erfinv log_ndtr gamma gammaln digamma betaln logit xlogy"
SPECIAL = {name: arrays.ufunc(getattr(scipy.special, name)) for name in _SPECIAL.split()}
SPECIAL["zeta"] = arrays.ufunc(scipy.special._ufuncs._zeta)  # the ufunc of two arguments
