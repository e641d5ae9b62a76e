"""The tests that every row of the operation table meets. None knows a particular operation."""

import inspect
import pkgutil

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dezero
import dezero.functions as F
from dezero import Function, Variable
from dezero.core.rules import RULES, full_name
from tests.derivatives import check_derivatives, directional, like, outputs, scalar
from tests.functions.table import ROWS
from tests.functions.table.row import torch


def rows(condition):
    return pytest.mark.parametrize("row", [*filter(condition, ROWS)], ids=lambda row: row.name)


every_row = rows(lambda row: True)
differentiable_rows = rows(lambda row: row.differentiable)
needs_torch = pytest.mark.skipif(torch is None, reason="PyTorch is not installed (extra: peers)")

NOT_OPERATIONS = {
    *("backward", "cleargrad", "set_creator", "unchain", "unchain_backward", "to_cpu", "to_gpu"),
    *("data", "shape", "ndim", "size", "dtype"),
    *(
        "__init__",
        "__len__",
        "__float__",
        "__bool__",
        "__array__",
        "__repr__",
        "__getstate__",
        "__setstate__",
    ),
    *("matmaul", "__format__", "__array_ufunc__", "__array_function__"),
    *("detach", "item", "__int__", "__index__", "__complex__", "__setitem__"),
}


def call(f, xs):
    np.random.seed(1)
    return outputs(f(*xs))


def variables(row, dtype=np.float64):
    return [Variable(a.astype(dtype)) for a in row.inputs]


def test_every_public_operation_has_a_row():
    functions = {name for name in F.__all__ if inspect.isfunction(getattr(F, name))}
    methods = {
        name
        for kind in Variable.__mro__
        for name, member in vars(kind).items()
        if inspect.isfunction(member) or isinstance(member, property)
    }
    names = {row.name.split(":")[0] for row in ROWS if not row.is_numpy}
    assert functions | (methods - NOT_OPERATIONS) == names


def test_every_rule_for_numpy_has_a_row():
    names = {row.name.split(":")[0].replace("np.", "numpy.") for row in ROWS if row.is_numpy}
    newer = {"numpy.unstack"} if not hasattr(np, "unstack") else set()
    assert {full_name(pkgutil.resolve_name(name)) for name in names} == set(RULES) - newer


@every_row
def test_values(row):
    expected = call(row.reference, row.inputs)
    for y, value in zip(call(row.ours, variables(row)), expected, strict=True):
        assert type(y.data) is np.ndarray
        assert y.shape == np.shape(value)
        assert (y.creator is not None) == row.differentiable
        assert_allclose(y.data, value, rtol=1e-11, atol=1e-13, equal_nan=False)


@every_row
@pytest.mark.filterwarnings("ignore:numpy.dot received arrays:DeprecationWarning")  # NumPy 2.6
def test_constants_and_bare_arrays_give_the_same_values_and_no_graph(row):
    is_function = row.name.split(":")[0] in F.__all__ and not row.name.endswith(":method")
    xs = row.inputs if is_function else [dezero.constant(a) for a in row.inputs]
    for y, value in zip(call(row.ours, xs), call(row.ours, variables(row)), strict=True):
        assert y.creator is None
        if row.is_numpy:  # then NumPy computes y itself, perhaps in another order
            assert_allclose(y.data, value.data, rtol=1e-11, atol=1e-13, equal_nan=False)
        else:
            assert_array_equal(y.data, value.data)


@differentiable_rows
def test_derivatives_to_third_order(row):
    check_derivatives(row.ours, row.inputs, order=3)


@differentiable_rows
@pytest.mark.parametrize("order", [0, 1])
def test_a_gradient_is_the_same_when_the_others_are_not_needed(row, order):
    xs = variables(row)
    s = directional(row.ours, xs, order)
    for x, expected in zip(xs, dezero.grad(s, xs)):
        for create_graph in (False, True):
            (gx,) = dezero.grad(s, [x], create_graph=create_graph)
            assert_allclose(gx.data, expected.data, rtol=1e-9, atol=1e-11)


@differentiable_rows
def test_float32_stays_float32(row):
    xs, wide = variables(row, np.float32), variables(row)
    assert {y.dtype for y in call(row.ours, xs)} == {np.dtype(np.float32)}
    for order in range(3):
        expected = dezero.grad(directional(row.ours, wide, order), wide)
        for create_graph in (False, True):
            gxs = dezero.grad(directional(row.ours, xs, order), xs, create_graph=create_graph)
            for gx, value in zip(gxs, expected):
                assert gx.dtype == np.float32
                assert_allclose(gx.data, value.data, atol=1e-3 * (1 + abs(value.data).max()))


@differentiable_rows
def test_nothing_is_written_to_inputs_or_to_the_incoming_gradient(row):
    xs = variables(row)
    for x in xs:
        x.data.flags.writeable = False
    for y in call(row.ours, xs):
        gy, before = np.broadcast_to(1.0, y.shape), y.data.copy()  # read-only, like the inputs
        first, second = (dezero.grad(y, xs, gy) for _ in range(2))
        assert_array_equal(y.data, before)
        for a, b in zip(first, second):  # nor to anything that forward saved
            assert_array_equal(a.data, b.data)
    for x, original in zip(xs, row.inputs):
        assert_array_equal(x.data, original)


@differentiable_rows
def test_functions_hold_no_arrays_and_nothing_reads_data(row, monkeypatch):
    """What can change between steps must pass through a Function's inputs and outputs."""
    applied, apply = [], Function.__call__
    xs = variables(row)
    with monkeypatch.context() as patch:
        patch.setattr(Function, "__call__", lambda f, *xs: applied.append(f) or apply(f, *xs))
        patch.setattr(Variable, "data", property(lambda _: pytest.fail("read .data")))
        for order in range(2):
            dezero.grad(directional(row.ours, xs, order), xs)
    assert applied
    for f in applied:
        assert not any(isinstance(value, np.ndarray) for value in vars(f).values()), type(f)


@needs_torch
@rows(lambda row: row.peer)
def test_values_against_pytorch(row):
    expected = call(row.peer, [torch.tensor(a) for a in row.inputs])
    for y, value in zip(call(row.ours, variables(row)), expected, strict=True):
        assert_allclose(y.data, value.numpy(), rtol=1e-10, atol=1e-12, equal_nan=False)


@needs_torch
@rows(lambda row: row.peer and row.differentiable)
def test_two_orders_of_derivative_against_pytorch(row):
    xs, tensors = variables(row), [torch.tensor(a, requires_grad=True) for a in row.inputs]
    s = scalar(row.peer, tensors, torch.sin)
    for order in range(2):
        expected = torch.autograd.grad(s, tensors, create_graph=True, materialize_grads=True)
        for gx, value in zip(dezero.grad(directional(row.ours, xs, order), xs), expected):
            assert_allclose(gx.data, value.detach().numpy(), 1e-8, 1e-10, equal_nan=False)
        s = sum((g * w).sum() for g, w in zip(expected, like(expected, seed=10)))
        s = s + 0 * tensors[0].sum()  # PyTorch refuses to differentiate a constant
