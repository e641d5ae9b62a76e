import numpy as np
import pytest

from dezero.datasets import FashionMNIST
from tests.datasets.test_mnist import idx
from tests.examples.running import assert_picture, number_after, run_example
from tests.examples.test_mnist import FASHION


def write_split(folder, split, images, labels):
    (folder / f"{split}-images-idx3-ubyte").write_bytes(idx(images))
    (folder / f"{split}-labels-idx1-ubyte").write_bytes(idx(labels))


@pytest.mark.skipif(not FASHION.is_dir(), reason="Debian's dataset-fashion-mnist is not installed")
def test_a_small_part_of_fashion_mnist_is_enough_for_70_percent(tmp_path):
    data = FashionMNIST(train=False, folder=FASHION)
    write_split(tmp_path, "train", data.data[:1000, 0], data.label[:1000])
    write_split(tmp_path, "t10k", data.data[-200:, 0], data.label[-200:])
    output = run_example("cnn", "--folder", ".", "--epochs", 2, cwd=tmp_path)
    assert number_after("Test accuracy", output) >= 70
    assert_picture(tmp_path / "out" / "cnn.png")


def test_a_checkpoint_is_resumed_and_a_damaged_one_is_named(tmp_path):
    for split in ("train", "t10k"):
        write_split(tmp_path, split, np.random.randint(0, 256, (10, 28, 28)), np.arange(10))
    options, weights = ("--folder", ".", "--checkpoint", "out/run.npz"), []
    for seed in (0, 1):  # the second run has nothing left to do, so its seed cannot matter
        run_example("cnn", *options, "--seed", seed, cwd=tmp_path)
        weights.append((tmp_path / "out" / "cnn.safetensors").read_bytes())
    assert weights[0] == weights[1]
    (tmp_path / "out" / "run.npz").write_text("damaged")
    assert "run.npz: it is truncated" in run_example("cnn", *options, cwd=tmp_path, status=1)


def test_help_bad_options_and_missing_data(tmp_path):
    assert "--checkpoint" in run_example("cnn", "--help", cwd=tmp_path)
    assert "at least 1" in run_example("cnn", "--epochs", 0, cwd=tmp_path, status=2)
    assert "does not hold" in run_example("cnn", "--folder", ".", cwd=tmp_path, status=1)
