import runpy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from safetensors.numpy import save_file
from scipy.special import softmax

from tests.examples.running import ROOT, assert_picture, run_example
from tests.models.test_resnet_timm import PHOTO, from_hub, timm_arrays


@pytest.fixture(scope="module")
def script():
    return runpy.run_path(ROOT / "examples" / "classify.py")


def test_the_real_network_names_a_real_photo(tmp_path):
    from_hub("timm/resnet50.a1_in1k")
    from_hub("microsoft/resnet-50", "config.json")
    output = run_example("classify", PHOTO, cwd=tmp_path)
    assert next(line for line in output.splitlines() if "%  " in line).endswith("military uniform")
    assert_picture(tmp_path / "out" / "grace_hopper_saliency.png")


def test_weights_and_names_of_ones_own(tmp_path):
    odds = {"fc.weight": np.zeros((6, 512)), "fc.bias": np.log([3.0, 40, 2, 25, 20, 10])}
    save_file(timm_arrays(18) | odds, tmp_path / "model.safetensors")
    (tmp_path / "names.txt").write_text("a\nb\nc\nd\ne\nf\n")
    options = "--model", "resnet18", "--weights", ".", "--names", "names.txt"
    output = run_example("classify", PHOTO, *options, cwd=tmp_path)
    assert " ".join(output.split()).startswith("40.00% b 25.00% d 20.00% e 10.00% f 3.00% a The")
    (tmp_path / "model.safetensors").write_text("damaged")
    output = run_example("classify", PHOTO, *options, cwd=tmp_path, status=1)
    assert "model.safetensors: it is truncated" in output


def test_names_must_fit_the_classes_and_numbers_stand_in_for_them(script, tmp_path):
    (tmp_path / "names.txt").write_text("cat\ndog\n")
    with pytest.raises(ValueError, match="has 2 lines"):
        script["class_names"](tmp_path / "names.txt", 3)
    assert script["class_names"](None, 2) == ["class 0", "class 1"]


def test_the_saliency_of_a_linear_model_is_the_size_of_the_winners_weights(script):
    class Linear:
        W = np.random.randn(12, 5)

        def preprocess(self, photo):
            return photo

        def __call__(self, x):
            return x.reshape(1, 12) @ self.W

    x = np.random.randn(3, 2, 2)
    scores = x.ravel() @ Linear.W
    probabilities, saliency = script["classify"](Linear(), x)
    assert_allclose(probabilities, softmax(scores))
    assert_allclose(saliency, abs(Linear.W[:, scores.argmax()]).reshape(3, 2, 2).max(0))


def test_a_photo_is_turned_upright(script, tmp_path):
    pixels, exif = np.random.randint(0, 256, (2, 3, 3), np.uint8), Image.Exif()
    exif[0x0112] = 6  # to be shown a quarter turn clockwise
    Image.fromarray(pixels).save(tmp_path / "a.png", exif=exif)
    assert_array_equal(script["read_photo"](tmp_path / "a.png"), np.rot90(pixels, -1))


@pytest.mark.parametrize(
    ("mode", "stored", "shown"),
    [("L", 90, 90), ("I;16", 90 * 257, 90), ("RGBA", (0, 0, 0, 0), 255), ("LA", (90, 255), 90)],
)
def test_grey_and_transparent_photos_become_rgb(script, tmp_path, mode, stored, shown):
    Image.new(mode, (3, 2), stored).save(tmp_path / "a.png")
    assert_array_equal(script["read_photo"](tmp_path / "a.png"), np.full((2, 3, 3), shown))


def test_an_unreadable_photo_is_named(script, tmp_path):
    with open(PHOTO, "rb") as file:
        (tmp_path / "cut.jpg").write_bytes(file.read(5000))
    (tmp_path / "text.png").write_text("no image")
    for path in (tmp_path / "cut.jpg", tmp_path / "text.png", tmp_path):
        with pytest.raises(SystemExit, match=f"Cannot read .*{path.name} as an image"):
            script["read_photo"](path)


def test_help_and_a_missing_photo(tmp_path):
    assert "--weights" in run_example("classify", "--help", cwd=tmp_path)
    assert "no file cat.jpg" in run_example("classify", "cat.jpg", cwd=tmp_path, status=1)
