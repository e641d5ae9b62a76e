"""What cannot be exported gets an error that names it, and leaves no file."""

import contextlib
import math
import sys

import numpy as np
import pytest

import dezero
import dezero.functions as F
import dezero.layers as L
from dezero import ExportError, export_onnx
from dezero.export import saving
from tests.export.running import check, floats

pytest.importorskip("onnx", reason="onnx is not installed (extra: onnx)")
X = np.random.RandomState(0).rand(4, 3, 3).astype(np.float32)


class Cube(dezero.Function):
    def forward(self, x):
        self.square = x**2
        return x**3

    def backward(self, gy):
        return gy * 3 * self.square


class Accumulator(dezero.Layer):
    def __init__(self):
        self.total = None

    def forward(self, x):
        self.total = x if self.total is None else self.total + x
        return self.total


def caught(x):
    with contextlib.suppress(Exception):
        return x * float(x.sum())
    return x


def in_training(x):
    with dezero.using_config("train", True):
        return F.dropout(x)


def in_a_loop(f):
    return lambda x: dezero.scan(lambda u, _: (f(u), None), x, length=2)[0]


CASES = {
    "inverse": (F.inv, r"Inv at .*\): Inv has no counterpart"),
    "in a loop": (in_a_loop(F.inv), "Inv has no counterpart"),
    "NumPy without a rule": (lambda x: np.nanmax(x.detach()), "nanmax has no counterpart"),
    "complex": (lambda x: (x * 1j).real, "does not compute with complex64"),
    "own Function": (
        lambda x: Cube()(x),
        r"test_errors\.py, line \d+\): Cube is a Function of your",
    ),
    "its gradient": (lambda x: dezero.grad(Cube()(x), [x]), "Cube is a Function of your own"),
    "if": (lambda x: x if x.sum() > 0 else -x, r"test_errors\.py, line \d+\): .* a branch"),
    "data": (lambda x: x * x.data.max(), "reads a value that depends on the inputs"),
    "math": (lambda x: x * math.sin(x.sum()), "reads a value"),
    "asarray": (lambda x: np.asarray(x), "reads a value"),
    "an index": (lambda x: x[:, int(x[0, 0].argmax())], "reads a value"),
    "a bound": (lambda x: x[:, : (x > -1).sum(1).max()], "reads a value"),
    "caught": (caught, "reads a value"),
    "mask": (lambda x: x[x > -1], "boolean mask that depends on the inputs"),
    "dropout": (in_training, "DropoutMask draws random numbers"),
    "noise": (lambda x: x + np.random.randn(*x.shape), "Pass random numbers .* as inputs"),
    "a random number": (lambda x: x + np.random.rand(), "Pass random numbers .* as inputs"),
    "one step": (lambda x: L.LSTM(2)(x[:, 0]), "LSTM carries its state .* L.LSTMCell"),
    "own state": (Accumulator(), "carries its state"),
}


@pytest.mark.parametrize("batch_axes", [0, None])
@pytest.mark.parametrize("name", CASES)
def test_the_cause_is_named_and_the_old_file_stays(tmp_path, name, batch_axes):
    (f, message), path = CASES[name], tmp_path / "model.onnx"
    path.write_text("old")
    with pytest.raises(ExportError, match=message):
        export_onnx(f, path, X, batch_axes=batch_axes)
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"


def test_what_depends_only_on_weights_may_be_anything(tmp_path):
    W = dezero.Parameter(np.eye(3, dtype=np.float32) + X[0])

    def f(x):
        F.inv(x[:, None] * x[:, :, None] + W)  # which no output needs
        return x @ F.inv(Cube()(W)) * (2 if W.sum() > 0 else 3)

    check(f, tmp_path, floats(3))


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((F.sin,), {}, "needs an example"),
        ((F.sin, 1.0), {}, "an example input is a float"),
        ((X, X), {}, "a layer or a function first"),
        ((lambda x: None, X), {}, "returns no Variable"),
        ((lambda x: "x", X), {}, "a result is a str"),
        ((F.sin, X[:0]), {}, "at least one"),
        ((F.sin, X), {"batch_axes": (0, 0)}, "each of the 1 inputs"),
        ((F.sin, X), {"batch_axes": (3,)}, r"batch_axes is \(3,\)"),
        ((F.sin, X), {"batch_axes": 3}, "batch_axes is 3"),
        ((F.add, X, X), {"batch_axes": (0, 1)}, r"the sizes \[3, 4\]"),
    ],
)
def test_bad_arguments(tmp_path, arguments, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        export_onnx(arguments[0], tmp_path / "m.onnx", *arguments[1:], **options)
    assert not list(tmp_path.iterdir())


def test_a_missing_folder_a_missing_library_and_too_many_weights(tmp_path, monkeypatch):
    with pytest.raises(FileNotFoundError, match="there is no folder"):
        export_onnx(F.sin, tmp_path / "a" / "m.onnx", X)
    monkeypatch.setattr(saving, "_MAX_BYTES", 100)
    with pytest.raises(ExportError, match="less than 2 GiB"):
        export_onnx(L.Linear(30), tmp_path / "m.onnx", X)
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(ImportError, match=r'pip install "\.\[onnx\]"'):
        export_onnx(F.sin, tmp_path / "m.onnx", X)


def test_a_convolution_in_float64_is_written_with_a_warning(tmp_path):
    with pytest.warns(UserWarning, match="Conv in float64.*Give float32 examples"):
        export_onnx(L.Conv1d(2, 2), tmp_path / "m.onnx", X.astype(np.float64))
    assert (tmp_path / "m.onnx").exists()
