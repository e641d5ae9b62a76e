"""Datasets: the base class, standard datasets, and readers for your own data."""

from dezero.datasets.arrays import ArrayDataset as ArrayDataset
from dezero.datasets.cifar import CIFAR10 as CIFAR10, CIFAR100 as CIFAR100
from dezero.datasets.dataset import Dataset as Dataset
from dezero.datasets.image_folder import ImageFolder as ImageFolder
from dezero.datasets.imagenet import ImageNet as ImageNet
from dezero.datasets.mnist import MNIST as MNIST, FashionMNIST as FashionMNIST
from dezero.datasets.synthetic import (
    SinCurve as SinCurve,
    Spiral as Spiral,
    get_spiral as get_spiral,
)
from dezero.datasets.text import CharDataset as CharDataset, Shakespeare as Shakespeare

Shakespear = Shakespeare  # the book's spelling

__all__ = [name for name, x in globals().items() if callable(x)]

# The book's module imports these, so programs can import them from here. They are not in __all__.
from dezero.files import cache_dir as cache_dir, get_file as get_file  # noqa: E402
from dezero.transforms import (  # noqa: E402
    Compose as Compose,
    Flatten as Flatten,
    Normalize as Normalize,
    ToFloat as ToFloat,
)
