"""Comparing a layer with PyTorch's, in float64: values, gradients and higher derivatives."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import dezero
import dezero.functions as F
from dezero import Variable
from tests.derivatives import like, scalar


def randomised(layer):
    """The layer with no weight, bias or gain left at a value that could hide a mistake."""
    for param in layer.params():
        param.data = np.random.randn(*param.shape) / 2
    return layer


def assert_like_torch(layer, ours, theirs, arrays, order=2):
    """Compare `ours(*xs)` with `theirs(w, *xs)`, by the inputs and by the layer's parameters.

    `w` maps each Parameter to a tensor. Order 2 is a Hessian-vector product.
    """
    torch = pytest.importorskip("torch")
    xs, params = [Variable(a) for a in arrays], list(layer.params())
    inputs = [torch.tensor(a, requires_grad=True) for a in arrays]
    w = {param: torch.tensor(param.data, requires_grad=True) for param in params}
    xs_and_params, tensors = [*xs, *params], [*inputs, *w.values()]

    def same(found, expected):
        for a, b in zip(found, expected, strict=True):
            assert_allclose(a.data, b.detach().numpy(), 0, 1e-8, equal_nan=False, strict=True)

    y, expected = ours(*xs), theirs(w, *inputs)
    same(*([v] if not isinstance(v, list) else v for v in (y, expected)))
    s, t = scalar(lambda: y, [], F.sin), scalar(lambda: expected, [], torch.sin)
    for k in range(order):
        gts = torch.autograd.grad(t, tensors, create_graph=True, materialize_grads=True)
        same(dezero.grad(s, xs_and_params), gts)  # by the short cuts
        same(gxs := dezero.grad(s, xs_and_params, create_graph=True), gts)
        s, t = (sum((g * v).sum() for g, v in zip(gs, like(gs, k))) for gs in (gxs, gts))
