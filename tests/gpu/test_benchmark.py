"""Our side of the GPU benchmark runs. No time that is taken here means anything."""

import sys

import pytest

import dezero
from benchmarks import gpu as benchmark, problems
from tests.gpu.traffic import traffic


@pytest.fixture(autouse=True)
def small(monkeypatch):
    monkeypatch.setattr(problems, "SMALL", True)


@pytest.mark.parametrize(
    "workload",
    ["lstm", "whole_lstm", "pinn", "mlp", "cnn", "gelu-8", "gpt-8"],
)
def test_a_workload_has_the_losses_of_the_cpu_and_uploads_nothing(workload):
    on_cpu, on_gpu = benchmark.on_cpu(workload), benchmark.on_gpu(workload)
    expected = [on_cpu(), on_cpu()]
    with traffic(downloads=None):
        assert [on_gpu(), on_gpu()] == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("workload", ["resnet", "resnet-imagenet"])
def test_resnet_has_the_losses_of_the_cpu_and_uploads_nothing_after_its_first_step(workload):
    on_cpu, on_gpu = benchmark.on_cpu(workload), benchmark.on_gpu(workload)
    assert on_gpu() == pytest.approx(on_cpu(), rel=1e-3)  # this creates the running averages
    expected = on_cpu()
    with traffic(downloads=None):
        assert on_gpu() == pytest.approx(expected, rel=1e-3)


def test_the_taped_side_has_the_losses_of_the_cpu():
    on_cpu, taped = benchmark.on_cpu("gpt-8"), benchmark.on_gpu("gpt-8", wrap=dezero.Tape)
    assert [taped() for _ in range(6)] == pytest.approx([on_cpu() for _ in range(6)], rel=1e-3)


def test_a_side_that_computes_something_else_is_not_timed():
    sides = {"CPU": benchmark.on_cpu, "GPU": benchmark.on_gpu}
    assert list(benchmark.measure("gelu-8", sides, 0)) == ["CPU", "GPU"]
    with pytest.raises(AssertionError, match="gelu-8: wrong"):
        benchmark.measure("gelu-8", {**sides, "wrong": lambda _: lambda: 0.0}, 0)


def test_aims():
    times = {"CPU": 6.0, "GPU": 1.0, "GPU tape": 0.5, "PyTorch GPU": 0.4}
    assert benchmark.missed_aims("gelu-2048", times) == ["7 times the CPU", "PyTorch's time"]
    assert benchmark.missed_aims("gpt-512", times | {"PyTorch GPU": 0.6}) == []


def test_without_a_gpu_it_says_so(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "cupy", None)
    monkeypatch.setattr(sys, "argv", ["gpu"])
    assert benchmark.main() == 1
    assert "Nothing was timed. The GPU needs CuPy" in capsys.readouterr().err
