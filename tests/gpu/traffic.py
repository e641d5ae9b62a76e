"""Checks on where values are, and on what crosses between the devices."""

from contextlib import contextmanager

from numpy.testing import assert_allclose

from dezero import Variable, cuda
from dezero.backend.devices import on_gpu
from tests.gpu import real, standin


@contextmanager
def traffic(uploads=0, downloads=0, syncs=0, copies=None):
    """The block must make exactly these, or any number for None. A real GPU keeps no count."""
    before = standin.counts.copy()
    yield
    expected = {"uploads": uploads, "downloads": downloads, "syncs": syncs, "copies": copies}
    expected = {kind: count for kind, count in expected.items() if count is not None}
    made = {kind: standin.counts[kind] - before[kind] for kind in expected}
    assert real.ON_HARDWARE or made == expected, f"made {made}, not {expected}"


def there(*xs):
    """Whether all these Variables or arrays are on the GPU."""
    return bool(xs) and all(on_gpu(x.data if isinstance(x, Variable) else x) for x in xs)


def here(*xs):
    """Whether all of them are on the host."""
    return bool(xs) and not any(map(there, xs))


def assert_same(on_device, on_host, rtol=1e-9, atol=1e-11):
    """The first is on the GPU, and has the shape, dtype and values of the second."""
    assert there(on_device) and here(on_host)
    found, expected = cuda.as_numpy(on_device), cuda.as_numpy(on_host)
    assert_allclose(found, expected, rtol, atol, equal_nan=False, strict=True)
