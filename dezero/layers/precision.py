"""Converting layers to another floating dtype."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dezero.backend import Array, xp
from dezero.core import Variable, extend
from dezero.storage.keys import LayerBase


def convert_layers(members: Sequence[LayerBase | Variable], dtype: Any) -> None:
    """Convert some layers and their Variables. After an error, nothing has changed."""
    if dtype is None or np.dtype(dtype).kind != "f":
        raise TypeError(f"astype: dtype is {dtype!r}. Give np.float16, np.float32 or np.float64.")
    dtype = np.dtype(dtype)
    layers = [member for member in members if isinstance(member, LayerBase)]
    exceptions = {x: wider for layer in layers for x, wider in layer._dtypes(dtype).items()}
    arrays = {
        x: _converted(x, exceptions.get(x, dtype))
        for x in members
        if isinstance(x, Variable) and extend.has_data(x) and x.dtype.kind in "fc"
    }
    for x, array in arrays.items():
        x.data = array
        x.unchain()  # a recurrent state's graph has the old dtype
        x.cleargrad()
    for layer in layers:
        layer._set_dtype(dtype)


def _converted(x: Variable, dtype: np.dtype[Any]) -> Array:
    """x's values in `dtype`. Complex ones stay complex, with that precision."""
    old = x.data
    dtype = np.promote_types(dtype, np.complex64) if old.dtype.kind == "c" else dtype
    with np.errstate(over="ignore"):
        new = old.astype(dtype, copy=False)
    if new.itemsize < old.itemsize and (xp.isfinite(old) & ~xp.isfinite(new)).any():
        raise OverflowError(
            f"astype: {x.name or 'a Variable'} of shape {x.shape} has values that are too large "
            f"for {dtype}, so nothing was converted. Give a wider dtype."
        )
    return new
