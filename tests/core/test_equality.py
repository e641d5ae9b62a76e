import numpy as np
import pytest
from numpy.testing import assert_array_equal

import dezero
import dezero.functions as F
from dezero import Parameter, Variable

VALUES = np.array([0.0, 2.0, 0.1], np.float32)


@pytest.mark.parametrize(
    "other", [0, 2.0, 0.1, True, np.float32(2), np.array([0, 1, 2]), [0, 2, 5], np.ones((2, 1))]
)
def test_comparing_with_numbers_is_elementwise(other):
    x = Variable(VALUES)
    for mask, expected in [
        (x == other, other == VALUES),
        (other == x, other == VALUES),
        (x != other, other != VALUES),
        (other != x, other != VALUES),
    ]:
        assert not mask.requires_grad
        assert_array_equal(mask.data, expected, strict=True)


def test_a_mask_is_replayed():
    tape = dezero.Tape(lambda x, t: F.where(Variable(x) == 0, 1.0, x) * (t != Variable(x)))
    for i in range(6):
        x, t = np.arange(6.0) - i, np.full(6, 2.0)
        assert_array_equal(tape(x, t).data, np.where(x == 0, 1, x) * (t != x))


def test_two_variables_compare_by_identity():
    a, b, lazy = Variable(np.ones(2)), Variable(np.ones(2)), Parameter(None)
    items = [None, "a", Variable(np.ones(3)), lazy, [], [a], a, b]
    assert items.index(b) == 7 and b not in [a] and {a: 1, b: 2}[b] == 2
    assert a == a and a != b and (a, 1) == (a, 1) and lazy != 0
    assert [a == a, a == b] == [True, False]


def test_searching_a_list_with_numbers_says_why_it_fails():
    x = Variable(VALUES)
    with pytest.raises(ValueError, match="also inside `in` and `index`"):
        [1.0, x].index(x)


def test_numpy_compares_two_variables_elementwise():
    a, b = Variable([1, 2]), Variable([1, 3])
    assert np.equal(a, b).data.tolist() == [True, False]
    assert np.not_equal(a, b).data.tolist() == [False, True]


@pytest.mark.parametrize(
    "use",
    [
        lambda m, x: F.where(m, x, 0),
        lambda m, x: x * m,
        lambda m, x: m * x,
        lambda m, x: x[m],
        lambda m, x: F.sum(m),
        lambda m, x: m.mean(),
        lambda m, x: Variable(m),
    ],
)
def test_identity_is_refused_as_a_mask(use):
    a, b = Variable(np.ones(2)), Variable(np.ones(2))
    with pytest.raises((TypeError, AttributeError), match=r"np\.equal"):
        use(a == b, a)


@pytest.mark.parametrize(
    "use",
    [
        np.sum,
        np.mean,
        float,
        lambda m: sum([m]),
        lambda m: np.ones(2) * m,
        lambda m: 1 - m,
        lambda m: m ^ True,
        lambda m: m > 0,
    ],
)
def test_identity_warns_as_a_number(use):
    a = Variable(np.ones(2))
    with pytest.warns(UserWarning, match="not an elementwise mask"):
        assert_array_equal(use(a == a), use(True))
