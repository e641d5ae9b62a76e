"""A define-by-run deep learning framework with derivatives of any order."""

from types import ModuleType as _ModuleType

from dezero import (
    core,
    cuda,
    dataloaders,
    datasets,
    distributed,
    functions,
    functions_conv,
    layers,
    models,
    optimizers,
    transforms,
    utils,
)
from dezero.calculus import (
    flatten_params,
    functional_call,
    hessian,
    hvp,
    jacobian,
    jvp,
    recompute,
    unflatten_params,
    value_and_grad,
    vjp,
)
from dezero.checkpoint import load_checkpoint, save_checkpoint
from dezero.config import Config, no_grad, test_mode, using_config
from dezero.core import (
    Function,
    Parameter,
    Variable,
    as_array,
    as_variable,
    constant,
    grad,
    setup_variable,
)
from dezero.dataloaders import DataLoader, SeqDataLoader
from dezero.datasets import Dataset
from dezero.debug.anomaly import AnomalyError, detect_anomaly
from dezero.debug.drawing import draw
from dezero.debug.gradients import GradcheckError, gradcheck
from dezero.devices import library as _library
from dezero.devices import use_device
from dezero.devices import using_gpu as _using_gpu
from dezero.history import History
from dezero.layers import Layer
from dezero.models import Model
from dezero.storage import load_params, save_params
from dezero.tape import Tape, TapeError
from dezero.trainer import Trainer

__version__ = "0.1.0"
is_simple_core = False  # the book's steps 28 and 29 ask, and then import `core_simple`

__all__ = [
    "AnomalyError",
    "Config",
    "DataLoader",
    "Dataset",
    "Function",
    "GradcheckError",
    "History",
    "Layer",
    "Model",
    "Parameter",
    "SeqDataLoader",
    "Tape",
    "TapeError",
    "Trainer",
    "Variable",
    "as_array",
    "as_variable",
    "constant",
    "core",
    "cuda",
    "dataloaders",
    "datasets",
    "detect_anomaly",
    "distributed",
    "draw",
    "flatten_params",
    "functional_call",
    "functions",
    "functions_conv",
    "grad",
    "gradcheck",
    "hessian",
    "hvp",
    "is_simple_core",
    "jacobian",
    "jvp",
    "layers",
    "load_checkpoint",
    "load_params",
    "models",
    "no_grad",
    "optimizers",
    "recompute",
    "save_checkpoint",
    "save_params",
    "setup_variable",
    "test_mode",
    "transforms",
    "unflatten_params",
    "use_device",
    "using_config",
    "utils",
    "value_and_grad",
    "vjp",
]


def __getattr__(name: str) -> _ModuleType:
    """`dezero.xp` is NumPy or CuPy, according to the current device."""
    if name == "xp":
        return _library(_using_gpu())
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
