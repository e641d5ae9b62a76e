"""Reading GPT-2 from the files of the `transformers` library: config.json and model.safetensors."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from dezero.backend import Shape, to_device
from dezero.storage.arrays import ArrayFile, LoadError, some

_SIZES = ("vocab_size", "n_positions", "n_embd", "n_head", "n_layer")  # the arguments of GPT
# The optional settings that affect the computation, with the values that our GPT supports.
_SUPPORTED: dict[str, list[Any]] = {
    "activation_function": ["gelu_new", "gelu_fast", "gelu_pytorch_tanh"],  # all the tanh form
    "layer_norm_epsilon": [1e-5],
    "scale_attn_weights": [True],
    "scale_attn_by_inverse_layer_idx": [False],
    "add_cross_attention": [False],
    "tie_word_embeddings": [True],
}
_MASK = re.compile(r".*\.attn\.(masked_)?bias")  # older files store the causal mask
_HEAD = "lm_head.weight"


def read_sizes(path: Path) -> list[int]:
    """The arguments of `GPT` from a config.json. Raise an error for an unsupported variant."""
    try:
        config = json.loads(path.read_bytes())
        if not isinstance(config, dict):
            raise ValueError("it is not an object")
    except ValueError as error:
        raise LoadError(
            f"Cannot load {path}: its JSON is damaged ({error}). Replace it with an intact copy."
        ) from error

    def require(name: str, fits: bool, expected: str) -> None:
        if not fits:
            raise LoadError(
                f"Cannot load {path}: its {name} is {config.get(name)!r}, not {expected}, so it "
                "describes another architecture. Name a GPT-2, such as openai-community/gpt2."
            )

    require("model_type", config.get("model_type") == "gpt2", "'gpt2'")
    for name in _SIZES:
        require(name, type(config.get(name)) is int and config[name] > 0, "a positive integer")
    for name, values in {**_SUPPORTED, "n_inner": [4 * config["n_embd"], None]}.items():
        require(name, config.get(name, values[0]) in values, repr(values[0]))
    return [config[name] for name in _SIZES]


def _shapes(sizes: list[int]) -> dict[str, Shape]:
    """The expected shape of each array in the file, by its name without the prefix."""
    vocab_size, context, n, _, depth = sizes
    weights: dict[str, Shape] = {"ln_f": (n,)}
    for i in range(depth):
        weights |= {
            f"h.{i}.ln_1": (n,),
            f"h.{i}.attn.c_attn": (n, 3 * n),
            f"h.{i}.attn.c_proj": (n, n),
            f"h.{i}.ln_2": (n,),
            f"h.{i}.mlp.c_fc": (n, 4 * n),
            f"h.{i}.mlp.c_proj": (4 * n, n),
        }
    return {
        "wte.weight": (vocab_size, n),
        "wpe.weight": (context, n),
        **{f"{name}.weight": shape for name, shape in weights.items()},
        **{f"{name}.bias": shape[-1:] for name, shape in weights.items()},
    }


def _prefix(file: ArrayFile) -> str:
    return "transformer." if "transformer.wte.weight" in file.entries else ""


def check_weights(file: ArrayFile, sizes: list[int]) -> None:
    """Check that a model.safetensors has exactly the arrays of a GPT-2 of these sizes."""

    def mismatch(cause: str) -> LoadError:
        return file.error(
            f"it holds another architecture than the GPT-2 of its config.json: {cause}. "
            "Take both files from the same GPT-2."
        )

    shapes = {_prefix(file) + name: shape for name, shape in _shapes(sizes).items()}
    names = {name for name in file.entries if name != _HEAD and not _MASK.fullmatch(name)}
    if missing := [name for name in shapes if name not in names]:
        raise mismatch(f"it lacks {some(missing)}")
    if unknown := sorted(names - set(shapes)):
        raise mismatch(f"it also holds {some(unknown)}")
    for name, shape in shapes.items():
        entry = file.entry(name)
        if entry.shape != shape or np.dtype(entry.dtype).kind != "f":
            raise mismatch(f"{name} is {entry.shape} {entry.dtype}, not {shape} floats")
    embedding = f"{_prefix(file)}wte.weight"
    if _HEAD in file.entries and not np.array_equal(file.read(_HEAD), file.read(embedding)):
        raise mismatch(f"its {_HEAD} is not tied to the embedding")


def copy_weights(file: ArrayFile, model: Any) -> None:
    """Copy a checked file into a GPT. Both store the weight of a linear layer as (in, out)."""

    def copy(name: str, *layers: Any) -> None:
        # Each layer lists its weight before its bias. Several layers split the last axis.
        for kind, *params in zip(("weight", "bias"), *(layer.params() for layer in layers)):
            array = file.read(f"{_prefix(file)}{name}.{kind}", expected=True)
            for param, part in zip(params, np.split(array, len(params), -1)):
                param.data = to_device(np.ascontiguousarray(part, np.float32))

    copy("wte", model.tokens)
    copy("wpe", model.positions)
    copy("ln_f", model.norm)
    for i, block in enumerate(model.blocks):
        attention = block.attention
        copy(f"h.{i}.ln_1", block.norm1)
        copy(f"h.{i}.attn.c_attn", attention.query, attention.key, attention.value)
        copy(f"h.{i}.attn.c_proj", attention.out)
        copy(f"h.{i}.ln_2", block.norm2)
        copy(f"h.{i}.mlp.c_fc", block.up)
        copy(f"h.{i}.mlp.c_proj", block.down)
