"""The debugging tools on complex values."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dezero
import dezero.functions as F
from dezero import Config, Function, GradcheckError, Parameter, Variable, gradcheck
from dezero.core.complex_parts import conj, imag, real
from dezero.utils import gradient_check, numerical_grad
from tests.gpu.conftest import cupy  # noqa: F401  (a fixture)

Z = np.array([[0.5 + 1j, -1.2 + 0.3j], [0.7 - 0.4j, 2]])
X = np.array([0.4, -1.1])

RIGHT = {
    "abs": F.abs,
    "real": real,
    "imag": imag,
    "conj": conj,
    "holomorphic": lambda z: F.exp(z) / z,
    "real loss": lambda z: F.sum(F.abs(z * z - 1j) ** 2),
    "several results": lambda z: (conj(z) * z**2, imag(z), z, z),
    "large and small": lambda z: F.log(z * 1e-7 + 1e-7j) + (z + 1e6j) - 1e6j,
}


@pytest.mark.parametrize("z", [Z, Z.T.astype(np.complex64), 1 + 2j, [1j, 2]])
@pytest.mark.parametrize("name", RIGHT)
def test_right_functions_pass(name, z):
    assert gradcheck(RIGHT[name], z, order=3)


@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_real_and_complex_inputs_together(device):
    with dezero.use_device(device):
        assert gradcheck(lambda x: F.exp(1j * x), Variable(X), order=3)
        assert gradcheck(lambda x, z: conj(z) @ F.sin(x), Variable(X), Variable(Z), order=3)


def test_a_parameter_that_f_closes_over_is_unchanged():
    W = Parameter(Z.astype(np.complex64))
    assert gradcheck(lambda _: F.abs(W @ X), W)
    assert gradcheck(lambda x: F.abs(W @ x), X)
    assert_array_equal(W.data, Z.astype(np.complex64), strict=True)
    assert W.grad is None


def custom(forward, backward):
    class Own(Function):
        def forward(self, z):
            return forward(z)

        def backward(self, gy):
            return backward(gy, self.inputs[0])

    return lambda z: F.sin(Own()(z))


def squared_abs(z):
    return abs(z) ** 2


def cis(x):
    return np.exp(1j * x)


@pytest.mark.parametrize(
    ("cause", "x", "forward", "backward"),
    [
        ("conjugate", Z, np.square, lambda gy, z: gy * conj(2 * z)),
        ("conjugate", 1 + 2j, np.square, lambda gy, z: gy * conj(2 * z)),
        ("conjugate", Z, np.square, lambda gy, z: conj(gy * 2 * z)),
        ("conjugate", Z, np.square, lambda gy, z: conj(gy) * 2 * z),
        ("conjugate", Z, squared_abs, lambda gy, z: gy * 2 * z),
        ("conjugate", Z, np.conj, lambda gy, z: gy),
        ("conjugate", Z, np.imag, lambda gy, z: gy * 1j),
        ("conjugate", Z, lambda z: 1j * z**2, lambda gy, z: gy * 2j * conj(z)),
        ("conjugate", X, cis, lambda gy, x: gy * conj(1j * F.exp(1j * x))),
        ("imaginary", Z, squared_abs, lambda gy, z: gy * 2 * real(z)),
        ("imaginary", Z, squared_abs, lambda gy, z: gy * (2 * real(z) - 2.002j * imag(z))),
        ("imaginary", Z, np.real, lambda gy, z: gy * (1 + 1j)),
        ("formula", Z, np.square, lambda gy, z: real(gy) * 2 * z),
        ("sign", Z, np.square, lambda gy, z: -gy * 2 * z),
        ("factor", Z, np.square, lambda gy, z: gy * z),
        ("factor", X, cis, lambda gy, x: gy * 2j * F.exp(1j * x)),
        ("gy", Z, np.square, lambda gy, z: 2 * z),
        ("data", Z, np.square, lambda gy, z: gy * 2 * z.data),
        ("data", Z, squared_abs, lambda gy, z: gy * 2 * (real(z) - 1j * z.data.imag)),
    ],
)
def test_mistakes_are_diagnosed(cause, x, forward, backward):
    with pytest.raises(GradcheckError) as caught:
        gradcheck(custom(forward, backward), x)
    assert (caught.value.cause, caught.value.function) == (cause, "Own")
    assert caught.value.order == (2 if cause == "data" else 1)
    assert ("PyTorch's convention" in str(caught.value)) == (cause == "conjugate")


def test_the_error_names_the_element_and_the_part():
    wrong = np.array([[0, 0], [1j, 0]])
    f = custom(squared_abs, lambda gy, z: gy * (2 * conj(z) + wrong))
    with pytest.raises(GradcheckError, match=r"imaginary part at element \(1, 0\)") as caught:
        gradcheck(f, Z)
    assert caught.value.element == (1, 0)
    assert_allclose(caught.value.actual / caught.value.expected, 1.8 / 0.8, rtol=1e-6)


def test_backward_sees_where_the_pass_started():
    seen = []

    class Double(Function):
        def forward(self, x):
            return 2 * x

        def backward(self, gy):
            seen.append(np.array_equal(Config._seeds[self.outputs[0]()].data, gy.data))
            return 2 * gy

    assert gradcheck(lambda x: [Double()(x)] * 2, X, order=1)
    assert seen and all(seen)
    assert Config._seeds is None


def test_the_books_checks():
    assert_allclose(numerical_grad(squared_abs, Z.copy()), 2 * Z.conj())
    assert gradient_check(F.exp, Z)
    assert not gradient_check(custom(squared_abs, lambda gy, z: gy * 2 * z), Z)


@pytest.mark.parametrize("bad", [complex(1, np.nan), complex(1, np.inf), complex(1, -np.inf)])
def test_an_anomaly_in_the_imaginary_part_alone(bad):
    z = Variable(np.array([3 + 4j, -12j, 1, 1, 1, 1, bad]))
    with dezero.detect_anomaly(), pytest.raises(dezero.AnomalyError) as caught:
        conj(z)
    assert (caught.value.cause, caught.value.function) == ("input", "Conj")
    assert "magnitudes from 1 to 12, 1 not finite" in str(caught.value)


def test_an_anomaly_in_a_complex_gradient():
    with dezero.detect_anomaly():
        F.sum(F.abs(F.sqrt(Variable(Z)))).backward()
        y = real(F.sqrt(Variable(0j)))
        with pytest.raises(dezero.AnomalyError, match="The backward of Sqrt"):
            y.backward()


def test_a_drawing_shows_both_parts(tmp_path):
    z = Variable(3 + 4j)
    y = F.abs(z)
    y.backward()
    dezero.draw(y, tmp_path / "graph.dot")
    text = (tmp_path / "graph.dot").read_text()
    assert "3+4j" in text and "0.6-0.8j" in text
