"""`mode` runs a test eagerly and on each kind of tape, on the CPU and on the GPU."""

import pytest

import dezero
from dezero import cuda
from tests.gpu.conftest import cupy  # noqa: F401  (a fixture)
from tests.tape.twins import needs_llvm, replays


class Mode:
    def __init__(self, device, fuse):
        self.device, self.fuse, self.tapes = device, fuse, []

    def wrap(self, step):
        if self.fuse == "eager":
            return step
        self.tapes.append(dezero.Tape(step, fuse=self.fuse))
        return self.tapes[-1]

    def put(self, array):
        return cuda.as_cupy(array) if self.device == "gpu" else array

    def replayed(self):
        return all(map(replays, self.tapes))


@pytest.fixture(
    params=[
        pytest.param(("cpu", "eager"), id="eager"),
        pytest.param(("cpu", False), id="numpy"),
        pytest.param(("cpu", True), id="native", marks=needs_llvm),
        pytest.param(("gpu", "eager"), id="gpu"),
        pytest.param(("gpu", None), id="gpu-taped"),
    ]
)
def mode(request):
    with dezero.use_device(request.param[0]):
        yield Mode(*request.param)
