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


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent.name == "examples":  # each trains a model in a new process
            item.add_marker(pytest.mark.slow)
