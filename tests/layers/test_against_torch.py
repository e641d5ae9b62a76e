"""Layers with the arguments of PyTorch's modules: values, gradients and Hessian-vector products."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dezero
import dezero.layers as L
from tests.layers.peer import assert_like_torch, randomised

WIDE = {"dilation": 2, "groups": 2}
# Ours, PyTorch's class and arguments, and the shape of x.
CASES = {
    "Conv1d": (lambda: L.Conv1d(6, 3, 2, 1), ("Conv1d", 4, 6, 3, 2, 1), (2, 4, 9)),
    "Conv1d, same": (
        lambda: L.Conv1d(6, 4, pad="same", **WIDE),
        ("Conv1d", 4, 6, 4, 1, "same", 2, 2),
        (2, 4, 9),
    ),
    "Conv2d": (
        lambda: L.Conv2d(6, (3, 2), 2, 1, **WIDE),
        ("Conv2d", 4, 6, (3, 2), 2, 1, 2, 2),
        (2, 4, 6, 5),
    ),
    "Conv2d, depthwise": (
        lambda: L.Conv2d(4, 3, pad="same", groups=4),
        ("Conv2d", 4, 4, 3, 1, "same", 1, 4),
        (2, 4, 5, 4),
    ),
    "Conv2d, dilated, in strips": (
        lambda: L.Conv2d(2, (1, 3), (1, 2), dilation=2),
        ("Conv2d", 16, 2, (1, 3), (1, 2), 0, 2),
        (2, 16, 128, 9),
    ),
    "Deconv2d": (
        lambda: L.Deconv2d(6, 3, 2, 1, **WIDE),
        ("ConvTranspose2d", 4, 6, 3, 2, 1, 0, 2, True, 2),
        (2, 4, 3, 2),
    ),
    "GroupNorm": (lambda: L.GroupNorm(3), ("GroupNorm", 3, 6), (2, 6, 3, 2)),
    "GroupNorm, eps": (lambda: L.GroupNorm(1, 4, 0.1), ("GroupNorm", 1, 4, 0.1), (2, 4, 3)),
    "RMSNorm": (L.RMSNorm, ("RMSNorm", 5), (2, 3, 5)),
    "RMSNorm, eps": (lambda: L.RMSNorm(5, 0.1), ("RMSNorm", 5, 0.1), (2, 5)),
}
every_case = pytest.mark.parametrize("name", CASES)


@every_case
def test_to_second_order(name):
    torch = pytest.importorskip("torch")
    build, (kind, *arguments), shape = CASES[name]
    layer, peer, x = build(), getattr(torch.nn, kind)(*arguments), np.random.randn(*shape)
    layer(x)

    def theirs(w, x):
        weights = dict(zip(("weight", "bias"), w.values()))
        return torch.func.functional_call(peer, weights, x, strict=True)

    assert_like_torch(randomised(layer), layer, theirs, [x])


@every_case
def test_weights_and_checkpoints_load_before_the_first_call(name, tmp_path):
    build, _, shape = CASES[name]
    layer, x, twins = build(), np.random.randn(*shape), [build(), build()]
    layer(x)
    randomised(layer).save_weights(tmp_path / "w.npz")
    dezero.save_checkpoint(tmp_path / "run", layer)
    twins[0].load_weights(tmp_path / "w.npz", strict=True)
    dezero.load_checkpoint(tmp_path / "run", twins[1])
    for twin in twins:
        assert getattr(twin, "in_channels", shape[1]) == shape[1]
        assert_array_equal(twin(x).data, layer(x).data)


def test_a_checkpoint_knows_the_settings_that_no_shape_shows(tmp_path):
    for a, b in [
        (L.Conv2d(4, 3), L.Conv2d(4, 3, dilation=2)),
        (L.Conv1d(4, 3), L.Conv1d(4, 3, groups=2)),
        (L.Conv2d(4, 2, pad=1), L.Conv2d(4, 2, pad="same")),
        (L.GroupNorm(2), L.GroupNorm(4)),
        (L.RMSNorm(), L.RMSNorm(eps=0.1)),
    ]:
        for saved, other in ((a, b), (b, a)):
            dezero.save_checkpoint(tmp_path / "run", saved)
            with pytest.raises(ValueError, match="another architecture"):
                dezero.load_checkpoint(tmp_path / "run", other)


def test_grouped_weights_are_drawn_for_the_inputs_of_one_group():
    assert_allclose(L.Conv2d(400, 3, in_channels=400, groups=100).W.data.std(), 1 / 6, rtol=0.03)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: L.Conv2d(5, 3, groups=2), "out_channels is 5, .* 2 groups"),
        (lambda: L.Conv2d(4, 3, groups=2)(np.ones((1, 3, 4, 4))), "in_channels is 3"),
        (lambda: L.Conv2d(4, 3, 2, "same"), "with a stride of 1"),
        (lambda: L.Deconv2d(4, 3, pad="same"), "Deconv2d: pad is 'same'"),
        (lambda: L.Conv1d(4, (3, 3)), "kernel_size is .* one whole number"),
        (lambda: L.Conv1d(4, 3)(np.ones((2, 5))), r"sequences of shape \(N, C, length\)"),
        (lambda: L.GroupNorm(4, 6), "channels is 6"),
        (lambda: L.GroupNorm(2)(np.ones(4)), r"\(N, C, \.\.\.\)"),
        (lambda: L.RMSNorm(4)(np.ones((2, 3))), r"the gain \(4,\)"),
    ],
)
def test_errors(call, message):
    with pytest.raises(ValueError, match=message):
        call()
