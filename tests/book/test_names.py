"""Every name that the book's programs use, with the arguments that they pass by keyword."""

import importlib
import inspect
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import dezero
import dezero.functions as F
from dezero import Variable, functions_conv

ENGINE = "Variable Function Config using_config no_grad as_array as_variable setup_variable"
ARITHMETIC = "add sub rsub mul div rdiv neg pow Add Sub Mul Div Neg Pow"
MODULES = """core cuda dataloaders datasets functions functions_conv layers models optimizers
    transforms utils"""
IMAGES = "conv2d conv2d_simple deconv2d pooling pooling_simple average_pooling im2col col2im"
NAMES = {
    "": f"""{ENGINE} {MODULES} Parameter test_mode Layer Model Dataset DataLoader SeqDataLoader
        is_simple_core __version__""",
    "core": f"{ENGINE} {ARITHMETIC} Parameter test_mode",
    "core_simple": f"{ENGINE} {ARITHMETIC}",
    "cuda": "gpu_enable get_array_module as_numpy as_cupy",
    "functions": f"""{IMAGES} sin cos tanh exp log sigmoid sigmoid_simple relu leaky_relu add sub
        mul div rsub neg pow reshape transpose flatten expand_dims get_item embed_id sum average
        mean max min sum_to broadcast_to clip matmul linear linear_simple softmax softmax_simple
        log_softmax mean_squared_error mean_squared_error_simple softmax_cross_entropy
        softmax_cross_entropy_simple binary_cross_entropy sigmoid_cross_entropy accuracy dropout
        batch_nrom batch_norm Sin Cos Tanh Exp Log Reshape Transpose GetItem Sum SumTo BroadcastTo
        MatMul Linear Sigmoid ReLU LeakyReLU Softmax LogSoftmax MeanSquaredError
        SoftmaxCrossEntropy BatchNorm Max Min Clip""",
    "functions_conv": f"""{IMAGES} im2col_array col2im_array Conv2d Deconv2d Pooling AveragePooling
        Im2col Col2im""",
    "layers": "Layer Linear Conv2d Deconv2d RNN LSTM EmbedID BatchNorm",
    "models": """Model MLP Sequential VGG16 ResNet ResNet50 ResNet101 ResNet152 BuildingBlock
        BottleneckA BottleneckB""",
    "optimizers": """Optimizer SGD MomentumSGD AdaGrad AdaDelta Adam WeightDecay ClipGrad
        FreezeParam""",
    "datasets": """Dataset get_spiral Spiral SinCurve MNIST CIFAR10 CIFAR100 ImageNet Shakespear
        Shakespeare""",
    "dataloaders": "DataLoader SeqDataLoader",
    "transforms": """Compose Flatten AsType ToFloat ToInt Normalize Convert Resize CenterCrop
        ToArray ToPIL RandomHorizontalFlip""",
    "utils": """get_dot_graph plot_dot_graph _dot_var _dot_func gradient_check numerical_grad
        array_equal array_allclose get_file cache_dir show_progress pair get_conv_outsize
        get_deconv_outsize sum_to logsumexp reshape_sum_backward max_backward_shape""",
}
# What the book's modules import from one another, and so pass on.
PASSED_ON = {
    "functions": "Function Variable as_array as_variable",
    "functions_conv": """Function as_variable pair get_conv_outsize get_deconv_outsize linear
        broadcast_to""",
    "layers": "Parameter pair",
    "models": "Layer",
    "optimizers": "Parameter",
    "datasets": "get_file cache_dir Compose Flatten ToFloat Normalize",
    "transforms": "pair",
    "utils": "Variable as_variable",
    "cuda": "Variable",
}

# Names in `dezero`, and the arguments that each must begin with.
SIGNATURES = """
Variable Parameter: data, name=None
Variable.backward: self, retain_grad=False, create_graph=False
Variable.sum Variable.max Variable.min: self, axis=None, keepdims=False
Variable.matmul Variable.dot: self, W
using_config: name, value
as_variable: obj
F.sin F.cos F.tanh F.exp F.log F.sigmoid F.sigmoid_simple F.relu F.neg F.flatten: x
F.leaky_relu: x, slope=0.2
F.add F.sub F.mul F.div F.rsub F.mean_squared_error F.mean_squared_error_simple: x0, x1
F.pow: x, c
F.reshape F.sum_to F.broadcast_to utils.sum_to: x, shape
F.transpose: x, axes=None
F.expand_dims utils.max_backward_shape: x, axis
F.get_item: x, slices
F.embed_id F.matmul: x, W
F.sum F.average F.mean F.max F.min: x, axis=None, keepdims=False
F.clip: x, x_min, x_max
F.linear F.linear_simple: x, W, b=None
F.softmax F.softmax_simple F.log_softmax utils.logsumexp: x, axis=1
F.softmax_cross_entropy F.softmax_cross_entropy_simple F.sigmoid_cross_entropy: x, t
F.binary_cross_entropy: p, t
F.accuracy: y, t
F.dropout: x, dropout_ratio=0.5
F.batch_nrom: x, gamma, beta, mean, var, decay=0.9, eps=2e-05
F.conv2d F.conv2d_simple: x, W, b=None, stride=1, pad=0
F.deconv2d: x, W, b=None, stride=1, pad=0, outsize=None
F.pooling F.pooling_simple F.average_pooling: x, kernel_size, stride=1, pad=0
F.im2col: x, kernel_size, stride=1, pad=0, to_matrix=True
F.col2im: x, input_shape, kernel_size, stride=1, pad=0, to_matrix=True
functions_conv.im2col_array: img, kernel_size, stride, pad, to_matrix=True
functions_conv.col2im_array: col, img_shape, kernel_size, stride, pad, to_matrix=True
Layer.save_weights Layer.load_weights: self, path
Model.plot: self, inputs, to_file=model.png
layers.Linear: out_size, nobias=False, dtype=float32, in_size=None
layers.Conv2d layers.Deconv2d: out_channels, kernel_size, stride=1, pad=0, nobias=False
layers.RNN layers.LSTM: hidden_size, in_size=None
layers.EmbedID: in_size, out_size
models.MLP: fc_output_sizes, activation=sigmoid
models.VGG16 models.ResNet50 models.ResNet101 models.ResNet152: pretrained=False
models.VGG16.preprocess: image, size=(224, 224), dtype=float32
models.ResNet: n_layers=152, pretrained=False
models.BuildingBlock: n_layers=None, in_channels=None, mid_channels=None, out_channels=None
models.BottleneckA: in_channels, mid_channels, out_channels, stride=2, downsample_fb=False
models.BottleneckB: in_channels, mid_channels
optimizers.Optimizer.setup: self, target
optimizers.Optimizer.add_hook: self, f
optimizers.Optimizer.update_one: self, param
optimizers.SGD: lr=0.01
optimizers.MomentumSGD: lr=0.01, momentum=0.9
optimizers.AdaGrad: lr=0.001, eps=1e-08
optimizers.AdaDelta: rho=0.95, eps=1e-06
optimizers.Adam: alpha=0.001, beta1=0.9, beta2=0.999, eps=1e-08
optimizers.WeightDecay: rate
optimizers.ClipGrad: max_norm
Dataset datasets.Spiral datasets.SinCurve: train=True, transform=None, target_transform=None
datasets.get_spiral: train=True
datasets.MNIST.show datasets.CIFAR10.show: self, row=10, col=10
datasets.CIFAR100.labels: label_type=fine
DataLoader: dataset, batch_size, shuffle=True, gpu=False
SeqDataLoader: dataset, batch_size, gpu=False
transforms.AsType transforms.ToFloat transforms.ToArray: dtype=float32
transforms.ToInt: dtype=int
transforms.Normalize: mean=0, std=1
transforms.Convert: mode=RGB
transforms.Resize transforms.CenterCrop: size
utils.get_dot_graph: output, verbose=True
utils.plot_dot_graph: output, verbose=True, to_file=graph.png
utils._dot_var: v, verbose=False
utils.gradient_check: f, x, args, rtol=0.0001, atol=1e-05
utils.array_allclose: a, b, rtol=0.0001, atol=1e-05
utils.get_file: url, file_name=None
utils.show_progress: block_num, block_size, total_size
utils.get_conv_outsize: input_size, kernel_size, stride, pad
utils.get_deconv_outsize: size, k, s, p
utils.reshape_sum_backward: gy, x_shape, axis, keepdims
"""


@pytest.mark.parametrize("module", NAMES)
def test_every_name_imports(module):
    found = importlib.import_module(f"dezero.{module}".rstrip("."))
    assert [name for name in NAMES[module].split() if not hasattr(found, name)] == []


@pytest.mark.parametrize("module", PASSED_ON)
def test_names_that_are_passed_on_import_but_are_not_exported(module):
    found = importlib.import_module(f"dezero.{module}")
    for name in PASSED_ON[module].split():
        home = next(m for m in (dezero, F, dezero.utils, dezero.transforms) if name in m.__all__)
        assert hasattr(found, name) and name not in found.__all__
        if name != "cache_dir":  # a setting, which tests change
            assert getattr(found, name) is getattr(home, name)


@pytest.mark.parametrize("line", SIGNATURES.strip().splitlines(), ids=lambda line: line.split()[0])
def test_arguments_have_the_books_names_order_and_defaults(line):
    names, expected = line.split(": ")
    for name in names.split():
        found = dezero
        for part in name.split("."):
            found = F if part == "F" else getattr(found, part)
        arguments = [
            p.name
            + ("" if p.default is p.empty else f"={getattr(p.default, '__name__', p.default)}")
            for p in inspect.signature(found).parameters.values()
        ]
        assert (", ".join(arguments) + ",").startswith(expected + ","), name


def test_the_misspelt_matmul():
    assert Variable([1, 2]).matmaul(np.array([3, 4])).data == 11


def test_a_bare_import_has_the_modules_and_a_star_import_adds_no_test(tmp_path):
    (tmp_path / "test_reader.py").write_text(
        "import dezero\nfrom dezero import *\n"
        "def test_it():\n"
        f"    assert all(hasattr(dezero, name) for name in {MODULES.split()})\n"
        "    with test_mode():\n"
        "        assert Variable(1.0).shape == () and not is_simple_core and cuda.as_numpy(1)\n"
    )
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-W",
        "error",
        "-p",
        "no:hypothesispytest",
        str(tmp_path),
    ]
    result = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert result.returncode == 0 and "1 passed in" in result.stdout, result.stdout


KERNELS, LABELS = np.ones((2, 2, 1, 1)), np.array([0, 1])
NODES = {
    "Sin": F.sin,
    "Cos": F.cos,
    "Tanh": F.tanh,
    "Exp": F.exp,
    "Log": F.log,
    "Reshape": lambda x: F.reshape(x, (4,)),
    "Transpose": F.transpose,
    "GetItem": lambda x: x[0],
    "Sum": F.sum,
    "SumTo": lambda x: F.sum_to(x, (1, 2)),
    "BroadcastTo": lambda x: F.broadcast_to(x, (3, 2, 2)),
    "MatMul": lambda x: F.matmul(x, x),
    "Linear": lambda x: F.linear(x, x),
    "Sigmoid": F.sigmoid,
    "ReLU": F.relu,
    "LeakyReLU": F.leaky_relu,
    "Softmax": F.softmax,
    "LogSoftmax": F.log_softmax,
    "MeanSquaredError": lambda x: F.mean_squared_error(x, x),
    "SoftmaxCrossEntropy": lambda x: F.softmax_cross_entropy(x, LABELS),
    "BatchNorm": lambda x: F.batch_nrom(x, *np.ones((4, 2))),
    "Max": F.max,
    "Min": F.min,
    "Clip": lambda x: F.clip(x, 0, 1),
    "Conv2d": lambda x: F.conv2d(x.reshape(1, 2, 2, 1), KERNELS),
    "Deconv2d": lambda x: F.deconv2d(x.reshape(1, 2, 2, 1), KERNELS),
    "Pooling": lambda x: F.pooling(x.reshape(1, 1, 2, 2), 2),
    "AveragePooling": lambda x: F.average_pooling(x.reshape(1, 1, 2, 2), 2),
    "Im2col": lambda x: F.im2col(x.reshape(1, 1, 2, 2), 2, to_matrix=False),
    "Col2im": lambda x: F.col2im(x.reshape(1, 4), (1, 1, 2, 2), 2),
    "Add": lambda x: x + 1,
    "Sub": lambda x: 1 - x,
    "Mul": lambda x: 2 * x,
    "Div": lambda x: 1 / x,
    "Neg": lambda x: -x,
    "Pow": lambda x: x**2,
}


@pytest.mark.parametrize("name", NODES)
def test_a_graph_node_has_the_books_class(name):
    home = next(m for m in (F, functions_conv, dezero.core) if hasattr(m, name))
    creator = NODES[name](Variable(np.ones((2, 2)))).creator
    assert type(creator) is getattr(home, name)
    assert type(creator).__name__ == name
