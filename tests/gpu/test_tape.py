"""The tape on the GPU. Whole training steps, with their traffic, are in test_steps.py."""

import numpy as np
import pytest

import dezero
import dezero.functions as F
from dezero import DataLoader, Tape, Trainer, cuda
from dezero.datasets import ArrayDataset
from dezero.models import MLP
from dezero.optimizers import SGD
from tests.gpu import nvrtc, real, test_steps
from tests.gpu.standin import kernels
from tests.gpu.test_table import SAME_ON_BOTH, constants_go_along  # noqa: F401  (a fixture)
from tests.gpu.traffic import assert_same, traffic
from tests.tape.test_equality import derivatives
from tests.tape.twins import replays


@pytest.mark.parametrize("row", SAME_ON_BOTH, ids=lambda row: row.name)
@pytest.mark.parametrize("fuse", [None, False], ids=["fused", "plain"])
def test_every_row_replays_as_numpy_computes_it(row, fuse):
    step = derivatives(row.ours, int(row.differentiable))
    tape = Tape(step, fuse=fuse)
    for i in range(3):
        arrays = [np.asarray(a * (1 - 0.01 * i)) for a in row.inputs]
        found = tape(*map(cuda.as_cupy, arrays))
    assert replays(tape) == 1
    for actual, expected in zip(found, step(*arrays), strict=True):
        assert_same(actual, expected)


def test_a_chain_is_one_kernel(cupy):
    tape, x = Tape(lambda x: F.relu(F.tanh(x) * 2 + 1) / F.exp(x)), cupy.ones((3, 4))
    for _ in range(3):
        tape(x)
    with traffic():
        y = tape(x)
    assert (tape.plan().calls, tape.plan().groups) == (1, (6,))
    assert_same(y, np.full((3, 4), (np.tanh(1) * 2 + 1) / np.e))


def test_reusing_the_memory_of_an_input_costs_no_copy(cupy):
    tape, x = Tape(lambda x: F.sin(F.cos(x) * x) ** 2, fuse=False), cupy.ones((1000, 1))
    for _ in range(3):
        tape(x)
    with traffic(copies=0):
        y = tape(x)
    assert tape.plan().bytes < 3 * x.nbytes
    assert_same(y, np.full((1000, 1), np.sin(np.cos(1)) ** 2))


def test_an_argument_can_be_computed_with(cupy):
    scale = cupy.full(3, 2.0)
    tape = Tape(lambda x: F.add(scale * np.exp(x[0]) + x.sum(0), 1.0))
    for i in range(4):
        assert_same(tape(cupy.full((2, 3), float(i))), np.full(3, 2 * np.exp(i) + 2 * i + 1))


def test_one_tape_serves_a_model_that_moves():
    model, x = MLP((3, 2)), np.random.randn(4, 2)
    predict = Tape(dezero.no_grad()(model), fuse=False)
    expected = [predict(x) for _ in range(5)]
    model.to_gpu()
    for value in expected:
        assert_same(predict(cuda.as_cupy(x)), value)
    assert replays(predict)


@pytest.mark.parametrize("on_host", [False, True])
def test_a_bad_label_is_refused_on_a_replay(on_host, gpu):
    labels = np.array([0, 1] * 6 + [0, 2])
    loader = DataLoader(ArrayDataset(np.random.randn(14, 3), labels), 2, shuffle=False)
    trainer = Trainer(MLP((2,)), SGD())
    step = Tape(lambda x, t: trainer.step(F.softmax_cross_entropy(trainer.model(x), t)))
    with pytest.raises(ValueError, match="label 2 is outside"):
        for x, t in loader:
            step(x, cuda.as_numpy(t) if on_host else t)
    assert replays(step) > 1


@nvrtc.needs_nvrtc
@pytest.mark.skipif(real.ON_HARDWARE, reason="the GPU has compiled them already")
def test_every_kernel_so_far_compiles_for_an_h100(gpu, monkeypatch):
    """Those of the tests above, and those of the four models."""
    for build in (test_steps.mlp, test_steps.cnn, test_steps.lstm, test_steps.gpt):
        run = test_steps.Run(lambda build=build: build(dropout=0.25), "taped")
        for _ in range(test_steps.STEPS):
            run.step()
    monkeypatch.undo()  # back to the real CuPy
    assert len(kernels.made) > 50
    sources = [
        nvrtc.elementwise_source(ins, outs, operation, f"{name}_{i}", preamble)
        for i, (ins, outs, operation, name, preamble) in enumerate(kernels.made)
    ]
    assert nvrtc.compile_sm90("".join(sources))  # together, so that the headers are read once
