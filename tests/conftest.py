import os

import numpy as np
import pytest
from hypothesis import settings

from dezero.core import cuts
from tests.server import cache, server  # noqa: F401  (fixtures for every test)

os.environ["MPLBACKEND"] = "Agg"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def seeded():
    np.random.seed(0)
    cuts.recent.clear()


# Whole groups that start processes, compile, train, or work on large arrays.
SLOW = (
    "tests/examples/",
    "tests/course/",
    "tests/distributed/",
    "tests/tape/test_kernel_cache.py",
    "tests/gpu/test_tape.py",
    "tests/gpu/test_accumulation.py",
    "tests/functions/test_accumulation.py",
    "tests/debug/test_gradcheck.py",
    "tests/models/test_resnet",
    "tests/book/test_programs.py",
    "tests/functions/test_complex.py",
    "tests/training/test_narrow_floats.py",
    "tests/training/test_not_finite.py",
    "tests/test_graph.py",
    "tests/test_docs.py::test_examples_run",
)
# NumPy's many rows of the operation table meet only these tests in the quick tier.
QUICK_FOR_NUMPY = ("test_values", "test_derivatives_to_third_order")


def pytest_collection_modifyitems(items):
    for item in items:
        is_numpy_row = "[np." in item.name or "[scipy." in item.name
        if item.nodeid.startswith(SLOW) or (
            is_numpy_row and item.originalname not in QUICK_FOR_NUMPY
        ):
            item.add_marker(pytest.mark.slow)
