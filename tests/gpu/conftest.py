"""Every test here gets a GPU: the stand-in, or with DEZERO_TEST_GPU=1 the real one."""

import pytest

import dezero
from dezero.backend import devices
from tests.gpu import real, standin


@pytest.fixture(autouse=True, scope="session")
def hardware_is_there_if_asked_for():
    if real.ON_HARDWARE:
        try:
            devices.cupy()
        except RuntimeError as error:
            pytest.exit(f"DEZERO_TEST_GPU=1 asks for a real GPU. {error}", returncode=1)


@pytest.fixture(autouse=True)
def cupy(monkeypatch):
    monkeypatch.delenv("DEZERO_DEVICE", raising=False)
    monkeypatch.setattr(devices, "_chosen", type(devices._chosen)())  # undoes a choice for good
    if not real.ON_HARDWARE:
        standin.install(monkeypatch)
    return devices.cupy()


@pytest.fixture
def gpu(cupy):
    """CuPy, with the GPU as the current device."""
    with dezero.use_device("gpu"):
        yield cupy
