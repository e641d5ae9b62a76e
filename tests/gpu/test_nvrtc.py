import pytest

from tests.gpu.nvrtc import BadKernel, compile_sm90, elementwise_source, needs_nvrtc

pytestmark = needs_nvrtc


def test_a_good_kernel_compiles():
    source = elementwise_source("float32 x, raw float64 c", "float32 y", "y = tanh(x) * c[0]")
    assert compile_sm90(source).startswith(b"\x7fELF")


@pytest.mark.parametrize(
    ("operation", "complaint"), [("y = tanh(z)", '"z" is undefined'), ("x = y", "modifiable")]
)
def test_a_bad_kernel_does_not(operation, complaint):
    with pytest.raises(BadKernel, match=complaint):
        compile_sm90(elementwise_source("T x", "T y", operation))
