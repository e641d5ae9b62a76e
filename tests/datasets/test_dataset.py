import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dezero.dataloaders import DataLoader
from dezero.datasets import Dataset, SinCurve, Spiral, get_spiral


class Squares(Dataset):
    def prepare(self):
        self.data = [1, 2, 3]
        if self.train:
            self.label = [1, 4, 9]


def test_samples_pass_through_both_transforms():
    assert list(Squares(True, str, float)) == [("1", 1.0), ("2", 4.0), ("3", 9.0)]
    assert Squares(False, None, float)[np.int64(-1)] == (3, None)
    assert list(pickle.loads(pickle.dumps(Squares()))) == [(1, 1), (2, 4), (3, 9)]


def test_mistakes_are_explained():
    dataset = Squares()
    with pytest.raises(TypeError, match="not slice"):
        dataset[:2]
    dataset.label.append(16)
    with pytest.raises(ValueError, match="Squares has 3 samples but 4 labels"):
        DataLoader(dataset, 2)
    with pytest.raises(ValueError, match=r"Set self\.data"):
        len(Dataset())


@pytest.mark.parametrize(("train", "seed"), [(True, 1984), (False, 2020)])
def test_the_spiral_follows_its_formula_and_its_order_of_draws(train, seed):
    x, t = get_spiral(train)
    reference = np.random.RandomState(seed)
    noise, order = reference.randn(300), reference.permutation(300)
    assert (x.shape, x.dtype) == ((300, 2), np.float32)
    assert_array_equal(t, order // 100)
    r = order % 100 / 100
    assert_allclose(x[:, 1] + 1j * x[:, 0], r * np.exp(4j * (t + r + noise[order] / 20)), atol=1e-6)
    assert np.random.rand() == reference.rand()


def test_the_first_point_of_the_spiral_is_the_books():
    x, t = Spiral()[0]
    assert_allclose(x, [-0.13981389, -0.00721657], atol=1e-8)
    assert t == 1


def test_the_sine_curve():
    train, test = SinCurve(), SinCurve(train=False)
    reference = np.random.RandomState(0)
    noise = reference.uniform(-0.05, 0.05, 2000)
    angle = np.arange(1000)[:, None] * 2 * np.pi / 999
    assert_allclose(train.data, np.sin(angle[:-1]) + noise[:999, None], atol=1e-12)
    assert_array_equal(train.label[:-1], train.data[1:])
    assert_allclose(test.label, np.cos(angle[1:]), atol=1e-12)
    assert np.random.rand() == reference.rand()


def test_importing_is_light_and_draws_nothing():
    code = """if True:
        import sys, numpy as np
        np.random.seed(0)
        import dezero.dataloaders, dezero.datasets, dezero.transforms
        assert np.random.rand() == np.random.RandomState(0).rand()
        assert not {"PIL", "matplotlib", "pandas", "pooch", "tqdm"} & set(sys.modules)
    """
    subprocess.run([sys.executable, "-c", code], check=True)
