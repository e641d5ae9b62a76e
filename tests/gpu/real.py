"""The installed CuPy, or None. It is imported before any test can put the stand-in in its place."""

import os

import pytest

try:
    import cupy
    import cupyx
except ImportError:
    cupy = cupyx = None

ON_HARDWARE = os.environ.get("DEZERO_TEST_GPU") == "1"

needs_cupy = pytest.mark.skipif(
    cupy is None, reason="CuPy is not installed (pip install cupy-cuda13x)"
)
needs_standin = pytest.mark.skipif(ON_HARDWARE, reason="only the stand-in counts transfers")
