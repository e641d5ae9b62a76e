"""Serialization of arrays and parameters, in .npz and .safetensors files."""

from dezero.storage.weights import load_params, save_params

__all__ = ["load_params", "save_params"]
