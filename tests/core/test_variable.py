"""A Variable as a container: its data, its syntax and its copies."""

import copy
import operator
import pickle
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dezero
import dezero.functions as F
from dezero import Parameter, Variable

ARITHMETIC = [operator.add, operator.sub, operator.mul, operator.truediv, operator.pow]


@pytest.mark.parametrize("kind", [Variable, Parameter])
@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64, np.float32, np.float64])
def test_an_array_is_neither_copied_nor_cast(kind, dtype):
    array = np.ones((2, 3), dtype)
    x = kind(array, "x")
    assert x.data is array
    assert (x.name, x.grad, x.creator, x.generation) == ("x", None, None, 0)
    assert (x.shape, x.ndim, x.size, x.dtype, len(x)) == ((2, 3), 2, 6, dtype, 2)


@pytest.mark.parametrize("data", [2.0, 3, True, np.float32(2), [1.0, 2.0], [[1], [2]], (1, 2), []])
def test_numbers_and_lists_become_arrays(data):
    given, assigned = Variable(data), Variable(None)
    assert assigned.data is None
    assigned.data = data
    for x in (given, assigned):
        assert type(x.data) is np.ndarray
        assert_array_equal(x.data, np.array(data), strict=True)


@pytest.mark.parametrize("name", ["shape", "ndim", "size", "dtype", "T"])
def test_what_follows_from_the_data_is_read_only(name):
    with pytest.raises(AttributeError):
        setattr(Variable([1.0]), name, 1)


def test_data_stays_an_array_however_it_is_changed():
    x = Variable(3.0)
    x.data -= 1
    x.data = x.data * 2  # NumPy makes this a scalar
    assert type(x.data) is np.ndarray
    assert x.data == 4
    x.data = np.zeros(2, np.int8)
    x.data[1] = 5
    assert_array_equal(x.data, np.array([0, 5], np.int8), strict=True)


def test_a_scalar_result_is_an_array_without_axes():
    x = Variable([1.0, 2.0])
    for y in (x.sum(), x[0], x @ x, F.sin(x[0]), x[0] > 0):
        assert type(y.data) is np.ndarray
        assert y.shape == ()


def test_conversion_to_python_and_numpy():
    assert float(Variable(2)) == float(Variable([[2.0]])) == 2.0
    assert [bool(Variable(v)) for v in (0.0, 2.0)] == [False, True]
    x = Variable([1.0, 2.0])
    assert np.asarray(x) is x.data
    assert not np.shares_memory(np.array(x), x.data)
    assert_array_equal(np.asarray(x, np.float32), np.float32([1, 2]), strict=True)


@pytest.mark.parametrize("kind", [Variable, Parameter])
@pytest.mark.parametrize(
    ("data", "text"),
    [
        (16.0, "variable(16.0)"),
        ([11, 12, 13], "variable([11 12 13])"),
        (None, "variable(None)"),
        ([[1, 2], [3, 4]], "variable([[1 2]\n          [3 4]])"),
    ],
)
def test_printing(kind, data, text):
    x = kind(data, name="unseen")
    assert repr(x) == str(x) == text


def test_equality_and_hashing_go_by_identity():
    a, b = Variable(1.0), Variable(1.0)
    assert a != b
    assert {a: "a", b: "b"}[a] == "a"
    assert weakref.ref(a)() is a


def test_iteration_yields_rows_that_are_in_the_graph():
    x = Variable([[1.0, 2.0], [3.0, 4.0]])
    top, bottom = x
    (top * bottom).backward()
    assert_array_equal(x.grad.data, [[3, 4], [1, 2]])


@pytest.mark.parametrize("op", ARITHMETIC)
@pytest.mark.parametrize("other", [2, 2.0, np.float64(2), np.array(2.0), np.ones((2, 1)), [2, 3]])
def test_a_number_array_or_list_may_stand_on_either_side(op, other):
    array = np.array([0.5, 4.0])
    left, right = op(other, Variable(array)), op(Variable(array), other)
    assert type(left) is type(right) is Variable
    assert_allclose(left.data, op(np.asarray(other), array))
    assert_allclose(right.data, op(array, np.asarray(other)))


def test_an_array_on_the_left_of_a_product_or_comparison():
    x = Variable([1.0, 2.0])
    (np.array([[1.0, 2.0], [3.0, 4.0]]) @ x).backward()
    assert_array_equal(x.grad.data, [4, 6])
    assert_array_equal((np.array([1.5, 1.5]) < x).data, [False, True])


@pytest.mark.parametrize("op", ARITHMETIC)
@pytest.mark.parametrize("number", [2, 2.0, np.float64(2), np.int64(2), np.int32(2), np.uint64(2)])
@pytest.mark.parametrize("data", [np.float32(3), np.float32([3, 4])])
def test_no_number_widens_float32(op, number, data):
    x = Variable(data)
    for y in (op(x, number), op(number, x)):
        assert y.dtype == dezero.grad(y, [x])[0].dtype == np.float32


def test_arrays_of_two_widths_promote_as_in_numpy():
    assert (Variable(np.float32([1])) * np.float64([1])).dtype == np.float64


def test_augmented_assignment_makes_a_new_variable():
    x = Variable(3.0)
    loss = 0
    loss += x
    first = loss
    loss += x * x
    loss -= x / 2
    loss.backward()
    assert (float(first), float(loss), float(x), float(x.grad)) == (3, 10.5, 3, 6.5)


def test_shapes_and_axes_come_one_by_one_or_together():
    x = Variable(np.arange(24).reshape(2, 3, 4))
    for y in (x.reshape(4, 6), x.reshape((4, 6)), x.reshape([4, -1])):
        assert_array_equal(y.data, x.data.reshape(4, 6))
    for y in (x.transpose(1, 2, 0), x.transpose((1, 2, 0)), x.transpose([1, -1, 0])):
        assert_array_equal(y.data, x.data.transpose(1, 2, 0))
    assert x.reshape(24).shape == (24,)
    assert x.transpose().shape == x.transpose(None).shape == x.T.shape == (4, 3, 2)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_is_an_independent_leaf(duplicate):
    x = Variable([2.0])
    y = x * x
    twin = duplicate(y)
    (3 * twin).backward()
    twin.data += 1
    assert (twin.creator, twin.generation, x.grad) == (None, 0, None)
    assert (float(twin), float(twin.grad), float(y)) == (5, 3, 4)
    assert y.creator is not None


def test_as_variable_and_as_array():
    x, array = Variable(1.0), np.ones(2)
    assert dezero.as_variable(x) is x
    wrapped = dezero.as_variable(array)
    (2 * wrapped).backward()
    assert wrapped.data is array
    assert_array_equal(wrapped.grad.data, [2, 2])
    assert dezero.as_array(array) is array
    assert dezero.as_array(x) is x
    assert type(dezero.as_array(2.0)) is type(dezero.as_array(np.float32(2))) is np.ndarray


def test_to_cpu_leaves_host_data_alone():
    array = np.ones(2)
    for data in (array, None):
        x = Variable(data)
        x.to_cpu()
        assert x.data is data
