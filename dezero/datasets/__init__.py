"""Datasets: the base class, standard datasets, and readers for your own data."""

from dezero.datasets.arrays import ArrayDataset
from dezero.datasets.cifar import CIFAR10, CIFAR100
from dezero.datasets.dataset import Dataset
from dezero.datasets.image_folder import ImageFolder
from dezero.datasets.imagenet import ImageNet
from dezero.datasets.mnist import MNIST, FashionMNIST
from dezero.datasets.synthetic import SinCurve, Spiral, get_spiral
from dezero.datasets.text import CharDataset, Shakespeare

Shakespear = Shakespeare  # the book's spelling

__all__ = [
    "CIFAR10",
    "CIFAR100",
    "MNIST",
    "ArrayDataset",
    "CharDataset",
    "Dataset",
    "FashionMNIST",
    "ImageFolder",
    "ImageNet",
    "Shakespear",
    "Shakespeare",
    "SinCurve",
    "Spiral",
    "get_spiral",
]
