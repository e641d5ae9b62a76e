"""`np.fft`. As in NumPy, a transform over several axes is one transform along each."""

from typing import Any

from numpy.lib.array_utils import normalize_axis_index

from dezero.backend import Axis, shapes
from dezero.core import Variable
from dezero.core.complex_parts import conj
from dezero.functions.elementwise import as_floating
from dezero.functions.fourier import FFT, IFFT, IRFFT, OPPOSITE, RFFT, Transform
from dezero.numpy_rules.axes import along
from dezero.numpy_rules.joining import pad
from dezero.numpy_rules.registry import rule
from dezero.numpy_rules.shapes import roll


def _transform(kind: type[Transform], a: Variable, n: int | None, axis: int, norm: Any) -> Variable:
    axis = normalize_axis_index(axis, a.ndim)
    size = a.shape[axis]
    n = int(n) if n is not None else 2 * (size - 1) if kind is IRFFT else size
    if n < 1 or norm not in OPPOSITE:
        raise ValueError(
            f"np.fft got a length of {n} and norm={norm!r}. Give a length of 1 or more, and "
            '"backward", "ortho" or "forward".'
        )
    needed, a = n // 2 + 1 if kind is IRFFT else n, as_floating(a)
    if needed != size:
        a = along(a, axis, slice(needed)) if needed < size else pad(a, {axis: (0, needed - size)})
    return kind(n, axis, norm)(a)


def _over_axes(kind: type[Transform], a: Variable, s: Any, axes: Any, norm: Any) -> Variable:
    axes = list(range(-(a.ndim if s is None else len(s)), 0) if axes is None else axes)
    if s is not None and len(s) != len(axes):
        raise ValueError(f"np.fft got s={s} for axes={axes}. Give one length for each axis.")
    sizes = [-1] * (len(axes) - 1) + [None if kind is IRFFT else -1] if s is None else s
    steps = [(a.shape[axis] if n == -1 else n, axis) for n, axis in zip(sizes, axes)]
    # A real transform works along the last of the axes. Its signal is real, so it is outermost.
    others = {RFFT: FFT, IRFFT: IFFT}.get(kind, kind)
    plan = list(zip([others] * (len(steps) - 1) + [kind], steps))
    for one, (n, axis) in plan if kind is IRFFT else plan[::-1]:
        a = _transform(one, a, n, axis, norm)
    return a


def _register(name: str, kind: type[Transform]) -> None:
    @rule(f"numpy.fft.{name}")
    def one_axis(a: Variable, n: int | None = None, axis: int = -1, norm: Any = None) -> Variable:
        return _transform(kind, a, n, axis, norm)

    @rule(f"numpy.fft.{name}2")
    def two_axes(a: Variable, s: Any = None, axes: Any = (-2, -1), norm: Any = None) -> Variable:
        return _over_axes(kind, a, s, axes, norm)

    @rule(f"numpy.fft.{name}n")
    def all_axes(a: Variable, s: Any = None, axes: Any = None, norm: Any = None) -> Variable:
        return _over_axes(kind, a, s, axes, norm)


for _kind in (FFT, IFFT, RFFT, IRFFT):
    _register(_kind.__name__.lower(), _kind)


@rule("numpy.fft.hfft")
def hfft(a: Variable, n: int | None = None, axis: int = -1, norm: Any = None) -> Variable:
    return _transform(IRFFT, conj(a), n, axis, OPPOSITE.get(norm, norm))


@rule("numpy.fft.ihfft")
def ihfft(a: Variable, n: int | None = None, axis: int = -1, norm: Any = None) -> Variable:
    return conj(_transform(RFFT, a, n, axis, OPPOSITE.get(norm, norm)))


def _shifted(x: Variable, axes: Any, sign: int) -> Variable:
    for axis in range(x.ndim) if axes is None else shapes.as_shape(axes):
        x = roll(x, sign * (x.shape[axis] // 2), axis)
    return x


@rule("numpy.fft.fftshift")
def fftshift(x: Variable, axes: Axis = None) -> Variable:
    return _shifted(x, axes, 1)


@rule("numpy.fft.ifftshift")
def ifftshift(x: Variable, axes: Axis = None) -> Variable:
    return _shifted(x, axes, -1)
