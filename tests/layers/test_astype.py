import numpy as np
import pytest
from numpy.testing import assert_array_equal

import dezero
import dezero.functions as F
import dezero.layers as L
from dezero import Parameter, Trainer, optimizers as opt
from dezero.models import GPT, MLP
from tests.gpu.test_training import LAYERS


@pytest.mark.parametrize("dtype", [np.float16, "float64"])
@pytest.mark.parametrize("is_called", [False, True])
@pytest.mark.parametrize("name", LAYERS)
def test_every_layer_before_and_after_its_first_call(name, is_called, dtype):
    build, shape = LAYERS[name]
    layer, x = build(), np.random.randn(*shape).astype(np.float32)
    if is_called:
        layer(x)
    assert layer.astype(dtype) is layer
    for _ in range(2):  # an RNN draws its last weights at the second call
        y = layer(x.astype(dtype))
    assert (y[0] if isinstance(y, tuple) else y).dtype == dtype
    for param in layer.params():
        is_statistic = param.name.startswith("avg_")  # which float16 could not hold
        if param.data is not None:
            assert param.dtype == (np.promote_types(dtype, "f") if is_statistic else dtype)


def test_batch_norm_takes_the_chosen_dtype_and_not_its_inputs():
    layer = L.BatchNorm().astype(np.float64)
    assert layer(np.ones((2, 3), np.float32)).dtype == layer.avg_var.dtype == np.float64


def test_values_ties_and_other_kinds_of_number_stay():
    model = GPT(5, 4, 4, 1, 1)
    model.count, model.phase = Parameter(np.arange(2)), Parameter(np.complex64(1j))
    params, before = list(model.params()), model.tokens.W.data
    model.astype(float)
    assert list(map(id, model.params())) == list(map(id, params))
    assert_array_equal(model.tokens.W.data, before)
    dtypes = model(np.array([[1, 2]])).dtype, model.count.dtype, model.phase.dtype
    assert dtypes == (np.float64, np.arange(2).dtype, np.complex128)


@pytest.mark.parametrize("wrap", [lambda step: step, dezero.Tape], ids=["eager", "tape"])
def test_training_goes_on_in_the_new_precision(wrap):
    layer = dezero.Layer()
    layer.w = Parameter(np.float32(0))
    trainer = Trainer(layer, opt.MomentumSGD(1, 0.5))
    step = wrap(lambda slope: trainer.step(layer.w * slope))
    for _ in range(6):
        step(np.float32(0))
    layer.astype(np.float64)
    for _ in range(2):
        step(np.float64(0.1))
    assert float(layer.w) == -0.1 - (0.05 + 0.1)


def test_errors_change_nothing():
    model = MLP((2, 2), F.tanh)
    model(np.ones((1, 2), np.float32))
    model.l1.b.data[0] = 1e6
    with pytest.raises(OverflowError, match=r"b of shape \(2,\) .* too large for float16"):
        model.astype(np.float16)
    for dtype in (int, None, complex):
        with pytest.raises(TypeError, match=r"Give np\.float16"):
            model.astype(dtype)
    assert {p.dtype for p in model.params()} == {np.dtype(model.l0.dtype)} == {np.dtype("f")}
