from pathlib import Path

import numpy as np
import pytest

from tests.datasets.test_mnist import idx
from tests.examples.running import assert_picture, number_after, run_example

FASHION = Path("/usr/share/datasets/fashion-mnist")


@pytest.mark.skipif(not FASHION.is_dir(), reason="Debian's dataset-fashion-mnist is not installed")
def test_even_half_the_epochs_reach_88_percent_on_fashion_mnist(tmp_path):
    output = run_example("mnist", "--folder", FASHION, "--epochs", 6, cwd=tmp_path)
    assert number_after("Test accuracy", output) >= 88
    assert_picture(tmp_path / "out" / "mnist_fashion.png")


def test_a_folder_of_ones_own_whose_test_labels_are_partly_wrong(tmp_path):
    labels = np.arange(200) % 10
    images = np.zeros((200, 28, 28))
    images[np.arange(200), labels] = 255  # each class lights one row
    for split, given in (("train", labels), ("t10k", (labels + (np.arange(200) < 50)) % 10)):
        (tmp_path / f"{split}-images-idx3-ubyte").write_bytes(idx(images))
        (tmp_path / f"{split}-labels-idx1-ubyte").write_bytes(idx(given))
    output = run_example("mnist", "--dataset", "digits", "--folder", ".", cwd=tmp_path)
    assert number_after("Training accuracy", output) == 100
    assert number_after("Test accuracy", output) == 75
    assert "mnist_digits.png" in output


def test_missing_and_damaged_files_get_a_plain_message(tmp_path):
    output = run_example("mnist", "--folder", tmp_path, cwd=tmp_path, status=1)
    assert "does not hold train-images" in output
    for name in ("train-images-idx3-ubyte", "train-labels-idx1-ubyte"):
        (tmp_path / name).write_bytes(b"not IDX")
    output = run_example("mnist", "--folder", tmp_path, cwd=tmp_path, status=1)
    assert "train-images-idx3-ubyte" in output
    assert not (tmp_path / "out").exists()


def test_help_and_bad_options(tmp_path):
    assert "--folder" in run_example("mnist", "--help", cwd=tmp_path)
    assert "at least 1" in run_example("mnist", "--epochs", 0, cwd=tmp_path, status=2)
