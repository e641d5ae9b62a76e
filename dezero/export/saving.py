"""`export_onnx`, and the ONNX file that it writes."""

import importlib
from collections.abc import Callable
from typing import Any

import numpy as np

from dezero import frames, pytree
from dezero.debug.layer_scopes import named_members
from dezero.export import errors
from dezero.export.conversion import Conversion, layout
from dezero.export.graph import Graph, Node, Scope, Value, checked_dtype
from dezero.export.runs import Example, record
from dezero.export.sizes import Varying
from dezero.files import StrPath, atomic_write
from dezero.layers import Layer

OPSET = 18
_MAX_BYTES = 2**31 - 2**24  # a protocol buffer holds 2 GiB, and the nodes need some of that
# The operators that ONNX Runtime has no float64 kernel for, on a CPU.
_FLOAT32_ONLY = {"Conv", "ConvTranspose", "AveragePool", "Col2Im", "Erf", "Tan", "Sinh", "Cosh"}
_FLOAT32_ONLY |= {"Asin", "Acos", "Atan", "Asinh", "Acosh", "Atanh"}


def export_onnx(
    model: Callable[..., Any],
    path: StrPath,
    *example_inputs: Any,
    batch_axes: int | tuple[int | None, ...] | None = 0,
) -> None:
    """Write what a layer or a function computes in test mode as an ONNX file. It may call `grad`.

    The file takes inputs with the examples' dtypes and shapes, at any batch size. `batch_axes` is
    the batch axis of the first input, and of each other input that has the same length there. It
    may also be a tuple with an axis or None for each input, or None to fix all the shapes.

    What would not be right for every input raises `ExportError`, and leaves any old file as it was.
    """
    try:
        onnx = importlib.import_module("onnx")
    except ImportError:
        raise ImportError(
            'export_onnx needs the onnx extra. Run `pip install ".[onnx]"` in dezero\'s checkout.'
        ) from None
    if not callable(model):
        raise TypeError(
            f"export_onnx got a {type(model).__name__} as its model. Write "
            "export_onnx(model, path, *example_inputs), with a layer or a function first."
        )
    with atomic_write(path) as file:  # first, so that a bad path is found before the long work
        g = _graph(model, Example(example_inputs, batch_axes))
        content = _model(onnx, g).SerializeToString()
        try:
            onnx.checker.check_model(content, full_check=True)
        except onnx.shape_inference.InferenceError as error:
            cause = f"an operator lacks a dtype. Convert integers to float32 first. {error}"
            raise errors.refusal("onnx's check", cause) from error
        file.write(content)
    if wide := {n.operator for n in g.scope.live_nodes() if n.dtype == np.float64} & _FLOAT32_ONLY:
        frames.warn(
            f"The exported model computes {' and '.join(sorted(wide))} in float64, which ONNX "
            "Runtime cannot load. Give float32 examples, and call model.astype(np.float32)."
        )


def _graph(model: Callable[..., Any], example: Example) -> Graph:
    sizes, result = record(model, example)
    runs, g = list(sizes), Graph(list(sizes.values()))
    input_names = map(g.new_name, _names("input", example.tree))
    g.scope.inputs = [layout(runs, n, name) for n, name in zip(runs[0].inputs, input_names)]
    output_names = list(map(g.new_name, _names("output", result)))
    for x, axis in zip(g.scope.inputs, example.axes):
        checked_dtype(x.dtype)
        if axis is not None and g.batch_size is None:
            g.batch_size = g.op(
                "Gather", g.op("Shape", x, dtype=np.int64), g.constant(axis, np.int64)
            )
    names = named_members(model)[0] if isinstance(model, Layer) else {}
    g.scope.outputs = Conversion(g, runs, names).outputs(g.scope.inputs, output_names)
    return g


def _names(prefix: str, tree: Any) -> list[str]:
    """For each leaf but None: its key if it is in a dict, and otherwise its position."""

    def keys(tree: Any, key: Any) -> list[Any]:
        if not isinstance(tree, pytree.CONTAINERS):
            return [] if tree is None else [key]
        return [k for name, child in pytree.items(tree) for k in keys(child, name)]

    found = keys(tree, None)
    numbered = [prefix] if len(found) == 1 else [f"{prefix}_{i}" for i in range(len(found))]
    return [key if key and isinstance(key, str) else name for key, name in zip(found, numbered)]


def _model(onnx: Any, g: Graph) -> Any:
    helper = onnx.helper

    def described(x: Value) -> Any:
        batch = Varying(tuple(g.batch_sizes))
        sizes = [
            ("batch" if n == batch else None) if isinstance(n, Varying) else int(n) for n in x.shape
        ]
        return helper.make_tensor_value_info(x.name, attribute(x.dtype), sizes)

    def attribute(value: Any) -> Any:
        if isinstance(value, np.dtype):
            return helper.np_dtype_to_tensor_dtype(value)
        return graph(value) if isinstance(value, Scope) else value

    def node(n: Node) -> Any:
        attributes = {name: attribute(value) for name, value in n.attributes.items()}
        return helper.make_node(n.operator, n.inputs, n.outputs, **attributes)

    def graph(scope: Scope, initializers: Any = ()) -> Any:
        inputs, outputs = ([described(x) for x in xs] for xs in (scope.inputs, scope.outputs))
        nodes = list(map(node, scope.live_nodes()))
        return helper.make_graph(nodes, "dezero", inputs, outputs, initializers)

    used = {name for n in g.scope.live_nodes() for name in n.uses()}
    arrays = {name: array for name, array in g.initializers.items() if name in used}
    if (size := sum(array.nbytes for array in arrays.values())) > _MAX_BYTES:
        cause = "one ONNX file holds less than 2 GiB. Export the model in parts, or in float16."
        raise errors.refusal(f"{size / 2**30:.1f} GiB of weights", cause)
    tensors = [onnx.numpy_helper.from_array(array, name) for name, array in arrays.items()]
    opsets = [helper.make_opsetid("", OPSET)]
    return helper.make_model_gen_version(
        graph(g.scope, tensors), opset_imports=opsets, producer_name="dezero"
    )
