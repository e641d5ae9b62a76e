"""What the table does not reach: numbers, indices, labels, dropout, and CuPy's silent faults."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dezero
import dezero.functions as F
from dezero import DataLoader, Variable, cuda
from dezero.datasets import ArrayDataset
from dezero.functions.shape import unstack
from tests.gpu.traffic import assert_same, there, traffic


def from_a_loader(values):
    return next(DataLoader(ArrayDataset(values, values), len(values), False, gpu=True))[1]


every_way_up = pytest.mark.parametrize("place", [np.asarray, cuda.as_cupy, from_a_loader])


def test_numbers_are_filled_in_on_the_device(cupy):
    x = Variable(cupy.ones(2, np.float32))
    with traffic():
        y = F.where(True, F.clip(1 - 3 * x / np.float64(2), -1, None), 0) + F.where(x > 0, 1, 2) * 0
        z = 2**x + F.maximum(x, 0.5)
        z.backward()
    assert y.data.tolist() == [-0.5, -0.5] and z.dtype == x.grad.dtype == np.float32
    assert (x * [2, 3]).data.tolist() == [2, 3]
    assert (cupy.ones(2) - x).creator is not None


def test_gradients_of_shape_nothing(cupy):
    x, scalar = Variable(cupy.ones(3)), Variable(cupy.ones(()))
    (unstack(x)[1] + scalar[None]).backward()
    assert x.grad.data.tolist() == [0, 1, 0] and scalar.grad.data.tolist() == 1


@every_way_up
@pytest.mark.parametrize("bad", [3, -1, -99, -101])
def test_a_bad_label_or_id_is_refused(cupy, place, bad):
    x = cupy.ones((3, 3))
    with pytest.raises(ValueError, match=f"label {bad} is outside 0 to 2"):
        F.softmax_cross_entropy(x, place(np.array([-100, bad, 1])), ignore_label=-100)
    with pytest.raises(ValueError, match=f"label {bad} is outside 0 to 2"):
        F.accuracy(x, place(np.array([0, bad, 1])))
    with pytest.raises(ValueError, match=f"id {bad} is outside 0 to 2"):
        F.embed_id(place(np.array([0, bad])), x)
    with pytest.raises(ValueError, match="between 0 and 1"):
        F.sigmoid_cross_entropy(x[0], place(np.array([0, bad, 1])))


@pytest.mark.parametrize(
    ("place", "cost"),
    [(np.asarray, {"uploads": 1}), (cuda.as_cupy, {"downloads": 1}), (from_a_loader, {})],
)
def test_only_labels_of_unknown_range_cost_a_wait(cupy, place, cost):
    x, t = Variable(cupy.zeros((4, 2))), place(np.array([0, 1, 1, 0]))
    for loss, scores in (F.softmax_cross_entropy, x), (F.sigmoid_cross_entropy, x[:, 0]):
        with traffic(**cost):
            y = loss(scores[1:], t[1:])
            y.backward()
        assert float(y) == pytest.approx(np.log(2))


def test_ids_that_are_spoiled_after_their_upload_give_nan_and_no_plausible_number(cupy):
    x, t = cupy.ones((2, 3)), from_a_loader(np.array([1, 2]))
    t += 1
    assert np.isnan(float(F.softmax_cross_entropy(x, t)))
    assert np.isnan(F.embed_id(t, x.T).data.get()).all()


def test_labels_that_are_mended_after_their_upload_pass(cupy):
    t = from_a_loader(np.array([1, 3]))
    t -= 1
    assert float(F.softmax_cross_entropy(cupy.ones((2, 3)), t)) == pytest.approx(np.log(3))


@pytest.mark.parametrize("place", [np.asarray, cuda.as_cupy])
@pytest.mark.parametrize(
    ("key", "size"),
    [
        (lambda i: i, 2),
        (lambda i: (None, 1, i), 3),
        (lambda i: (..., i), 4),
        (lambda i: (i * 0, ..., i, slice(None)), 3),
        (lambda i: (np.eye(2, 3, dtype=bool), i), 4),
    ],
)
def test_an_index_array_never_wraps(place, key, size):
    values = np.arange(24.0).reshape(2, 3, 4)
    x, ends = Variable(cuda.as_cupy(values)), np.array([-size, size - 1])
    assert_same(x[key(place(ends))], values[key(ends)])
    for index in (size, -size - 1):
        with pytest.raises(IndexError, match=f"GetItem.*index {index} is out .* size {size}"):
            x[key(place(np.array([0, index])))]


@pytest.mark.parametrize("f", [F.inv, F.logdet, lambda A: F.solve(A, A[0])])
def test_a_singular_matrix_is_refused(cupy, f):
    with pytest.raises(np.linalg.LinAlgError, match="singular"):
        f(cupy.ones((2, 2)))


def test_dropout_is_drawn_on_the_device_and_fixed_by_the_seed(cupy):
    x = Variable(cupy.ones((100, 100), np.float32))
    with traffic():
        np.random.seed(3)
        first, second = F.dropout(x, 0.2), F.dropout(x, 0.2)
        np.random.seed(3)
        again = F.dropout(x, 0.2)
        first.backward()
    mask = first.data.get()
    assert mask.dtype == np.float32 and set(mask.ravel()) == {0, 1.25}
    assert (mask == 0).mean() == pytest.approx(0.2, abs=0.02)  # five standard deviations
    assert (mask != second.data.get()).mean() == pytest.approx(2 * 0.2 * 0.8, abs=0.025)
    assert_array_equal(again.data.get(), mask)
    assert_array_equal(x.grad.data.get(), mask)
    assert F.dropout(x[0, 0]).shape == ()


def test_calculus(cupy):
    point = np.array([1.0, 2.0])
    x, v = cupy.asarray(point), cupy.ones(2)

    def cubes(x):
        return dezero.recompute(lambda x: x**3, x)

    def total(x):
        return cubes(x).sum()

    with traffic():
        results = [
            (dezero.value_and_grad(total)(x)[1], 3 * point**2),
            (dezero.jacobian(cubes)(x), np.diag(3 * point**2)),
            (dezero.jacobian(lambda x: x * v)(x[0]), np.ones(2)),
            (dezero.hessian(total)(x), np.diag(6 * point)),
            (dezero.jvp(cubes, x, v), 3 * point**2),
            (dezero.vjp(cubes, x, v), 3 * point**2),
            (dezero.hvp(total, x, v), 6 * point),
        ]
    for found, expected in results:
        assert_same(found, expected)


def test_a_model_as_a_function_of_one_vector(gpu):
    model = dezero.layers.Linear(1, in_size=2)
    params = dezero.unflatten_params(gpu.arange(3.0), model)
    assert float(dezero.functional_call(model, params, gpu.ones((1, 2)))) == 0 + 1 + 2
    assert there(dezero.flatten_params(model))


class WrongSquare(dezero.Function):
    def forward(self, x):
        return x * x

    def backward(self, gy):
        return gy * self.inputs[0]


def test_the_gradient_checks(cupy):
    x = Variable(cupy.asarray([0.5, 1.5]))
    assert dezero.gradcheck(lambda x: F.tanh(x) + x * cupy.ones(2), x)
    with pytest.raises(dezero.GradcheckError, match="WrongSquare"):
        dezero.gradcheck(lambda x: WrongSquare()(x), x)
    assert dezero.utils.gradient_check(lambda x: F.tanh(x) * cupy.ones(2), x)
    assert_allclose(dezero.utils.numerical_grad(lambda _: x * x, x), [1, 3])
    assert there(x) and x.data.tolist() == [0.5, 1.5]


def test_detect_anomaly(cupy):
    x = Variable(cupy.asarray([1.0, -1.0]))
    with pytest.raises(dezero.AnomalyError, match="Log"), dezero.detect_anomaly():
        F.log(x)
    with pytest.raises(dezero.AnomalyError, match="Sqrt"), dezero.detect_anomaly():
        F.sqrt(x + 1).backward()
