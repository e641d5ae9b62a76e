"""Every operation is right for complex numbers, or refuses them.

A row of the operation table must accept them, unless it is listed here.
"""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import dezero
import dezero.functions as F
import dezero.layers as L
from dezero import Variable
from tests.derivatives import directional, outputs
from tests.functions.test_table import call, differentiable_rows, rows, variables
from tests.tape.twins import check

_REAL_ONLY = """
    __lt__ __le__ __gt__ __ge__ max min maximum minimum clip pooling pooling_simple accuracy
    sigmoid softplus relu leaky_relu gelu layer_norm batch_norm batch_nrom
    mean_squared_error mean_squared_error_simple sigmoid_cross_entropy binary_cross_entropy
    elu silu group_norm rms_norm l1_loss huber_loss kl_div
"""
# The last three rows compare their inputs, or use one as a probability or a mask.
REAL_ONLY = [*_REAL_ONLY.split(), "where", "softmax_cross_entropy:soft", "attention:learned mask"]


def is_real_only(row):
    return row.real_only or row.name in REAL_ONLY or row.name.split(":")[0] in REAL_ONLY


def noise(a):
    return np.random.randn(*a.shape) + 1j * np.random.randn(*a.shape)


def complex_inputs(row):
    """All the inputs made complex, and then each alone."""
    zs = [np.asarray(a + 0.2j * np.random.randn(*a.shape)) for a in row.inputs]
    yield zs
    for i in range(len(zs) if len(zs) > 1 else 0):
        yield [*row.inputs[:i], zs[i], *row.inputs[i + 1 :]]


def check_gradients(f, arrays, order, h=1e-6):
    """Compare each order with a central difference of the one below, in a complex direction.

    By JAX's convention, a step d changes the real part of the result by Re(gradient * d).
    """

    def at(point, k):
        xs = [Variable(a) for a in point]
        return directional(f, xs, k), xs

    for k in range(order):
        ds = [noise(a) if a.dtype.kind == "c" else noise(a).real for a in arrays]
        up, down = (at([a + s * d for a, d in zip(arrays, ds)], k)[0].data for s in (h, -h))
        for create_graph in (False, True):
            gxs = dezero.grad(*at(arrays, k), create_graph=create_graph)
            slope = sum((gx.data * d).sum() for gx, d in zip(gxs, ds))
            assert_allclose(slope.real, (up - down).real / (2 * h), 1e-5, 1e-6, equal_nan=False)
            assert all(gx.dtype.kind == "f" for gx, a in zip(gxs, arrays) if a.dtype.kind == "f")


def check_row(row, zs):
    for y, value in zip(call(row.ours, map(Variable, zs)), call(row.reference, zs), strict=True):
        assert_allclose(y.data, value, 1e-10, 1e-12, equal_nan=False)
    check_gradients(row.ours, zs, 3 * row.differentiable)


@rows(lambda row: not is_real_only(row))
def test_an_operation_on_complex_numbers_is_right_to_third_order(row):
    for zs in complex_inputs(row):
        check_row(row, zs)


@rows(is_real_only)
def test_any_other_is_refused_unless_it_is_right(row):
    """The bias of a normalization, for example, may be complex."""
    for i, zs in enumerate(complex_inputs(row)):
        try:
            row.ours(*map(Variable, zs))
        except TypeError as error:
            assert "complex" in str(error)
            assert type(error) is TypeError  # not NumPy's own error about casting
        else:
            assert i > 0
            check_row(row, zs)


@pytest.mark.parametrize(
    ("f", "expected"),
    [
        (abs, (3 - 4j) / 5),
        (F.norm, (3 - 4j) / 5),
        (F.sin, np.cos(3 + 4j)),
        (lambda z: z * z, 6 + 8j),
    ],
)
def test_the_gradient_is_d_by_dx_minus_i_times_d_by_dy(f, expected):
    z = Variable(3 + 4j)
    assert_allclose(dezero.grad(f(z), [z])[0].data, expected)


@pytest.mark.parametrize("f", [abs, F.norm])
def test_a_modulus_has_zero_derivatives_at_zero(f):
    z = Variable(0j)
    (gz,) = dezero.grad(f(z), [z], create_graph=True)
    assert gz.data == dezero.grad(gz, [z])[0].data == 0


def test_only_the_real_part_of_a_starting_gradient_counts_for_a_real_result():
    z = Variable(3 + 4j)
    assert_allclose(dezero.grad(abs(z), [z], 2 + 7j)[0].data, 2 * (3 - 4j) / 5)


@pytest.mark.parametrize("dtype", [np.float32, np.complex64])
def test_a_complex_number_does_not_widen_single_precision(dtype):
    x = Variable(np.ones(2, dtype))
    assert (x * 1j).dtype == (np.complex128(1j) + x).dtype == np.complex64
    assert dezero.grad(abs(x * 1j + 1), [x])[0].dtype == dtype


@differentiable_rows
def test_a_real_input_of_a_complex_result_gets_a_real_gradient(row):
    def times_a_complex_number(*xs):
        return [y * (0.6 + 0.2j) for y in outputs(row.ours(*xs))]

    check_gradients(times_a_complex_number, [x.data for x in variables(row)], 2)


@pytest.mark.parametrize("c", [2 + 1j, np.complex64(2 + 1j), np.array(2 + 1j)], ids=type)
def test_a_complex_number_as_an_operand_or_an_exponent(c):
    a, z = np.array([-2.0, 3.0]), 2 + 1j
    log = np.log(a + 0j)
    for f, value, slope in [
        (lambda x: c - x * c, z - a * z, [-z, -z]),
        (lambda x: c / x, z / a, -z / a**2),
        (lambda x: x**c, np.exp(z * log), z * np.exp((z - 1) * log)),
        (lambda x: c**x, z**a, np.log(z) * z**a),
        (lambda x: a ** (x * c), np.exp(a * z * log), z * log * np.exp(a * z * log)),
        (lambda x: F.leaky_relu(x, c), [-2 * z, 3], [z, 1]),
    ]:
        x = Variable(a)
        assert_allclose(f(x).data, value, 1e-6)
        assert_allclose(dezero.grad(f(x), [x])[0].data, np.real(slope), 1e-6)
        assert_allclose(dezero.grad(f(x), [x], np.full(2, -1j))[0].data, np.imag(slope), 1e-6)


def test_logarithms_of_sums_stay_on_the_principal_branch():
    z = np.array([[1 + 4j, 9j]])
    expected = np.log(np.exp(z).sum())
    assert_allclose(F.logsumexp(z).data, expected)
    assert_allclose(F.log_softmax(z).data, z - expected)


def test_no_cast_drops_an_imaginary_part():
    with pytest.raises(TypeError, match=r"cast to float16 .* complex"):
        F.layer_norm(np.float16([1, 2]), 1j)


def test_a_layer_that_refuses_complex_numbers_can_still_be_used():
    layer = L.BatchNorm()
    with pytest.raises(TypeError, match="complex"):
        layer(np.eye(2) * 1j)
    assert layer(np.eye(2)).dtype == np.float64


def test_a_tape_replays_complex_numbers():
    def step(z):
        z = Variable(z)
        y = F.logsumexp(F.sin(z * 1j) ** (1 + 1j))
        return y, abs(y), *dezero.grad(y, [z])

    def program(wrap):
        wrapped = wrap(step)
        return [wrapped(noise(np.ones(3))) for _ in range(4)]

    check(program)
