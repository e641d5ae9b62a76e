"""The choice between NumPy, on the CPU, and CuPy, on a GPU."""

import numpy as np

try:
    import cupy
except ImportError:
    cupy = None


def get_array_module(*arrays):
    return np if cupy is None else cupy.get_array_module(*arrays)


def to_gpu(array):
    if cupy is None:
        raise RuntimeError("to_gpu needs CuPy, which is not installed")
    return cupy.asarray(array)


def to_cpu(array):
    return np.asarray(array) if cupy is None else cupy.asnumpy(array)
