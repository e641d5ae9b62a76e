"""Choosing a device, and what follows the choice."""

import copy
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import dezero
import dezero.functions as F
import dezero.layers as L
from dezero import DataLoader, Parameter, SeqDataLoader, Variable, cuda, use_device
from dezero.datasets import ArrayDataset
from dezero.models import MLP
from tests.gpu import real
from tests.gpu.traffic import here, there, traffic

DATA = ArrayDataset(np.arange(8.0).reshape(4, 2), np.arange(4))
REQUESTS = [
    lambda: use_device("gpu"),
    Variable(1.0).to_gpu,
    Parameter(None).to_gpu,
    L.Dropout().to_gpu,
    lambda: DataLoader(DATA, 2, gpu=True),
    DataLoader(DATA, 2).to_gpu,
    lambda: cuda.as_cupy(1.0),
]


def test_a_block_and_a_choice_for_good(cupy):
    assert dezero.xp is np
    with pytest.raises(KeyError), use_device("gpu"):
        assert dezero.xp is cupy
        with use_device("cpu"):
            assert dezero.xp is np
        assert dezero.xp is cupy
        raise KeyError
    assert dezero.xp is np
    use_device("gpu")
    assert dezero.xp is cupy


def test_the_environment_decides_until_the_program_does(cupy, monkeypatch):
    monkeypatch.setenv("DEZERO_DEVICE", "gpu")
    assert dezero.xp is cupy and there(Parameter(1.0))
    with use_device("cpu"):
        assert dezero.xp is np
    monkeypatch.setenv("DEZERO_DEVICE", "cuda")
    with pytest.raises(ValueError, match="DEZERO_DEVICE is 'cuda'"):
        Parameter(1.0)


@pytest.mark.parametrize("device", ["cuda", "GPU", 0, None])
def test_an_unknown_device(device):
    with pytest.raises(ValueError, match='Give "cpu" or "gpu"'):
        use_device(device)


def test_a_thread_follows_the_main_one_until_it_chooses(gpu):
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(lambda: dezero.xp).result() is gpu
        pool.submit(use_device, "cpu").result()
        assert pool.submit(lambda: dezero.xp).result() is np
    assert dezero.xp is gpu


@pytest.mark.parametrize("ask", REQUESTS)
def test_no_cupy_and_no_driver_are_different_errors(ask, cupy, monkeypatch):
    monkeypatch.setattr(cupy.cuda, "is_available", lambda: False)
    with pytest.raises(RuntimeError, match=r"CuPy is installed, but .* nvidia-smi"):
        ask()
    assert cuda.gpu_enable is False
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(RuntimeError, match=r"CuPy, which is not installed.* cuda13"):
        ask()
    assert dezero.xp is np


@real.needs_cupy
def test_the_real_cupy_without_a_driver(monkeypatch):
    if real.cupy.cuda.is_available():
        pytest.skip("this machine has a driver")
    monkeypatch.setitem(sys.modules, "cupy", real.cupy)
    with pytest.raises(RuntimeError, match="CuPy is installed, but"):
        use_device("gpu")


def test_the_books_names(cupy):
    x = cuda.as_cupy(Variable([1.0, 2.0]))
    assert cuda.gpu_enable is True and cuda.cupy is cupy
    assert cuda.get_array_module(x) is cuda.get_array_module(Variable(x)) is cupy
    assert cuda.as_cupy(x) is Variable(x).data is x
    for on_host in (cuda.as_numpy(x), cuda.as_numpy(Variable(x)), np.asarray(Variable(x))):
        assert_array_equal(on_host, np.array([1.0, 2.0]), strict=True)
    assert repr(Variable(x)) == "variable([1. 2.])" and f"{Variable(x)[1]:.1f}" == "2.0"


def test_parameters_follow_the_device_and_operations_their_inputs(gpu):
    assert there(Parameter(np.ones(2)), *L.Linear(2, in_size=3).params())
    assert here(F.dropout(F.exp(Variable(np.ones(2))) * 2))
    x = Variable(gpu.ones(2))
    with use_device("cpu"):
        assert there(F.dropout(F.exp(x) * 2))


def test_batches_follow_the_device_unless_the_loader_has_its_own():
    loader = DataLoader(DATA, 1, shuffle=False)
    assert here(*next(loader)) and not loader.gpu
    with use_device("gpu"):
        with traffic(uploads=2):
            x, t = next(loader)
        assert loader.gpu and x.tolist() == [[2, 3]] and t.tolist() == [1]
        loader.to_cpu()
        assert here(*next(loader))
    loader.to_gpu()
    assert there(*next(loader), *next(SeqDataLoader(DATA, 2, gpu=True)))
    x, t = next(DataLoader(ArrayDataset(np.ones(3)), 2, gpu=True))
    assert there(x) and t is None


def test_a_variable_moves_with_its_gradient():
    x = Variable([1.0, 2.0])
    (x * x).backward()
    x.to_gpu()
    assert there(x, x.grad, copy.deepcopy(x))
    (x * x).backward()
    x.to_cpu()
    assert here(x, x.grad) and x.grad.data.tolist() == [4, 8]


def test_mixing_devices_names_the_operation_and_the_argument(cupy):
    on_gpu, on_host = Variable(cupy.ones((2, 2))), np.ones((2, 2))
    for mistake, message in [
        (lambda: on_gpu + on_host, r"Add got input 1 \(x1, shape \(2, 2\)\) on the CPU"),
        (lambda: on_host @ on_gpu, r"MatMul got input 0 \(x, .* CPU, but input 1 \(W, .* GPU"),
        (lambda: on_gpu * Variable(2.0), r"Mul got input 1"),
        (lambda: F.concat([on_gpu, on_gpu, on_host]), r"Concat got input 2"),
        (lambda: F.solve(on_gpu, on_host), r"Solve got input 1 \(b,"),
        (lambda: MLP([2])(on_host) - on_gpu, r"Sub got input 0"),
        (lambda: L.Linear(2, in_size=2)(on_gpu), r"Linear got input 1 \(W,"),
        (lambda: F.embed_id(cupy.arange(2), on_host), r"EmbedID got input 1 \(W,"),
        (lambda: Variable(on_host)[cupy.arange(2)], r"GetItem got input 0"),
        (lambda: dezero.grad(on_gpu + 1, on_gpu, on_host), r"starting gradient"),
    ]:
        with pytest.raises(TypeError, match=message + r".*to_gpu\(\)"):
            mistake()


def test_other_mistakes_keep_their_messages(cupy):
    with pytest.raises(ValueError, match=r"Add failed on input of shape \(2,\) and \(3,\)"):
        Variable(cupy.ones(2)) + cupy.ones(3)
    with pytest.raises(TypeError, match="no gradient flows back"):
        np.nextafter(Variable(cupy.ones(2)), 0)
