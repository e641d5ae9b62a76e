"""The array library, `xp`, and the crossings between it and the host.

Code that computes on a Variable's data says `xp`, and keeps to what NumPy and CuPy share
(docs/architecture.md lists the rules). Code that says `np` is meant to stay on the host:
reading files, shuffling, drawing initial weights.
"""

from typing import Any, NoReturn, TypeAlias

import numpy as np
from numpy.typing import NDArray

xp = np
Array: TypeAlias = NDArray[Any]


def to_device(array: Any) -> Array:
    """Put a host array where `xp` computes. Nothing is copied if it is there already."""
    return xp.asarray(array)


def to_host(array: Any) -> Array:
    """Return an array as a NumPy array. Nothing is copied if it is one already."""
    return np.asarray(array)


def refuse_gpu() -> NoReturn:
    """Answer a request for a GPU. Falling back to the CPU in silence would mislead."""
    raise RuntimeError(
        "This version of dezero computes with NumPy on the CPU and cannot use CuPy. "
        "Leave out to_gpu() and gpu=True, or guard them with `if dezero.cuda.gpu_enable:`."
    )
