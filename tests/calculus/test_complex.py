import numpy as np
import pytest
from numpy.testing import assert_allclose

import dezero
import dezero.functions as F
from dezero import Function, gradient, hessian, hvp, jacobian, jvp, recompute, vjp
from dezero.core.complex_parts import conj, imag, real

X, Z, V = np.array([0.5, -1.0]), np.array([1 + 2j, 0.5 - 1j]), np.array([2 - 1j, 3j])
each_path = pytest.mark.parametrize("rows", [1, 5], ids=["by rows", "by columns"])


def wave(x):
    return F.sum(F.exp(1j * x))


@each_path
@pytest.mark.parametrize("x", [X, Z], ids=["real", "complex"])
def test_the_jacobian_of_a_complex_result(rows, x):
    M = np.random.randn(rows, 2) + 1j * np.random.randn(rows, 2)
    assert_allclose(jacobian(lambda x: M @ F.exp(1j * x))(x), M * 1j * np.exp(1j * x))


@each_path
def test_the_jacobian_of_a_real_result_has_a_gradient_in_each_row(rows):
    M = np.random.randn(rows, 2)
    found = jacobian(lambda z: M @ (real(z) ** 2 + 3 * imag(z)))(Z)
    assert_allclose(found, M * (2 * Z.real - 3j))


@pytest.mark.parametrize("x", [X, Z], ids=["real", "complex"])
def test_second_derivatives_of_a_complex_result(x):
    assert_allclose(hessian(wave)(x), np.diag(-np.exp(1j * x)))
    assert_allclose(jacobian(jacobian(wave))(x), np.diag(-np.exp(1j * x)))
    for v in (X, V):
        assert_allclose(hvp(wave, x, v), -np.exp(1j * x) * v)
        assert_allclose(jvp(wave, x, v), 1j * np.exp(1j * x) @ v)


def test_a_gradient_is_that_of_the_real_part():
    assert_allclose(gradient(wave)(X), -np.sin(X), strict=True)
    assert_allclose(vjp(wave, X, 1j), -np.cos(X), strict=True)
    assert_allclose(gradient(wave)(Z), 1j * np.exp(1j * Z))


def test_real_and_complex_leaves_together():
    def f(x, z):
        return x**2 * z**3

    x, z, (dx, dz) = 1.5, 1 + 2j, V
    J = np.array([2 * x * z**3, 3 * x**2 * z**2])
    H = np.array([[2 * z**3, 6 * x * z**2], [6 * x * z**2, 6 * x**2 * z]])
    assert_allclose(jacobian(f, (0, 1))(x, z), J)
    assert_allclose(hessian(f, (0, 1))(x, z), H)
    assert_allclose(jvp(f, (x, z), (dx, dz)), J @ V)
    assert_allclose(hvp(f, (x, z), (dx, dz)), H @ V)
    assert_allclose(jacobian(lambda z: (z**2, imag(z)))(z), [2 * z, -1j])
    assert_allclose(vjp(lambda z: (z**2, imag(z)), z, (dx, dz)), 2 * z * dx - 1j * dz)


def test_a_complex_vector_for_real_values_extends_linearly():
    assert_allclose(jvp(F.sin, X, V), np.cos(X) * V)
    assert_allclose(vjp(F.sin, X, V), np.cos(X) * V)
    assert_allclose(hvp(lambda x: F.sum(F.sin(x)), X, V), -np.sin(X) * V)
    assert_allclose(gradient(lambda v: F.sum(jvp(F.sin, X, v)))(V), np.cos(X))


def test_products_need_no_complex_derivative():
    assert_allclose(jvp(lambda z: z * conj(z) + conj(z), Z, V), 2 * (Z.conj() * V).real + V.conj())
    found = hvp(lambda z: F.sum(real(z) ** 2 + 3 * imag(z) ** 2), Z, V)
    assert_allclose(found, 2 * V.real - 6j * V.imag)


class Flip(Function):
    _holomorphic = False

    def forward(self, z):
        return z.conj()

    def backward(self, gy):
        return Flip()(gy)


@pytest.mark.parametrize("d", [jacobian, hessian])
@pytest.mark.parametrize(
    "step",
    [conj, real, abs, Flip(), lambda z: recompute(conj, z), lambda z: recompute(abs, z)],
)
def test_a_function_that_is_not_holomorphic_is_refused(d, step):
    with pytest.raises(TypeError, match="two real arguments"):
        d(lambda z: z * step(z))(1 + 2j)


def test_the_hessian_of_a_real_function_of_a_complex_argument_is_refused():
    with pytest.raises(TypeError, match="two real arguments"):
        hessian(lambda z: real(z**2))(1 + 2j)


def test_only_the_paths_from_a_complex_argument_must_be_holomorphic():
    w = dezero.Parameter(2 + 1j)
    assert_allclose(jacobian(lambda z: z * conj(w) * abs(w) ** 2)(1j).data, 10 - 5j)
    assert_allclose(jacobian(lambda z: recompute(F.exp, z))(1j), np.exp(1j))
    assert_allclose(jacobian(lambda x: conj(F.exp(1j * x)))(0.5), -1j * np.exp(-0.5j))
    assert_allclose(hessian(lambda x: real(F.exp(1j * x)))(0.5), -np.cos(0.5), strict=True)
