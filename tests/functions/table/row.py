"""What a row of the operation table says, and the inputs that rows are made from."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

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
    peer: Callable  # the same on PyTorch tensors
    inputs: list  # float64 arrays, away from any kink; all are differentiated
    differentiable: bool = True
    opaque: str = ""  # the Functions that the tape calls whole; it must lower all others


def shared(name, f, *inputs, **options):
    """A row whose spelling is the same for Variables, arrays and tensors."""
    return Row(name, f, f, f, list(inputs), **options)


def normal(*shape):
    return np.asarray(_rng.randn(*shape))


def positive(*shape):
    return np.asarray(_rng.uniform(0.5, 1.5, shape))


def probability(*shape):
    return np.asarray(_rng.uniform(0.1, 0.9, shape))
