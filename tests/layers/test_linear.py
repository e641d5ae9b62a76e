import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dezero.layers as L


@pytest.mark.parametrize("shape", [(3,), (4, 3), (5, 4, 3)])
def test_value_and_gradients_over_the_last_axis(shape):
    layer, x = L.Linear(2, dtype=np.float64), np.random.randn(*shape)
    layer.b.data[:] = 1, -2
    y = layer(x)
    y.backward()
    rows = x.reshape(-1, 3)
    assert_allclose(y.data, x @ layer.W.data + [1, -2], strict=True)
    assert_allclose(layer.W.grad.data, rows.T @ np.ones((len(rows), 2)))
    assert_array_equal(layer.b.grad.data, [len(rows)] * 2)


@pytest.mark.parametrize("in_size", [None, np.int64(4)])
def test_weights_are_one_scaled_draw_made_once_the_input_size_is_known(in_size):
    twin = np.random.RandomState(0)
    layer = L.Linear(np.int64(3), in_size=in_size)
    assert list(layer.params()) == [layer.W, layer.b]
    assert (layer.W.data is None) == (in_size is None)
    for _ in range(2):
        assert layer(np.ones((1, 4), np.float32)).dtype == np.float32
    assert_array_equal(layer.W.data, (twin.randn(4, 3) / 2).astype(np.float32), strict=True)
    assert_array_equal(layer.b.data, np.zeros(3, np.float32), strict=True)
    assert (layer.in_size, layer.out_size, layer.dtype) == (4, 3, np.float32)
    assert np.random.rand() == twin.rand()


def test_weights_that_were_given_are_not_drawn_again():
    layer = L.Linear(1, nobias=True)
    layer.W.data = np.array([[2.0], [3.0]])
    assert float(layer([[1, 1]])) == 5
    assert (layer.b, list(layer.params())) == (None, [layer.W])


@pytest.mark.parametrize("size", [0, -1, 2.0, True, "3"])
def test_bad_sizes_are_refused(size):
    with pytest.raises(ValueError, match=r"Linear: out_size is .* positive whole number"):
        L.Linear(size)
    with pytest.raises(ValueError, match="Linear: in_size is"):
        L.Linear(2, in_size=size)


@pytest.mark.parametrize("second", [1, 10])
def test_pytorchs_order_of_arguments_is_caught(second):
    with pytest.raises(TypeError, match="output size comes first"):
        L.Linear(784, second)


def test_bad_input_is_refused():
    layer = L.Linear(2, in_size=3)
    with pytest.raises(ValueError, match=r"Linear.*\(5, 4\) and \(3, 2\)"):
        layer(np.ones((5, 4)))
    with pytest.raises(ValueError, match=r"Linear was given a scalar.*Reshape"):
        layer(1.0)
