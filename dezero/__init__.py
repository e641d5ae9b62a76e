"""A define-by-run deep learning framework with derivatives of any order."""

from types import ModuleType as _ModuleType

from dezero import compat as _compat  # noqa: F401  (it lets old pickles load)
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
from dezero.backend.devices import array_module as _array_module
from dezero.backend.devices import use_device
from dezero.backend.devices import using_gpu as _using_gpu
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
from dezero.core import (
    Config,
    Function,
    Parameter,
    Variable,
    as_array,
    as_variable,
    constant,
    grad,
    no_grad,
    setup_variable,
    test_mode,
    using_config,
)
from dezero.dataloaders import DataLoader, SeqDataLoader
from dezero.datasets import Dataset
from dezero.debug.anomaly import AnomalyError, detect_anomaly
from dezero.debug.drawing import draw
from dezero.debug.gradients import GradcheckError, gradcheck
from dezero.layers import Layer
from dezero.models import Model
from dezero.storage import load_params, save_params
from dezero.tape import Tape, TapeError
from dezero.trainer import History, Trainer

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
        return _array_module(_using_gpu())
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
