"""Files of named arrays, .npz and .safetensors, and the parameters that are kept in them."""

from dezero.storage.weights import load_params, save_params

__all__ = ["load_params", "save_params"]
