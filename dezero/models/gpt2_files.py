"""GPT-2 as the `transformers` library stores it: config.json and model.safetensors."""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dezero.backend import Array, to_device
from dezero.backend.shapes import Shape
from dezero.core import Variable
from dezero.files import StrPath
from dezero.models.hub import locate
from dezero.storage.arrays import ArrayFile, LoadError, some

_SIZES = ("vocab_size", "n_positions", "n_embd", "n_head", "n_layer")
# The settings that change the arithmetic, with the values that give ours. Each may be left out.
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


class Sizes(NamedTuple):
    """The arguments of `GPT`."""

    vocab_size: int
    context: int
    width: int
    heads: int
    depth: int


def find(source: StrPath) -> tuple[Sizes, Path]:
    """A model's sizes and its file of weights, which is fetched only if the config suits us."""
    return _read_config(locate(source, "config.json")), locate(source, "model.safetensors")


def _read_config(path: Path) -> Sizes:
    try:
        config = json.loads(path.read_bytes())
        if not isinstance(config, dict):
            raise ValueError("it is not an object")
    except ValueError as error:
        raise LoadError(
            f"Cannot load {path}: its JSON is damaged ({error}). Replace it with a sound copy."
        ) from error

    def require(name: str, fits: bool, wanted: str) -> None:
        if not fits:
            raise LoadError(
                f"Cannot load {path}: its {name} is {config.get(name)!r}, not {wanted}, so it "
                "describes another architecture. Name a GPT-2, such as openai-community/gpt2."
            )

    require("model_type", config.get("model_type") == "gpt2", "'gpt2'")
    for name in _SIZES:
        require(name, type(config.get(name)) is int and config[name] > 0, "a positive integer")
    sizes = Sizes(*(config[name] for name in _SIZES))
    for name, values in {**_SUPPORTED, "n_inner": [4 * sizes.width, None]}.items():
        require(name, config.get(name, values[0]) in values, repr(values[0]))
    return sizes


def _shapes(sizes: Sizes) -> dict[str, Shape]:
    """The shape of each array of the file, by its name without the prefix."""
    n = sizes.width
    weights: dict[str, Shape] = {"ln_f": (n,)}
    for i in range(sizes.depth):
        weights |= {
            f"h.{i}.ln_1": (n,),
            f"h.{i}.attn.c_attn": (n, 3 * n),
            f"h.{i}.attn.c_proj": (n, n),
            f"h.{i}.ln_2": (n,),
            f"h.{i}.mlp.c_fc": (n, 4 * n),
            f"h.{i}.mlp.c_proj": (4 * n, n),
        }
    return {
        "wte.weight": (sizes.vocab_size, n),
        "wpe.weight": (sizes.context, n),
        **{f"{name}.weight": shape for name, shape in weights.items()},
        **{f"{name}.bias": shape[-1:] for name, shape in weights.items()},
    }


class Weights:
    """An open model.safetensors, whose names and shapes have been checked against the sizes."""

    def __init__(self, file: ArrayFile, sizes: Sizes) -> None:
        self.file = file
        self.prefix = "transformer." if "transformer.wte.weight" in file.entries else ""
        shapes = {self.prefix + name: shape for name, shape in _shapes(sizes).items()}
        names = {name for name in file.entries if name != _HEAD and not _MASK.fullmatch(name)}
        if missing := [name for name in shapes if name not in names]:
            raise self._misfit(f"it lacks {some(missing)}")
        if unknown := sorted(names - set(shapes)):
            raise self._misfit(f"it also holds {some(unknown)}")
        for name, shape in shapes.items():
            entry = file.entry(name)
            if entry.shape != shape or np.dtype(entry.dtype).kind != "f":
                raise self._misfit(f"{name} is {entry.shape} {entry.dtype}, not {shape} floats")
        if _HEAD in file.entries and not np.array_equal(
            file.read(_HEAD), file.read(f"{self.prefix}wte.weight")
        ):
            raise self._misfit(f"its {_HEAD} is not tied to the embedding")

    def _misfit(self, cause: str) -> LoadError:
        return self.file.error(
            f"it holds another architecture than the GPT-2 of its config.json: {cause}. "
            "Take both files from the same GPT-2."
        )

    def copy_to(self, model: Any) -> None:
        """Fill a GPT of these sizes. Both sides keep a linear layer's weights as (in, out)."""
        self._fill("wte.weight", model.tokens.W)
        self._fill("wpe.weight", model.positions.W)
        self._fill_norm("ln_f", model.norm)
        for i, block in enumerate(model.blocks):
            attention = block.attention
            self._fill_norm(f"h.{i}.ln_1", block.norm1)
            self._fill_linear(f"h.{i}.attn.c_attn", attention.query, attention.key, attention.value)
            self._fill_linear(f"h.{i}.attn.c_proj", attention.out)
            self._fill_norm(f"h.{i}.ln_2", block.norm2)
            self._fill_linear(f"h.{i}.mlp.c_fc", block.up)
            self._fill_linear(f"h.{i}.mlp.c_proj", block.down)

    def _fill_norm(self, name: str, norm: Any) -> None:
        self._fill(f"{name}.weight", norm.gain)
        self._fill(f"{name}.bias", norm.bias)

    def _fill_linear(self, name: str, *layers: Any) -> None:
        self._fill(f"{name}.weight", *(layer.W for layer in layers))
        self._fill(f"{name}.bias", *(layer.b for layer in layers))

    def _fill(self, name: str, *params: Variable) -> None:
        """Deal an array out to the parameters that lie side by side in it."""
        array: Array = self.file.read(self.prefix + name, expected=True)
        for param, part in zip(params, np.split(array, len(params), -1)):
            param.data = to_device(np.ascontiguousarray(part, np.float32))
