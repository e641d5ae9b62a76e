"""The losses' options at their limits, and the accuracy of one logit."""

import math
import sys
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dezero
import dezero.functions as F
from dezero import Variable

LOGITS, LABELS = np.array([2.0, -1, 0, 0.3, -4]), np.array([1, 1, 0, 1, 1])  # 3 of 5 are right


@pytest.mark.parametrize("dtype", [int, np.uint8, bool, np.float32])
@pytest.mark.parametrize("y_shape", [(5,), (5, 1)])
@pytest.mark.parametrize("t_shape", [(5,), (5, 1)])
def test_the_accuracy_of_one_logit(dtype, y_shape, t_shape):
    assert float(F.accuracy(LOGITS.reshape(y_shape), LABELS.astype(dtype).reshape(t_shape))) == 0.6


def test_one_logit_with_only_zeros_ignored_labels_and_nan():
    assert float(F.accuracy(LOGITS[:, None], 0 * LABELS)) == 0.6
    assert float(F.accuracy(LOGITS[:, None], [1, -1, 0, 0, -1], ignore_label=-1)) == 2 / 3
    assert float(F.accuracy([[math.nan], [-1]], [0, 0])) == 0.5
    with pytest.raises(ValueError, match="one is 2"):
        F.accuracy(LOGITS[:, None], 2 * LABELS)


def test_probabilities_need_a_threshold():
    p = F.sigmoid(Variable(LOGITS[:, None]))
    with pytest.raises(ValueError, match=r"comes from a sigmoid\. Give threshold=0\.5"):
        F.accuracy(p, LABELS)
    with pytest.warns(UserWarning, match=r"lies between 0 and 1\. Give threshold=0\.5"):
        F.accuracy(np.linspace(0.1, 0.6, 20)[:, None], np.ones(20, int))  # as in `evaluate`
    assert float(F.accuracy(p, LABELS, threshold=0.5)) == 0.6
    assert float(F.accuracy([[1, -1], [1, 1]], [[1, 0], [0, 1]], threshold=0)) == 0.75


def test_vmap_warns_if_any_example_looks_like_probabilities():
    mapped = dezero.vmap(lambda y: F.accuracy(y[:, None], LABELS))
    assert_array_equal(mapped(np.stack([LOGITS, -LOGITS])), [0.6, 0.6])
    with pytest.warns(UserWarning, match="lies between 0 and 1"):
        assert_array_equal(mapped(np.stack([LOGITS, [1, 1, 0, 0.5, 0]])), [0.6, 0.8])


def test_one_row_of_probabilities_keeps_its_meaning_with_a_warning():
    with pytest.warns(UserWarning, match="give threshold=0"):
        assert float(F.accuracy(LOGITS, np.eye(5)[0])) == 1
    assert float(F.accuracy(LOGITS, np.eye(5)[0], threshold=0)) == 0.8


@pytest.mark.parametrize("options", [{"weight": [1, 2, 3]}, {"label_smoothing": 0.1}])
def test_ignored_rows_may_hold_anything(options):
    x = Variable([[1.0, 2, 3], [math.nan, math.inf, 0]])
    loss = partial(F.softmax_cross_entropy, ignore_label=-1, **options)
    assert float(loss(x, [0, -1])) == float(loss(x[:1], [0]))
    assert_array_equal(dezero.grad(loss(x, [0, -1]), [x])[0].data[1], 0)
    assert float(loss(x, [-1, -1])) == 0
    assert_array_equal(dezero.grad(loss(x, [-1, -1]), [x])[0].data, 0)


def test_masked_classes_and_zero_targets():
    x = Variable([[0.0, 0, -math.inf]])
    assert float(
        F.softmax_cross_entropy(x, [0], weight=[3, 1, 1], reduction="sum")
    ) == 3 * math.log(2)
    loss = F.kl_div(F.log_softmax(x), [[1.0, 0, 0]])
    assert float(loss) == math.log(2)
    assert_array_equal(dezero.grad(loss, [x])[0].data, [[-0.5, 0.5, 0]])


def test_unreduced_values_have_the_shape_of_the_labels():
    loss = F.softmax_cross_entropy(np.zeros((2, 3, 4)), np.ones((2, 3), int), reduction="none")
    assert_allclose(loss.data, np.full((2, 3), math.log(4)), strict=True)


def test_float16_does_not_overflow_on_the_way():
    x = np.float16([300, 0, 0, 0])
    assert float(F.mean_squared_error(x, 0, reduction="mean")) == np.float16(22500)
    scores, labels = np.zeros((100_000, 2), np.float16), np.zeros(100_000, int)
    assert float(F.softmax_cross_entropy(scores, labels, weight=[2, 1])) == np.float16(math.log(2))


@pytest.mark.parametrize("f", [F.elu, F.silu, partial(F.gelu, exact=True)])
@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_activations_far_from_zero(f, dtype):
    large = np.finfo(dtype).max / 2
    x = Variable(np.array([-large, large], dtype))
    y = f(x)
    assert_array_equal(y.data, [-1 if f is F.elu else 0, large])
    assert_array_equal(dezero.grad(y, [x])[0].data, [0, 1])


def test_the_exact_gelu_is_accurate_in_its_tail_and_names_what_it_needs(monkeypatch):
    assert_allclose(F.gelu(-10.0, exact=True).data, -5 * math.erfc(10 / math.sqrt(2)), rtol=1e-12)
    monkeypatch.setitem(sys.modules, "scipy.special", None)
    with pytest.raises(ImportError, match="pip install scipy"):
        F.gelu(1.0, exact=True)


@pytest.mark.parametrize("loss", [F.l1_loss, F.huber_loss])
def test_a_column_against_a_row_warns(loss):
    with pytest.warns(UserWarning, match=f"{loss.__name__} broadcast shapes"):
        loss(np.ones((3, 1)), np.ones(3))


Y, T = np.zeros((4, 3)), np.zeros(4, int)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: F.l1_loss(Y, Y, reduction="no"), "l1_loss: reduction is 'no'. Give 'mean'"),
        (lambda: F.l1_loss(Y[:0], Y[:0]), "is empty"),
        (lambda: F.huber_loss(Y, Y, delta=0), "delta is 0"),
        (lambda: F.softmax_cross_entropy(Y, T, reduction=None), "reduction is None"),
        (lambda: F.softmax_cross_entropy(Y, T, weight=np.ones(4)), "each of the 3 classes"),
        (lambda: F.softmax_cross_entropy(Y, T, weight=[1, -1, 1]), "weight .* negative"),
        (lambda: F.softmax_cross_entropy(Y, T, label_smoothing=2), "label_smoothing is 2"),
        (lambda: F.sigmoid_cross_entropy(Y[:, :1], T, weight=[1, 5]), "a number as pos_weight"),
        (lambda: F.sigmoid_cross_entropy(Y[:, :1], T, weight=np.ones(4)), r"shape \(4,\)"),
        (lambda: F.sigmoid_cross_entropy(Y[:, :1], T, pos_weight=-1), "weight .* negative"),
        (lambda: F.kl_div(Y, Y - 1), "Give log-probabilities first"),
        (lambda: F.kl_div(Y, T), "For labels, use softmax_cross_entropy"),
    ],
)
def test_errors(call, message):
    with pytest.raises(ValueError, match=message):
        call()
