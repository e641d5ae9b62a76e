"""Discrete Fourier transforms along one axis. The gradient of each is another one."""

from typing import Any

import numpy as np

from dezero.backend import Array, xp
from dezero.core import Function, Variable, checks
from dezero.core.complex_parts import conj
from dezero.core.real_only import real_only
from dezero.functions.transfer import constant_like

# The `norm` with which the inverse transform has the scale of the forward one.
OPPOSITE = {None: "forward", "backward": "forward", "ortho": "ortho", "forward": "backward"}


class Transform(Function):
    """A transform of a signal of length n, along an axis that is counted from the first."""

    _remedy = checks.AXES

    def __init__(self, n: int, axis: int, norm: Any) -> None:
        self.n, self.axis, self.norm = n, axis, norm

    def _multiplicity(self, spectrum: Variable) -> Variable:
        """For each frequency of a real signal, 2 if it stands for a negative one too, or else 1."""
        k = np.arange(self.n // 2 + 1).reshape(-1, *[1] * (spectrum.ndim - self.axis - 1))
        return constant_like(spectrum, np.where((k == 0) | (2 * k == self.n), 1.0, 2.0))


class FFT(Transform, traceable=True, kind="linear"):
    def forward(self, x: Array) -> Any:
        return xp.fft.fft(x, self.n, self.axis, self.norm)

    def backward(self, gy: Variable) -> Variable:
        return type(self)(self.n, self.axis, self.norm)(gy)  # the matrix is symmetric


class IFFT(FFT, traceable=True, kind="linear"):
    def forward(self, x: Array) -> Any:
        return xp.fft.ifft(x, self.n, self.axis, self.norm)


class RFFT(Transform, traceable=True, kind="linear"):
    @real_only
    def forward(self, x: Array) -> Any:
        return xp.fft.rfft(x, self.n, self.axis, self.norm)

    def backward(self, gy: Variable) -> Variable:
        return IRFFT(self.n, self.axis, OPPOSITE[self.norm])(conj(gy) / self._multiplicity(gy))


class IRFFT(Transform, traceable=True, kind="linear"):
    def forward(self, x: Array) -> Any:
        # NumPy ignores the imaginary parts at frequencies 0 and n / 2. cuFFT needs them to be 0.
        if x.dtype.kind == "c" and not isinstance(x, np.ndarray):
            x, before = x.copy(), (slice(None),) * self.axis
            x.imag[(*before, slice(None, None, self.n // 2 if self.n % 2 == 0 else self.n))] = 0
        return xp.fft.irfft(x, self.n, self.axis, self.norm)

    def backward(self, gy: Variable) -> Variable:
        g = conj(RFFT(self.n, self.axis, OPPOSITE[self.norm])(gy))
        return g * self._multiplicity(g)
