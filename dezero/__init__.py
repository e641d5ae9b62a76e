"""A define-by-run deep learning framework with derivatives of any order."""

from dezero import core, dataloaders, datasets, functions, layers, models, optimizers, transforms
from dezero.config import Config, no_grad, test_mode, using_config
from dezero.core import Function, Parameter, Variable, as_array, as_variable, constant, grad
from dezero.dataloaders import DataLoader, SeqDataLoader
from dezero.datasets import Dataset
from dezero.history import History
from dezero.layers import Layer
from dezero.models import Model
from dezero.trainer import Trainer

__version__ = "0.1.0"

__all__ = [
    "Config",
    "DataLoader",
    "Dataset",
    "Function",
    "History",
    "Layer",
    "Model",
    "Parameter",
    "SeqDataLoader",
    "Trainer",
    "Variable",
    "as_array",
    "as_variable",
    "constant",
    "core",
    "dataloaders",
    "datasets",
    "functions",
    "grad",
    "layers",
    "models",
    "no_grad",
    "optimizers",
    "test_mode",
    "transforms",
    "using_config",
]
