"""Bad input gets an error that names the operation, what was wrong, and what to do."""

import numpy as np
import pytest
from numpy import ones
from numpy.exceptions import AxisError

import dezero.functions as F
from dezero import Variable

x = Variable(ones((2, 3)))

# The call, its exception, and the phrases that the message must hold.
CASES = {
    "add": (lambda: x + ones(4), ValueError, "Add", "(2, 3) and (4,)", "reshape"),
    "array on the left": (lambda: ones(4) * x, ValueError, "Mul", "(4,) and (2, 3)", "reshape"),
    "comparison": (lambda: x > ones(4), ValueError, "(2, 3) and (4,)", "reshape"),
    "matmul": (lambda: x @ x, ValueError, "MatMul", "(2, 3) and (2, 3)", "transpose"),
    "outer product": (lambda: ones((2, 1)) @ x, ValueError, "MatMul", "(2, 1) and (2, 3)"),
    "stacks": (lambda: ones((5, 4, 3)) @ x, ValueError, "MatMul", "(5, 4, 3) and (2, 3)"),
    "matmul by a number": (lambda: x @ 2, ValueError, "MatMul", "use *"),
    "linear": (lambda: F.linear(x, ones((4, 2))), ValueError, "Linear", "(2, 3) and (4, 2)"),
    "linear on a stack": (lambda: F.linear(ones((5, 1, 4)), x), ValueError, "(5, 1, 4)", "sizes"),
    "reshape": (lambda: x.reshape(4), ValueError, "Reshape", "(2, 3)", "(4,)", "-1"),
    "transpose": (lambda: x.transpose(0, 0), ValueError, "Transpose", "(2, 3)", "every axis"),
    "sum": (lambda: x.sum(2), AxisError, "Sum", "(2, 3)", "axis 2", "Name axes"),
    "an axis twice": (lambda: x.max((0, -2)), ValueError, "Max", "(2, 3)", "each once"),
    "max of nothing": (lambda: x[:0].max(), ValueError, "Max", "(0, 3)"),
    "softmax": (lambda: F.softmax(x[0]), AxisError, "Softmax", "(3,)", "axis 1", "-1"),
    "expand_dims": (lambda: F.expand_dims(x, 3), AxisError, "expand_dims", "(2, 3)", "axis 3"),
    "swapaxes": (lambda: F.swapaxes(x, 0, -3), AxisError, "swapaxes", "(2, 3)", "axis -3"),
    "flatten": (lambda: F.flatten(1.0), ValueError, "flatten", "batch axis", "reshape"),
    "broadcast_to": (lambda: F.broadcast_to(x, (4, 3)), ValueError, "BroadcastTo", "(2, 3)"),
    "sum_to": (lambda: F.sum_to(x, (2,)), ValueError, "SumTo", "(2,)", "(2, 3)", "Give a shape"),
    "index": (lambda: x[2], IndexError, "GetItem", "(2, 3)", "index 2"),
    "float index": (lambda: x[[0.5]], IndexError, "GetItem", "Index with integers"),
    "mask": (lambda: x[ones(3, bool)], IndexError, "GetItem", "(2, 3) and (3,)"),
    "concat": (lambda: F.concat([x, x.T]), ValueError, "Concat", "(2, 3) and (3, 2)", "agree"),
    "stack": (lambda: F.stack([x, x[0]]), ValueError, "Stack", "(2, 3) and (3,)", "one shape"),
    "uneven split": (lambda: F.split(x, 2, 1), ValueError, "Split", "(2, 3)", "divides"),
    "falling cuts": (lambda: F.split(x, [2, 1], 1), ValueError, "Split", "(2, 1)", "rising"),
    "no parts": (lambda: F.split(x, 0), ValueError, "split", "0 parts", "one or more"),
    "var": (lambda: F.var(x, 0, ddof=2), ValueError, "var", "(2, 3)", "Lower ddof"),
    "where": (lambda: F.where(x, x, x), TypeError, "where", "float64", "x > 0"),
    "dropping all": (lambda: F.dropout(x, 1), ValueError, "dropout", "is 1", "below 1"),
    "negative ratio": (lambda: F.dropout(x, -0.1), ValueError, "dropout", "-0.1"),
    "squared error": (lambda: F.mean_squared_error(x, x.T), ValueError, "MeanSq", "(3, 2)"),
    "soft targets": (lambda: F.softmax_cross_entropy(x, 2 * x), ValueError, "0 and 1", "2.0"),
    "ignoring soft targets": (
        lambda: F.softmax_cross_entropy(x, x / 3, ignore_label=0),
        ValueError,
        "ignore_label needs integer labels",
    ),
    "text": (lambda: x + "1", TypeError, "str", "Give an array"),
    "ragged lists": (lambda: Variable([[1], [2, 3]]), TypeError, "equally long"),
    "a Variable as data": (lambda: Variable(x), TypeError, "cannot hold", ".data"),
    "Variables in a list": (lambda: F.sum([x, x]), TypeError, "cannot hold", "F.stack"),
}


@pytest.mark.parametrize("name", CASES)
def test_messages(name):
    call, kind, *phrases = CASES[name]
    with pytest.raises(kind) as caught:
        call()
    for phrase in phrases:
        assert phrase in str(caught.value)


@pytest.mark.parametrize("score", [F.softmax_cross_entropy, F.accuracy])
@pytest.mark.parametrize(
    ("scores", "labels", "kind", "message"),
    [
        (x, [0, 3], ValueError, "label 3 is outside .*0 to 2.*from 0"),
        (x, [-1, 0], ValueError, "label -1 is outside"),
        (x, np.uint8([255, 0]), ValueError, "label 255 is outside"),
        (x, [0.0, 1.0], TypeError, r"float64, not integers.*astype\(int\)"),
        (x, [0, 1, 2], ValueError, r"\(3,\) do not fit .* \(2, 3\).*labels of shape \(2,\)"),
        (x, [0], ValueError, r"\(1,\) do not fit"),
        (ones((2, 3, 4)), ones((3, 2), int), ValueError, r"\(3, 2\) do not fit"),
        (ones((0, 3)), ones(0, int), ValueError, r"\(0, 3\) are empty"),
    ],
)
def test_bad_labels(score, scores, labels, kind, message):
    with pytest.raises(kind, match=message):
        score(scores, labels)


def test_comparing_a_column_with_a_row_warns_at_the_callers_line():
    with pytest.warns(UserWarning, match=r"\(3, 1\) and \(3,\) to \(3, 3\).*Reshape") as caught:
        F.mean_squared_error(ones((3, 1)), ones(3))
    assert caught[0].filename == __file__
    assert float(F.mean_squared_error([[3.0]], [1.0])) == 4  # nothing is repeated, so no warning


def test_numpys_functions_do_not_silently_leave_the_graph():
    with pytest.raises(TypeError, match="Variable"):
        np.spacing(x)
