import sys

import numpy as np
import pytest
import scipy.special
from numpy.testing import assert_allclose, assert_array_equal

import dezero
import dezero.functions as F
from dezero import Function, Variable, cuda, files, utils
from dezero.functions_conv import col2im_array, im2col_array
from dezero.utils import array_allclose, array_equal, gradient_check, numerical_grad


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int64])
@pytest.mark.parametrize("wrap", [np.asarray, Variable])
def test_numerical_grad_is_accurate_in_any_dtype_and_restores_x(dtype, wrap):
    def f(x, c, *, shift):
        assert type(x) is np.ndarray
        return F.sin(c * x + shift)

    data = np.arange(6).reshape(2, 3).astype(dtype).T
    found = numerical_grad(f, wrap(data), 2, shift=1)
    assert_allclose(found, 2 * np.cos(2 * np.arange(6).reshape(2, 3).T + 1), rtol=1e-7)
    assert data.T.ravel().tolist() == list(range(6))


def test_numerical_grad_of_a_view_of_a_closure_and_after_an_error():
    x = np.array([1.0, 2.0])
    assert_allclose(numerical_grad(F.transpose, x), [1, 1])
    assert_allclose(numerical_grad(lambda _: x**2, x), [2, 4])
    with pytest.raises(ZeroDivisionError):
        numerical_grad(lambda _: 1 / 0, x)
    assert x.tolist() == [1, 2]


@pytest.mark.parametrize(
    "x", [2, [1, 2], np.array(1.5), np.ones((2, 2), np.float32), dezero.constant([1.0])]
)
def test_gradient_check_passes_what_is_right(x, capsys):
    with dezero.no_grad():
        assert gradient_check(lambda x, c, shift: (x**c + shift).sum(), x, 3, shift=1) is True
    assert capsys.readouterr().out == ""


def test_gradient_check_leaves_a_parameter_as_it_was():
    layer = dezero.layers.Linear(2, in_size=3)
    data = layer.W.data
    assert gradient_check(lambda _: F.tanh(layer(np.ones((1, 3)))), layer.W)
    assert layer.W.data is data and layer.W.grad is None and layer.b.grad is None


@pytest.mark.parametrize("factor", [2.01, np.nan])
def test_gradient_check_fails_what_is_wrong(factor, capsys):
    class Double(Function):
        def forward(self, x):
            return 2 * x

        def backward(self, gy):
            return gy * np.array([2, factor])

    assert gradient_check(Double(), np.ones(2)) is False
    assert "FAILED: at index (1,)" in capsys.readouterr().out
    assert gradient_check(Double(), np.ones(2), rtol=0.1) is (factor == 2.01)


def test_comparisons_take_variables_numbers_and_memoryviews():
    a = np.arange(6.0).reshape(2, 3)
    assert array_equal(Variable(a), a.data) and array_equal(a.T.data, a.T)
    assert array_equal(Variable(1.0), 1) and not array_equal(a, a.T)
    assert array_allclose(a.data, Variable(a + 1e-6)) and not array_allclose(a, a + 1e-3)


def test_helpers_for_a_readers_function():
    x = np.random.randn(2, 3, 4)
    assert_allclose(utils.sum_to(x, (3, 1)), x.sum((0, 2))[:, None], strict=True)
    expected = scipy.special.logsumexp(1e3 * x, 1, keepdims=True)
    assert_allclose(utils.logsumexp(1e3 * x), expected, strict=True)
    assert type(utils.sum_to(x, ())) is type(utils.logsumexp(x)) is np.ndarray
    for axis, shape in [(-1, [2, 3, 1]), ((0, 2), [1, 3, 1]), (None, [1, 1, 1])]:
        assert utils.max_backward_shape(x, axis) == shape
        for keepdims in (False, True):
            gy = Variable(x.sum(axis, keepdims=keepdims))
            assert list(utils.reshape_sum_backward(gy, x.shape, axis, keepdims).shape) == shape


def test_windows_of_arrays():
    image = np.arange(6).reshape(1, 1, 2, 3)
    rows = im2col_array(image, 2, 1, 0)
    assert rows.tolist() == [[0, 1, 3, 4], [1, 2, 4, 5]]
    assert_array_equal(col2im_array(rows, image.shape, 2, 1, 0), image * [1, 2, 1], strict=True)
    assert im2col_array(image, 2, 1, 0, to_matrix=False).shape == (1, 1, 2, 2, 1, 2)


def test_assigning_cache_dir_moves_the_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(utils, "cache_dir", str(tmp_path))
    assert files.cache_path("a.txt") == tmp_path / "a.txt"
    files.cache_dir = str(tmp_path / "other")
    assert utils.cache_dir == str(tmp_path / "other")


def test_cuda_without_a_gpu(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    x = np.ones(2)
    assert cuda.gpu_enable is False and not hasattr(cuda, "cupy")
    assert cuda.get_array_module(x) is cuda.get_array_module(Variable(x)) is np
    assert cuda.as_numpy(x) is cuda.as_numpy(Variable(x)) is x
    assert cuda.as_numpy(2).shape == ()
    with pytest.raises(RuntimeError, match="gpu_enable"):
        cuda.as_cupy(x)
