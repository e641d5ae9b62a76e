"""The examples of fine-tuning, diffusion and L-BFGS."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from dezero.datasets import FashionMNIST
from dezero.models import ResNet18
from examples import diffusion, oscillator
from tests.examples.running import assert_picture, number_after, run_example
from tests.examples.test_mnist import FASHION
from tests.export.running import session
from tests.models.test_resnet_timm import from_hub

needs_fashion = pytest.mark.skipif(
    not FASHION.is_dir(), reason="Debian's dataset-fashion-mnist is not installed"
)


def test_the_oscillators_reference_solves_its_equation():
    t, h = np.linspace(0, 1, 11), 1e-5
    before, u, after = (oscillator.exact(t + dt) for dt in (-h, 0, h))
    u_t, u_tt = (after - before) / (2 * h), (after - 2 * u + before) / h**2
    assert_allclose(u_tt + 4 * u_t + 400 * u, 0, atol=1e-4)
    assert_allclose([u[0], u_t[0]], [1, 0], atol=1e-6)


def test_lbfgs_gains_a_digit_after_adam(tmp_path):
    output = run_example("oscillator", cwd=tmp_path)
    adam, lbfgs = (number_after("relative error", line) for line in output.splitlines()[:2])
    assert lbfgs < min(adam / 10, 0.005)
    assert_picture(tmp_path / "out" / "oscillator.png")


@needs_fashion
def test_the_exported_resnet_classifies_new_images(tmp_path):
    from_hub("timm/resnet18.a1_in1k")
    pytest.importorskip("onnx", reason="onnx is not installed (extra: onnx)")
    data, new = FashionMNIST(train=False, folder=FASHION), []
    for name, label in (("bag", 8), ("sneaker", 7), ("trouser", 1)):
        (tmp_path / "photos" / name).mkdir(parents=True)
        images = [Image.fromarray(x[0]) for x in data.data[data.label == label][:40]]
        new += [ResNet18.preprocess(image, 64) for image in images[30:]]
        for i, image in enumerate(images[:30]):
            image.save(tmp_path / "photos" / name / f"{i}.png")
    run_example("finetune", "photos", "--size", 64, "--epochs", 4, cwd=tmp_path)
    out = tmp_path / "out"
    (logits,) = session(out / "finetuned.onnx").run(None, {"input": np.stack(new)})
    assert np.mean(logits.argmax(1) == np.arange(3).repeat(10)) >= 0.85
    assert json.loads((out / "finetuned.json").read_text()) == ["bag", "sneaker", "trouser"]
    assert_picture(out / "finetuned.png")


def test_fine_tuning_names_what_is_wrong_with_a_folder(tmp_path):
    assert "photos" in run_example("finetune", "photos", cwd=tmp_path, status=1)
    (tmp_path / "photos" / "cat").mkdir(parents=True)
    Image.new("RGB", (8, 8)).save(tmp_path / "photos" / "cat" / "a.png")
    assert "{'cat': 1}" in run_example("finetune", "photos", cwd=tmp_path, status=1)


def test_the_sampler_finds_the_image_of_an_exact_velocity():
    image = np.random.uniform(-1, 1, (2, 1, 28, 28))

    def model(x, angles, labels):
        a = angles[0]
        return diffusion.Variable((np.cos(a) * x - image) / np.sin(a))

    assert_allclose(diffusion.sample(model, np.arange(2)), image, atol=1e-5)


@needs_fashion
def test_a_short_diffusion_run_beats_predicting_zero(tmp_path):
    options = "--folder", FASHION, "--steps", 150, "--width", 8
    # A prediction of zero has a loss of (1 + mean(image**2)) / 2, which is above 0.8.
    assert number_after("loss", run_example("diffusion", *options, cwd=tmp_path)) < 0.5
    assert_picture(tmp_path / "out" / "diffusion.png")
