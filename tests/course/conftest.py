from contextlib import closing

import pytest
from checker.worker import Worker


@pytest.fixture(scope="session")
def worker():
    with closing(Worker()) as worker:
        yield worker
