"""A define-by-run deep learning framework with derivatives of any order."""

from types import ModuleType as _ModuleType

from dezero import (
    backend,
    compat,  # noqa: F401  (importing it lets old pickles load)
    core,
    cuda,
    dataloaders,
    datasets,
    distributed,
    functions,
    functions_conv,
    layers,
    models,
    numpy,  # noqa: F401  (`import *` must not hide the real NumPy)
    optimizers,
    transforms,
    utils,
)
from dezero.backend.devices import use_device as use_device
from dezero.calculus import (
    flatten_params as flatten_params,
    functional_call as functional_call,
    gradient as gradient,
    hessian as hessian,
    hvp as hvp,
    jacobian as jacobian,
    jet as jet,
    jvp as jvp,
    laplacian as laplacian,
    recompute as recompute,
    scan as scan,
    unflatten_params as unflatten_params,
    value_and_grad as value_and_grad,
    vjp as vjp,
    vmap as vmap,
)
from dezero.checkpoint import load_checkpoint as load_checkpoint, save_checkpoint as save_checkpoint
from dezero.core import (
    Config as Config,
    Function as Function,
    Parameter as Parameter,
    Variable as Variable,
    as_array as as_array,
    as_variable as as_variable,
    constant as constant,
    grad as grad,
    no_grad as no_grad,
    setup_variable as setup_variable,
    test_mode as test_mode,
    using_config as using_config,
)
from dezero.dataloaders import DataLoader as DataLoader, SeqDataLoader as SeqDataLoader
from dezero.datasets import Dataset as Dataset
from dezero.debug.anomaly import AnomalyError as AnomalyError, detect_anomaly as detect_anomaly
from dezero.debug.drawing import draw as draw
from dezero.debug.gradients import GradcheckError as GradcheckError, gradcheck as gradcheck
from dezero.export import ExportError as ExportError, export_onnx as export_onnx
from dezero.layers import Layer as Layer
from dezero.models import Model as Model
from dezero.storage import load_params as load_params, save_params as save_params
from dezero.tape import Tape as Tape, TapeError as TapeError
from dezero.trainer import History as History, Trainer as Trainer

__version__ = "0.1.0"
is_simple_core = False  # the book's steps 28 and 29 ask, and then import `core_simple`

__all__ = [name for name, x in globals().items() if callable(x) and name[0] != "_"]
__all__ += ["Config", "core", "cuda", "dataloaders", "datasets", "distributed", "is_simple_core"]
__all__ += ["functions", "functions_conv", "layers", "models", "optimizers", "transforms", "utils"]


def __getattr__(name: str) -> _ModuleType:
    """`dezero.xp` is NumPy or CuPy, according to the current device."""
    if name == "xp":
        return backend.array_module(backend.using_gpu())
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
