"""Exporting a function, and running the file in ONNX Runtime."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import dezero
from dezero import pytree


def session(path):
    onnxruntime = pytest.importorskip("onnxruntime", reason="ONNX Runtime is not installed")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def exported(f, folder, *examples, **options):
    """A function that runs the exported file, and returns a list of arrays."""
    pytest.importorskip("onnx", reason="onnx is not installed (extra: onnx)")
    dezero.export_onnx(f, folder / "model.onnx", *examples, **options)
    runtime = session(folder / "model.onnx")
    names = [x.name for x in runtime.get_inputs()]
    return lambda *xs: runtime.run(None, dict(zip(names, pytree.leaves(xs), strict=True)))


def eager(f, *arrays):
    def variable(x):
        return dezero.Variable(x) if x.dtype.kind == "f" else dezero.constant(x)

    with dezero.test_mode():
        return [dezero.constant(y).data for y in pytree.leaves(f(*pytree.map(variable, arrays)))]


def assert_same(found, expected, tolerance=1e-4):
    for a, b in zip(found, expected, strict=True):
        assert_allclose(a, b, rtol=0, atol=tolerance, equal_nan=False, strict=True)


def check(f, folder, inputs, example=4, sizes=(1, 7, 33), **options):
    """Export f for `inputs(example)`, and compare with dezero on new inputs of other sizes."""
    run = exported(f, folder, *inputs(example), **options)
    for size in sizes:
        xs = inputs(size)
        assert_same(run(*xs), eager(f, *xs))


def floats(*shape):
    """For `check`: one float32 input, of this shape after the batch axis."""
    return lambda size: [np.random.randn(size, *shape).astype(np.float32)]
