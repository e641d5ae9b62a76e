"""The book's `dezero.utils`. Each name is defined in the module of its subject."""

import sys
from types import ModuleType

from dezero import files
from dezero.backend.shapes import get_conv_outsize, get_deconv_outsize, pair
from dezero.core import Variable as Variable, as_variable as as_variable
from dezero.debug.book_checks import array_allclose, array_equal, gradient_check, numerical_grad
from dezero.debug.book_graph import _dot_func, _dot_var, get_dot_graph, plot_dot_graph
from dezero.files import get_file, show_progress
from dezero.functions.book_arrays import logsumexp, max_backward_shape, reshape_sum_backward, sum_to

__all__ = [
    "_dot_func",
    "_dot_var",
    "array_allclose",
    "array_equal",
    "cache_dir",
    "get_conv_outsize",
    "get_deconv_outsize",
    "get_dot_graph",
    "get_file",
    "gradient_check",
    "logsumexp",
    "max_backward_shape",
    "numerical_grad",
    "pair",
    "plot_dot_graph",
    "reshape_sum_backward",
    "show_progress",
    "sum_to",
]


cache_dir: str  # only declared: a value here would hide the property below in Python 3.15


class _Utils(ModuleType):
    """Users move the cache by assigning `utils.cache_dir`, which a re-export would ignore."""

    @property
    def cache_dir(self) -> str:
        return files.cache_dir

    @cache_dir.setter
    def cache_dir(self, folder: str) -> None:
        files.cache_dir = folder


sys.modules[__name__].__class__ = _Utils  # the way Python documents to give a module a property
